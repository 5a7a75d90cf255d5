"""firstmate's mutex, which its scripts share: a symlink to a private directory that holds the owner's pid.

A mutex is stuck when its holder will not let go. The scripts wait for such a one with no limit.
"""

import os
import time
from contextlib import suppress

from fmstart.home import files, store
from fmstart.home.layout import Layout
from fmstart.lock import sight
from fmstart.lock.harness import agent_of, is_fmstart, program_of
from fmstart.lock.sight import Seen
from fmstart.model import StuckMutex, Trouble

_STEAL = ".steal"
_OWNER_FILES = ("pid", "fm-home", "pid-identity", "role", "watcher-path")
ACQUIRE_MUTEXES = (".lock.acquire",)
DRAIN_MUTEXES = (".wake-queue.lock", ".status-presentation-lock", ".watcher-down.lock")
NETWORK_MUTEXES = (".startup-network.lock",)
_ALL_MUTEXES = (*ACQUIRE_MUTEXES, *DRAIN_MUTEXES, *NETWORK_MUTEXES, ".inactive-outcome-reconcile.lock")
_SETTLED = 2
"""Seconds that cover the error in a process's start time."""
_OVERDUE = 15 * 60
"""Seconds. Far longer than a sweep or a drain takes."""


class Mutex:
    def __init__(self, path: str) -> None:
        folder, name = os.path.split(path)
        self.path = os.path.join(os.path.realpath(folder), name)
        self._owner = ""

    def holder(self) -> int | None:
        return files.whole_number(files.first_line(os.path.join(self.path, "pid")))

    def try_acquire(self, despite: int | None = None) -> bool:
        """`despite` is a live pid to take the mutex from. Raises OSError if the folder is not writable."""
        if self._create():
            return True
        seen = self._link_and_pid()
        if not self._is_stale(despite):
            return False
        # A dead stealer's own link is stolen in the same way, one level down.
        steal = Mutex(self.path + _STEAL)
        if not steal.try_acquire():
            return False
        try:
            if self._link_and_pid() != seen or not self._is_stale(despite):
                return False
            self._clear()
            return self._create(stealing=True)
        finally:
            steal.release()

    def release(self) -> None:
        if self._owner and self._link_and_pid() == (self._owner, os.getpid()):
            self._clear()
        self._owner = ""

    def _link_and_pid(self) -> tuple[str, int | None]:
        try:
            target = os.path.join(os.path.dirname(self.path), os.readlink(self.path))
        except OSError:
            target = ""
        return target, self.holder()

    def _is_stale(self, despite: int | None) -> bool:
        if not os.path.lexists(self.path):
            # Free, yet we could not take it: only a stealer can be in the way, and it may be dead.
            return os.path.lexists(self.path + _STEAL)
        if pid := self.holder():
            ended = pid == os.getpid() or sight.inspect(pid) in ("gone", "zombie")
            return pid == despite or (ended and not sight.written_outside(self.path, pid))
        patience = max(2, files.whole_number(os.environ.get("FM_LOCK_STALE_AFTER", "")) or 0)
        return store.age_of(self.path) >= patience

    def _create(self, stealing: bool = False) -> bool:
        owner = f"{self.path}.owner.{store.token()}"
        os.mkdir(owner, 0o700)
        try:
            with open(os.path.join(owner, "pid"), "x") as file:
                file.write(f"{os.getpid()}\n")
            with suppress(FileExistsError):
                os.symlink(owner, self.path)
            if self._link_and_pid()[0] == owner:
                if stealing or not os.path.lexists(self.path + _STEAL):
                    self._owner = owner
                else:
                    os.unlink(self.path)
        finally:
            if self._owner != owner:
                _remove_owner(owner)
        return self._owner == owner

    def _clear(self) -> None:
        target = self._link_and_pid()[0]
        if os.path.isdir(self.path) and not target:
            _remove_owner(self.path)
            return
        with suppress(FileNotFoundError):
            os.unlink(self.path)
        if os.path.basename(target).startswith(os.path.basename(self.path) + ".owner."):
            _remove_owner(target)


def _remove_owner(folder: str) -> None:
    for name in _OWNER_FILES:
        store.remove(os.path.join(folder, name))
    # A shell contender that lost can have left a link in here.
    with suppress(OSError):
        os.rmdir(folder)


def find_stuck(layout: Layout, names: tuple[str, ...] = _ALL_MUTEXES) -> list[StuckMutex]:
    """The mutexes among `names` that waiting will not free. Changes nothing."""
    paths = (layout.in_state(name + ending) for name in names for ending in (_STEAL, ""))
    return [stuck for path in paths if os.path.lexists(path) and (stuck := _examine(Mutex(path)))]


def clear_stuck(stuck: StuckMutex) -> bool:
    """Takes the mutex over and lets go, so that a new holder's mutex is never removed. Raises OSError."""
    mutex = Mutex(stuck.path)
    try:
        return mutex.try_acquire(despite=stuck.pid)
    finally:
        mutex.release()


def clear_exited(layout: Layout) -> None:
    """The scripts take a mutex over from a pid that has gone, but a zombie still answers their signal."""
    for stuck in find_stuck(layout):
        if stuck.trouble == "exited":
            with suppress(OSError):
                clear_stuck(stuck)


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
    takes_mutexes = command.is_shell or command.is_runtime or is_fmstart(command) or agent_of(command)
    # A program that takes no mutexes is suspect already, so its start time gets less allowance.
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
