"""The session lock, taken natively, with the same files and mutex as firstmate's own script."""

import fcntl
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from fmstart.home import files, meta, store
from fmstart.home.layout import Layout
from fmstart.home.store import Store
from fmstart.lock import advice, holder, stuck
from fmstart.lock.harness import Caller
from fmstart.lock.holder import LOCK, SIDECAR
from fmstart.lock.mutex import Mutex
from fmstart.model import Holder
from fmstart.pending.work import try_flock
from fmstart.process.deadline import Deadline

NO_HARNESS = "cannot locate harness process in ancestry"
HELD = "another live firstmate session holds the lock"
SANDBOXED = "this command runs in a sandbox, whose PID namespace hides every session, its own included"


class RefusedError(Exception):
    def __init__(self, cause: str, found: Holder | None = None, way_out: Sequence[str] = ()) -> None:
        super().__init__(cause)
        self.holder = found
        self.way_out = tuple(way_out)


def acquired_line(pid: int | None) -> str:
    return f"lock acquired: harness pid {pid}"


def is_ours(layout: Layout, caller: Caller, found: Holder | None) -> bool:
    if not found or found.is_another:
        return False
    same_session = bool(caller.session_id) and caller.session_id == holder.sidecar_id(layout)
    return found.process in caller.run or (same_session and found.standing == "live")


def acquire(layout: Layout, private: Store, caller: Caller, deadline: Deadline) -> int:
    """The pid that the lock names, now that it is ours. Raises RefusedError."""
    try:
        os.makedirs(layout.state, exist_ok=True)
        refuse_a_sandbox(layout, caller)
        if caller.anchor is None:
            raise RefusedError(NO_HARNESS, way_out=advice.unidentified(caller))
        # Before the mutex too, so that a refused session changes nothing.
        if (ours := refuse_if_held(layout, caller)) and stuck.find(layout, stuck.ACQUIRE):
            return ours
        with taking_turns(layout, deadline), _exclusive(layout, deadline):
            return _take(layout, private, caller, caller.anchor)
    except OSError as error:
        raise RefusedError(f"cannot write session lock in {layout.state}: {files.cause_of(error)}") from None


def release(layout: Layout, expected: Holder | None, deadline: Deadline) -> None:
    """Clear the lock, provided that it is still the one that the caller examined. Raises RefusedError."""
    try:
        with _exclusive(layout, deadline):
            if not holder.is_same(holder.examine(layout), expected):
                raise RefusedError("the lock changed hands meanwhile")
            for name in (SIDECAR, LOCK):
                with suppress(FileNotFoundError):
                    os.unlink(layout.in_state(name))
    except OSError as error:
        raise RefusedError(f"cannot change {layout.in_state(LOCK)}: {files.cause_of(error)}") from None


def refuse_a_sandbox(layout: Layout, caller: Caller) -> None:
    if caller.sandboxed:
        named = (
            f"The lock names pid {pid}, which cannot be seen from here."
            if (pid := holder.lock_pid(layout))
            else ""
        )
        raise RefusedError(SANDBOXED, way_out=[*filter(None, [named]), *advice.SANDBOXED])


def refuse_if_held(layout: Layout, caller: Caller) -> int | None:
    """The lock's pid when it is already ours; None when it is free to take."""
    found = holder.examine(layout)
    if found and is_ours(layout, caller, found):
        return found.pid
    if found and found.standing == "live":
        session = holder.sidecar_id(layout)
        raise RefusedError(f"{HELD} (pid {found.pid}{f', session {session}' if session else ''})", found)
    if found and found.standing == "unknown":
        raise RefusedError(
            f"cannot tell whether the lock's holder (pid {found.pid}) is live: {found.doubt}", found
        )
    return None


def refuse_if_stuck(layout: Layout) -> None:
    if found := stuck.find(layout, stuck.ACQUIRE):
        raise RefusedError(f"the lock's mutex is stuck (pid {found[0].pid})")


@contextmanager
def taking_turns(layout: Layout, deadline: Deadline) -> Iterator[None]:
    """Keeps our own starts apart until the holder is on record, even from different PID namespaces.

    Only an addition to the mutex, so a start goes on without it on a file system with no `flock`, or when the
    start before it is stopped.
    """
    folder, patience = None, deadline.part(0.3, 5)
    with suppress(OSError):
        folder = os.open(layout.state, os.O_RDONLY | os.O_DIRECTORY)
        while not try_flock(folder) and not patience.passed:
            time.sleep(0.01)
    try:
        yield
    finally:
        if folder is not None:
            # Closing is not enough: the jobs that were forked meanwhile share the descriptor.
            with suppress(OSError):
                fcntl.flock(folder, fcntl.LOCK_UN)
            os.close(folder)


@contextmanager
def _exclusive(layout: Layout, deadline: Deadline) -> Iterator[None]:
    mutex = Mutex(layout.in_state(*stuck.ACQUIRE))
    while not mutex.try_acquire():
        refuse_if_stuck(layout)
        pid = mutex.holder()
        if str(pid) == meta.network_status(layout).get("pid"):
            raise RefusedError(
                f"the last session's network sweep (pid {pid}) has not finished; try again soon"
            )
        if deadline.passed:
            raise RefusedError(f"{mutex.path} stayed busy (pid {pid or 'unknown'})")
        time.sleep(0.02)
    try:
        yield
    finally:
        mutex.release()


def _take(layout: Layout, private: Store, caller: Caller, anchor: int) -> int:
    path, sidecar = layout.in_state(LOCK), layout.in_state(SIDECAR)
    if os.path.lexists(path) and not files.is_plain_file(path):
        raise RefusedError(f"session lock is not a regular file: {path}")
    if (content := files.read(path)).state == "unreadable":
        raise RefusedError(f"session lock is unreadable: {path}: {content.cause}")
    ours = refuse_if_held(layout, caller)
    pid = ours or anchor
    holder.record(layout, private, pid)
    # The sidecar goes first: a leftover id would let the previous session claim the new lock.
    if caller.session_id:
        store.write_atomic(sidecar, f"{caller.session_id}\n".encode())
    elif not ours and os.path.lexists(sidecar):
        os.unlink(sidecar)
    if not ours:
        try:
            store.write_atomic(path, f"{pid}\n".encode(), 0o644)
        except OSError:
            store.remove(sidecar)
            raise
    return pid
