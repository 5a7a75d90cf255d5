"""Which folder a running hook came from. A hook names its home, and a copy of it names the same one."""

import os
from contextlib import suppress
from pathlib import Path

from fmstart.home import files
from fmstart.install import disk
from fmstart.install.handlers import DIGEST_TARGETS
from fmstart.install.hookfile import hook_file
from fmstart.install.plan import InstallError


def other_project(home: str, opened_in: str) -> str:
    """The folder that a hook installed for `home` should serve; empty when that is the home.

    Codex also loads the settings of a folder above the one in which it opens, and in a linked worktree those
    of the main tree.
    """
    start = Path(os.path.abspath(opened_in))
    for folder in map(str, (start, *start.parents)):
        if disk.same_file(folder, home):
            break
        if _has_hook_for(home, folder):
            return folder
        if twin := _in_linked_worktree(home, folder):
            return twin
    return ""


def _in_linked_worktree(home: str, top: str) -> str:
    """The home's place in `top`, if that is a linked worktree of the tree that holds the home."""
    git_folder = files.first_line(os.path.join(top, ".git")).removeprefix("gitdir:").strip()
    main, linked, _ = os.path.realpath(os.path.join(top, git_folder)).rpartition("/.git/worktrees/")
    if (
        not linked
        or not (real := Path(os.path.realpath(home))).is_relative_to(main)
        or real.is_relative_to(top)
    ):
        return ""
    return str(top / real.relative_to(main))


def _has_hook_for(home: str, folder: str) -> bool:
    for target in DIGEST_TARGETS:
        with suppress(InstallError):
            if any(call.variables.get("FM_HOME") == home for call in hook_file(target, folder).calls()):
                return True
    return False
