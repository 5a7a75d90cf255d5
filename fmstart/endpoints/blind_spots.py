"""Why the process table, as this process sees it, may lack an agent that is at work."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from glob import glob

import psutil

from fmstart.home import files
from fmstart.home.layout import Layout
from fmstart.lock import holder
from fmstart.lock.harness import command_of, is_sandbox
from fmstart.lock.sight import signal_reaches
from fmstart.process.table import GONE, pids


def is_sandboxed() -> bool:
    """A harness's sandbox has a process table of its own, which starts with its helper or with bubblewrap."""
    with suppress(*GONE):
        first = command_of(psutil.Process(1))
        if is_sandbox(first) or first.title == "bwrap":
            return True
    return not pids()


class BlindSpots:
    """A fleet's agents run where its session does, and as the user who owns its state."""

    def __init__(self, layout: Layout, unplaced: Mapping[int, str]) -> None:
        """`unplaced` names an agent whose folder is hidden, by its user's id."""
        self._layout = layout
        self._unplaced = unplaced

    def over(self, worktree: str) -> str:
        """Why an agent in the worktree might not be seen. Empty when it would have been."""
        if self._holder_is_out_of_sight:
            return "the lock's holder cannot be seen from here, so neither can an agent that it started"
        us, owner = os.geteuid(), _owner(self._layout.state)
        if owner != us and owner in self._unplaced:
            return f"this user cannot see where the home's owner runs {self._unplaced[owner]}"
        if self._has_hidepid and ({owner, _owner(worktree)} != {us} or self._hides_a_child):
            return "/proc is mounted with hidepid, which would hide its agent from this user"
        return ""

    @cached_property
    def _holder_is_out_of_sight(self) -> bool:
        return bool((lock := holder.examine(self._layout)) and lock.standing == "unknown")

    @cached_property
    def _has_hidepid(self) -> bool:
        """hidepid spares root and one group. A user who can see pid 1 is spared."""
        mounts = re.findall(
            r"(?m)^\S+ /proc proc (\S+)", files.read("/proc/self/mounts", 16 * files.MIB).text
        )
        is_set = bool(mounts and re.search(r"hidepid=(?!0|off)", mounts[-1]))
        return is_set and (_is_hidden("1") or self._hides_a_child)

    @cached_property
    def _hides_a_child(self) -> bool:
        """hidepid also hides our own processes that shut out debuggers, but their parents list them."""
        lists = (files.read(path).text for path in glob("/proc/[0-9]*/task/*/children"))
        return any(_is_hidden(pid) for children in lists for pid in children.split())


def _is_hidden(pid: str) -> bool:
    return files.read(f"/proc/{pid}/stat").state != "present" and signal_reaches(int(pid)) is not None


def _owner(path: str) -> int:
    with suppress(OSError, ValueError):
        return os.stat(path).st_uid
    return os.geteuid()
