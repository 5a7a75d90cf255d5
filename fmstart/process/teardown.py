"""Ending a tree of processes: which ones belong to it, and then TERM, a grace, KILL."""

import fcntl
import os
import signal
import socket
import time
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from typing import NamedTuple

import psutil

from fmstart.process import table
from fmstart.process.deadline import Deadline
from fmstart.process.table import GONE, Identity, ProcessInfo, children_by_parent, lineage

MARKER = "FMSTART_RUN"
"""Set for every command of a run, as `<run>/<job>/`. A teardown knows an orphan by it."""
_SOCKET_PREFIX = "fmstart-run="
GRACE = 1.0
"""Seconds between SIGTERM and SIGKILL."""
KILL_FOR = 3.0
"""Seconds of SIGKILL passes. What outlasts them is stuck in the kernel or forks faster than we kill."""
PAUSE = 0.02


class Scope(NamedTuple):
    """Which processes a teardown may signal."""

    marker: str
    """A process whose marker starts with this belongs."""
    leader: Identity | None = None
    """The leader's group and session belong, also after the leader has gone."""
    known: frozenset[Identity] = frozenset()
    since: float = 0.0
    """Nothing that started earlier belongs."""
    detaches: bool = False
    """The leader's children in other sessions are detached work: spared, with all that they start."""


def select(
    scope: Scope, table: dict[int, ProcessInfo], caller: int, marker_of: Callable[[int], str]
) -> list[ProcessInfo]:
    """The scope's processes, parents first. Pure, so that it can be tested on a made-up table."""
    leader = scope.leader
    if leader and leader.pid in table and table[leader.pid].identity != leader:
        leader = None  # The pid was reused, so a group or session of that number is a stranger's.
    led_by = leader.pid if leader else None

    ours = list(lineage(table, caller))
    spared_pids = {1, caller, *(entry.pid for entry in ours)}
    # A leader that cleans up after itself is the one caller whose own group is the target.
    spared_groups = {entry.group for entry in ours if not entry.pid == caller == led_by}

    def spared(entry: ProcessInfo) -> bool:
        # A leader that has only just been forked is still in its parent's group.
        shares_our_group = entry.group in spared_groups and entry.pid != led_by
        return entry.pid in spared_pids or shares_our_group or entry.started < scope.since

    def belongs(entry: ProcessInfo) -> bool:
        return (
            entry.identity in scope.known
            or led_by in (entry.pid, entry.group, entry.session)
            or marker_of(entry.pid).startswith(scope.marker)
        )

    members = {entry.pid: entry for entry in table.values() if not spared(entry) and belongs(entry)}
    children = children_by_parent(table)
    parents = [*members, *([caller] if caller == led_by else [])]
    while parents:
        parent = parents.pop()
        if not (scope.detaches and parent == led_by):
            for child in children.get(parent, ()):
                if child.pid not in members and not spared(child):
                    members[child.pid] = child
                    parents.append(child.pid)
    return sorted(members.values(), key=lambda entry: (entry.pid != led_by, entry.started, entry.pid))


def keep_across_exec(fd: int) -> None:
    """Make an inheritable copy, above the numbers that shell scripts choose for themselves."""
    fcntl.fcntl(fd, fcntl.F_DUPFD, 20)


def mark_commands(marker: str, env: MutableMapping[str, str]) -> None:
    """Mark each command that this process starts with `env`, so that a teardown finds it wherever it goes.

    The mark is a variable. macOS hides the environment of its own programs, bash among them, but not their
    sockets, so the commands also inherit a socket whose name is the mark.
    """
    env[MARKER] = marker
    for folder in (env.get("TMPDIR") or "/tmp", "/tmp"):
        with suppress(OSError), socket.socket(socket.AF_UNIX) as named:
            named.bind(path := os.path.join(folder, _SOCKET_PREFIX + marker.replace("/", ",")))
            # The socket keeps its name without the file.
            os.unlink(path)
            keep_across_exec(named.fileno())
            return


