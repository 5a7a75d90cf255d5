"""Which folder a running hook came from. A hook names its home, and a copy of it names the same one."""

import os
from contextlib import suppress
from pathlib import Path

from fmstart.install import commands, disk
from fmstart.install.harnesses import HARNESSES
from fmstart.install.hookfile import hook_file
from fmstart.install.plan import InstallError


def other_project(home: str, opened_in: str) -> str:
    """The folder whose settings hold the hook that was installed for `home`; empty when that is the home.

    Codex also loads the settings of a folder above the one in which it opens.
    """
    start = Path(os.path.abspath(opened_in))
    for folder in map(str, (start, *start.parents)):
        if disk.same_file(folder, home):
            break
        if _has_hook_for(home, folder):
            return folder
    return ""


def _has_hook_for(home: str, folder: str) -> bool:
    for target in HARNESSES:
        with suppress(InstallError):
            calls = (commands.parse(handler["command"]) for handler in hook_file(target, folder).ours())
            if any(call and call.variables.get("FM_HOME") == home for call in calls):
                return True
    return False
