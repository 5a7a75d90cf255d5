"""The session lock, taken natively, with the same files and mutex as firstmate's own script."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from fmstart import store
from fmstart.home import files, meta
from fmstart.home.layout import Layout
from fmstart.model import Holder
from fmstart.process.deadline import Deadline
from fmstart.session import holder
from fmstart.session.harness import Caller
from fmstart.session.holder import LOCK, SIDECAR
from fmstart.session.mutex import Mutex
from fmstart.store import Store

NO_HARNESS = "cannot locate harness process in ancestry"
HELD = "another live firstmate session holds the lock"


Refusal = Literal["no harness", "held", "other"]


class RefusedError(Exception):
    def __init__(self, cause: str, refusal: Refusal = "other") -> None:
        super().__init__(cause)
        self.refusal = refusal


def acquired_line(pid: int | None) -> str:
    return f"lock acquired: harness pid {pid}"


def is_ours(layout: Layout, caller: Caller, found: Holder | None) -> bool:
    if not found:
        return False
    same_session = bool(caller.session_id) and caller.session_id == holder.sidecar_id(layout)
    return found.pid in caller.run or (same_session and found.standing == "live")


def acquire(layout: Layout, own: Store, caller: Caller, deadline: Deadline) -> int:
    """The pid that the lock names, now that it is ours. Raises RefusedError."""
    try:
        os.makedirs(layout.state, exist_ok=True)
        if caller.anchor is None:
            raise RefusedError(NO_HARNESS, "no harness")
        # Before the mutex too, so that a refused session changes nothing.
        _refuse_if_held(layout, caller)
        with _exclusive(layout, deadline):
            return _take(layout, own, caller, caller.anchor)
    except OSError as error:
        raise RefusedError(f"cannot write session lock in {layout.state}: {files.cause_of(error)}") from None


def release(layout: Layout, expected: Holder | None, deadline: Deadline) -> None:
    """Clear the lock, provided that it is still the one that the caller examined. Raises RefusedError."""
    try:
        with _exclusive(layout, deadline):
            found = holder.examine(layout)
            if found != expected and not (found and expected and found[:3] == expected[:3]):
                raise RefusedError("the lock changed hands meanwhile")
            for name in (SIDECAR, LOCK):
                with suppress(FileNotFoundError):
                    os.unlink(layout.in_state(name))
    except OSError as error:
        raise RefusedError(f"cannot change {layout.in_state(LOCK)}: {files.cause_of(error)}") from None


def _refuse_if_held(layout: Layout, caller: Caller) -> int | None:
    """The lock's pid when it is already ours; None when it is free to take."""
    found = holder.examine(layout)
    if found and is_ours(layout, caller, found):
        return found.pid
    if found and found.standing == "live":
        session = holder.sidecar_id(layout)
        raise RefusedError(f"{HELD} (pid {found.pid}{f', session {session}' if session else ''})", "held")
    return None


@contextmanager
def _exclusive(layout: Layout, deadline: Deadline) -> Iterator[None]:
    mutex = Mutex(layout.in_state(".lock.acquire"))
    while not mutex.try_acquire():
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


def _take(layout: Layout, own: Store, caller: Caller, anchor: int) -> int:
    path, sidecar = layout.in_state(LOCK), layout.in_state(SIDECAR)
    if os.path.lexists(path) and not files.is_plain_file(path):
        raise RefusedError(f"session lock is not a regular file: {path}")
    if (content := files.read(path)).state == "unreadable":
        raise RefusedError(f"session lock is unreadable: {path}: {content.cause}")
    ours = _refuse_if_held(layout, caller)
    pid = ours or anchor
    holder.record(own, pid)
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
