"""Mutexes whose holders will not let go. A checkout's scripts wait for those with no limit."""

import os
import time
from contextlib import suppress

from fmstart.home.layout import Layout
from fmstart.lock import sight
from fmstart.lock.harness import agent_of, is_ours, program_of
from fmstart.lock.mutex import STEAL, Mutex
from fmstart.lock.sight import Seen
from fmstart.model import StuckMutex, Trouble

ACQUIRE = (".lock.acquire",)
DRAIN = (".wake-queue.lock", ".status-presentation-lock", ".watcher-down.lock")
NETWORK = (".startup-network.lock",)
_ALL = (*ACQUIRE, *DRAIN, *NETWORK, ".inactive-outcome-reconcile.lock")
_SETTLED = 2
"""Seconds. It covers the error in a process's start time."""
_OVERDUE = 15 * 60
"""Seconds. Far longer than a sweep or a drain takes."""


def find(layout: Layout, names: tuple[str, ...] = _ALL) -> list[StuckMutex]:
    """Those among the named that waiting will not free. Changes nothing."""
    paths = (layout.in_state(name + ending) for name in names for ending in (STEAL, ""))
    return [stuck for path in paths if os.path.lexists(path) and (stuck := _examine(Mutex(path)))]


def clear(stuck: StuckMutex) -> bool:
    """As a contender would, so that a new holder's mutex is never removed. Raises OSError."""
    mutex = Mutex(stuck.path)
    try:
        return mutex.try_acquire(despite=stuck.pid)
    finally:
        mutex.release()


def clear_exited(layout: Layout) -> None:
    """The scripts take a mutex over from a pid that has gone, but a zombie still answers their signal."""
    for stuck in find(layout):
        if stuck.trouble == "exited":
            with suppress(OSError):
                clear(stuck)


def _examine(mutex: Mutex) -> StuckMutex | None:
    try:
        taken = min(os.lstat(mutex.path).st_mtime, os.stat(os.path.join(mutex.path, "pid")).st_mtime)
    except OSError:
        return None
    if not (pid := mutex.holder()):
        return None
    seen, age = sight.inspect(pid), max(0.0, time.time() - taken)
    trouble: Trouble
    if sight.written_outside(mutex.path, pid):
        return StuckMutex(mutex.path, pid, "out of sight", age)
    if not isinstance(seen, Seen):
        return StuckMutex(mutex.path, pid, "exited", age) if seen == "zombie" else None
    command = seen.command
    takes_mutexes = command.is_shell or command.is_runtime or is_ours(command) or agent_of(command)
    # Where the program already speaks against it, the clock needs no allowance.
    if seen.began_after(taken) or (not takes_mutexes and seen.created > taken + _SETTLED):
        trouble = "reused pid"
    elif seen.stopped:
        trouble = "stopped"
    elif age > _SETTLED and not takes_mutexes:
        trouble = "other program"
    elif age > _OVERDUE:
        trouble = "overdue"
    else:
        return None
    return StuckMutex(mutex.path, pid, trouble, age, program_of(command))