def marker_of(pid: int) -> str:
    """Empty for a process that has none."""
    with suppress(*GONE):
        process = psutil.Process(pid)
        with suppress(psutil.AccessDenied):
            if env := process.environ():
                return env.get(MARKER, "")
        for connection in process.net_connections("unix"):
            if (name := os.path.basename(str(connection.laddr))).startswith(_SOCKET_PREFIX):
                return name.removeprefix(_SOCKET_PREFIX).replace(",", "/")
    return ""


class Survey:
    """One reading of the process table, shared by all the teardowns under way."""

    def __init__(self, leaving_out: frozenset[int] = frozenset()) -> None:
        self.table = table.snapshot(leaving_out)
        self._markers: dict[int, str] = {}

    def members(self, scope: Scope) -> list[ProcessInfo]:
        return select(scope, self.table, os.getpid(), self._marker_of)

    def _marker_of(self, pid: int) -> str:
        if pid not in self._markers:
            self._markers[pid] = marker_of(pid)
        return self._markers[pid]


class Teardown:
    """Advanced by `step`, so that a caller with other work to do need not block."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._grace: Deadline | None = None
        self._limit: Deadline | None = None
        self._groups = {scope.leader.pid} if scope.leader else set()
        self.signalled: set[Identity] = set()

    def step(self, survey: Survey) -> bool:
        """Signal the processes that are left. True when none is left, or nothing more can be done."""
        if not survey.table:
            return self._step_without_table()
        # What was seen once still belongs after its parent has died.
        left = survey.members(self._scope._replace(known=self._scope.known | self.signalled))
        self._note_groups(left, survey)
        self.signalled.update(entry.identity for entry in left)
        if not left or (self._limit and self._limit.passed):
            # A chain of processes that fork and exit can slip between two lines of the table.
            self._kill(left)
            return True
        if not self._grace:
            # Only once: what appears later may be the clean-up that TERM set off.
            for entry in left:
                # A stopped process cannot act on TERM until it is continued.
                _signal(entry, signal.SIGTERM, signal.SIGCONT)
            self._grace = Deadline(GRACE)
        elif self._grace.passed:
            self._limit = self._limit or Deadline(KILL_FOR)
            self._kill(left)
        return False

    def _step_without_table(self) -> bool:
        """With no process table, as in a macOS sandbox, only the groups that we know can be reached."""
        self._groups -= {0, 1, os.getpgrp()}
        if self._grace and self._grace.passed:
            self._kill([])
            return True
        signals = (0,) if self._grace else (signal.SIGTERM, signal.SIGCONT)
        self._grace = self._grace or Deadline(GRACE)
        for group in list(self._groups):
            try:
                for number in signals:
                    os.killpg(group, number)
            except OSError:
                self._groups.remove(group)
        return not self._groups

    def _note_groups(self, left: list[ProcessInfo], survey: Survey) -> None:
        """Keep the groups that the scope was seen in, and that no other process has a part in."""
        self._groups.update(entry.group for entry in left)
        for pid in survey.table.keys() - {entry.pid for entry in left}:
            self._groups -= {pid, survey.table[pid].group}
        # To killpg, 0 means our own group and 1 means every process.
        self._groups -= {0, 1, os.getpgrp()}

    def _kill(self, left: list[ProcessInfo]) -> None:
        leader = self._scope.leader
        # The kernel signals a group in one act, which a tree that keeps forking cannot outrun.
        # Children first: while their parent lives, it adopts whatever they leave.
        for group in sorted(self._groups, key=lambda group: bool(leader and group == leader.pid)):
            with suppress(OSError):
                os.killpg(group, signal.SIGKILL)
        for entry in reversed(left):
            _signal(entry, signal.SIGKILL)


def _signal(entry: ProcessInfo, *signals: int) -> None:
    # The table may be old by now, and the pid someone else's.
    if table.is_live(entry.identity):
        with suppress(OSError):
            for number in signals:
                os.kill(entry.pid, number)


def end(scope: Scope, leaving_out: frozenset[int] = frozenset()) -> int:
    """Tear a scope down and return how many processes it held. The caller reaps its own children."""
    teardown = Teardown(scope)
    while not teardown.step(Survey(leaving_out)):
        time.sleep(PAUSE)
    return len(teardown.signalled)
