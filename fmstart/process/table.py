"""The process table, and what tells one process from a later one with the same pid."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import psutil

GONE = (psutil.Error, OSError, SystemError)
"""What looking at a process raises when it has ended or is not ours to see. The last is psutil's on macOS."""


class Identity(NamedTuple):
    pid: int
    started: float
    """Comparable within one boot, whatever happens to the clock."""


class Entry(NamedTuple):
    pid: int
    started: float
    parent: int
    group: int
    session: int

    @property
    def identity(self) -> Identity:
        return Identity(self.pid, self.started)


def clock_origin() -> float:
    """What `Identity.started` counts from, as seconds since the epoch.

    Linux derives start times from the boot time, which moves with the clock; macOS stores them.
    """
    return psutil.boot_time() if sys.platform == "linux" else 0.0


def identity_of(process: psutil.Process, origin: float) -> Identity:
    return Identity(process.pid, round(process.create_time() - origin, 2))


def identify(pid: int) -> Identity | None:
    """None when no live process has that pid. A zombie is not live."""
    try:
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else identity_of(process, clock_origin())
    except (*GONE, ValueError, OverflowError):
        return None


def is_live(identity: Identity) -> bool:
    return identify(identity.pid) == identity


def _pids() -> list[int]:
    # macOS lists pid 0, which to getpgid and getsid means the caller.
    return [pid for pid in psutil.pids() if pid]


def other_sessions() -> frozenset[int]:
    """The sessions that exist now, but for ours. Nothing that we start later can ever join one."""
    sessions = set()
    for pid in _pids():
        with suppress(OSError):
            sessions.add(os.getsid(pid))
    return frozenset(sessions - {os.getsid(0)})


def snapshot(leaving_out: frozenset[int] = frozenset()) -> dict[int, Entry]:
    """Every live process outside the given sessions, which cost almost nothing to pass over.

    One pass over the pids that existed at its start, so it always ends.
    """
    origin = clock_origin()
    table = {}
    # Newest first, for the best chance of seeing a process that forks and exits at once.
    for pid in reversed(_pids()):
        with suppress(*GONE):
            if os.getsid(pid) in leaving_out:
                continue
            # In this order: with the old session and the new group, work that is detaching would pass
            # for a job of the session that it left.
            group, session = os.getpgid(pid), os.getsid(pid)
            process = psutil.Process(pid)
            with process.oneshot():
                if process.status() != psutil.STATUS_ZOMBIE:
                    started = identity_of(process, origin).started
                    table[pid] = Entry(pid, started, process.ppid(), group, session)
    return table


def children_by_parent(table: dict[int, Entry]) -> dict[int, list[Entry]]:
    children: dict[int, list[Entry]] = {}
    for entry in table.values():
        children.setdefault(entry.parent, []).append(entry)
    return children


def lineage(table: dict[int, Entry], pid: int) -> Iterator[Entry]:
    """A process and its ancestors. A table read over time can hold a cycle."""
    seen = set()
    while pid in table and pid not in seen:
        seen.add(pid)
        yield table[pid]
        pid = table[pid].parent


def variable_of(pid: int, name: str) -> str:
    """A variable of the environment that the process was started with."""
    try:
        return psutil.Process(pid).environ().get(name, "")
    except GONE:
        return ""
