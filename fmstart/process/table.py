"""The process table, and what tells one process from a later one with the same pid."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import psutil

GONE = (psutil.Error, OSError, SystemError)
"""Raised for a process that has ended or is not ours to see. psutil raises SystemError on macOS."""


class Identity(NamedTuple):
    pid: int
    started: float
    """Comparable within one boot, whatever happens to the clock."""


class ProcessInfo(NamedTuple):
    pid: int
    started: float
    parent: int
    group: int
    session: int

    @property
    def identity(self) -> Identity:
        return Identity(self.pid, self.started)


def _started(process: psutil.Process) -> float:
    """The kernel's start time. psutil's public `create_time` shifts when the clock is set."""
    started: float = process._proc.create_time(monotonic=True)  # type: ignore[attr-defined]
    return round(started, 2)


def created(process: psutil.Process) -> float:
    """The start time in seconds since the epoch. Linux counts from the boot; macOS stores the time."""
    return _started(process) + (psutil.boot_time() if sys.platform == "linux" else 0.0)


def identify(pid: int) -> Identity | None:
    """None when no live process has that pid. A zombie is not live."""
    try:
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else Identity(pid, _started(process))
    except (*GONE, ValueError, OverflowError):
        return None


def own_start() -> float:
    """When this process started. No descendant can have started earlier."""
    identity = identify(os.getpid())
    return identity.started if identity else 0.0


def is_live(identity: Identity) -> bool:
    return identify(identity.pid) == identity


def pids() -> list[int]:
    """Empty when the list is denied, as a sandbox can do."""
    try:
        # macOS lists pid 0, which to getpgid and getsid means the caller.
        return [pid for pid in psutil.pids() if pid]
    except (*GONE, RuntimeError, IndexError):
        return []


def other_sessions() -> frozenset[int]:
    """The sessions that exist now, but for ours. Nothing that we start later can ever join one."""
    sessions = set()
    for pid in pids():
        with suppress(OSError):
            sessions.add(os.getsid(pid))
    return frozenset(sessions - {os.getsid(0)})


def snapshot(leaving_out: frozenset[int] = frozenset()) -> dict[int, ProcessInfo]:
    """Every live process outside the given sessions, which cost almost nothing to pass over.

    One pass over the pids that existed at its start, so it always ends.
    """
    table = {}
    # Newest first, for the best chance of seeing a process that forks and exits at once.
    for pid in reversed(pids()):
        with suppress(*GONE):
            if os.getsid(pid) in leaving_out:
                continue
            # In this order: with the old session and the new group, work that is detaching would pass
            # for a job of the session that it left.
            group, session = os.getpgid(pid), os.getsid(pid)
            process = psutil.Process(pid)
            with process.oneshot():
                if process.status() != psutil.STATUS_ZOMBIE:
                    table[pid] = ProcessInfo(pid, _started(process), process.ppid(), group, session)
    return table


def children_by_parent(table: dict[int, ProcessInfo]) -> dict[int, list[ProcessInfo]]:
    children: dict[int, list[ProcessInfo]] = {}
    for entry in table.values():
        children.setdefault(entry.parent, []).append(entry)
    return children


def lineage(table: dict[int, ProcessInfo], pid: int) -> Iterator[ProcessInfo]:
    """A process and its ancestors. A table read over time can hold a cycle."""
    seen = set()
    while pid in table and pid not in seen:
        seen.add(pid)
        yield table[pid]
        pid = table[pid].parent
