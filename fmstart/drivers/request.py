"""All that a start is given. Nothing below the commands looks at the environment or the date by itself."""

import os
import shlex
import sys
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from fmstart.home import settings
from fmstart.home.layout import Layout
from fmstart.home.settings import RESUME, Options, Settings
from fmstart.lock.harness import Caller, ancestors, identify_caller
from fmstart.process.jobs import Pool

AskRemoteHomes = Callable[[Layout, Pool, int], Callable[[], list[str]] | None]
"""Starts asking the remote secondmates' hosts, each within so many seconds. Its result gives their lines."""


class Request(NamedTuple):
    layout: Layout
    options: Options
    settings: Settings
    caller: Caller
    env: Mapping[str, str]
    today: str
    """The local date, as YYYY-MM-DD. It decides which of the backlog's holds have run out; empty for none."""
    use_scripts: bool = True
    """False for views that may run nothing of the checkout's."""
    progress: bool = False
    probed_as: Layout | None = None
    """What the backends are told, where `layout` is a snapshot's and so has relative paths."""
    ask_remote_homes: AskRemoteHomes | None = None
    """For fmstart's own network worker. The commands supply it, since it is the work of `fmstart status`."""

    @classmethod
    def of(cls, layout: Layout, options: Options, env: Mapping[str, str] = os.environ) -> "Request":
        """For the session that runs this process, today."""
        caller = identify_caller(ancestors(), env)
        return cls(layout, options, settings.load(env), caller, dict(env), time.strftime("%Y-%m-%d"))

    def command(self, name: str, *args: str) -> str:
        """An `fmstart` command for the agent, by its path: it need not be on the agent's PATH."""
        beside_us = os.path.join(os.path.dirname(sys.executable), "fmstart")
        program = beside_us if os.path.exists(beside_us) else "fmstart"
        return shlex.join([program, name, "--home", self.layout.home, *args])


def environment(layout: Layout, env: Mapping[str, str], home_was_named: bool) -> dict[str, str]:
    """What the scripts, and every other command of a start, inherit."""
    # The scripts find their own directory; one inherited by an agent would misdirect it in another home.
    inherited = {name: value for name, value in env.items() if name not in ("FM_SCRIPT_DIR", RESUME)}
    if os.path.abspath(env.get("FM_ROOT_OVERRIDE") or layout.root) != os.path.abspath(layout.root):
        del inherited["FM_ROOT_OVERRIDE"]  # It would lead them to another checkout.
    return inherited | ({"FM_HOME": layout.home} if home_was_named or env.get("FM_HOME") else {})
