"""Looking at the fleet lock, and clearing it."""

import os
from collections.abc import Callable

from fmstart.home import files
from fmstart.home.layout import Layout
from fmstart.operator.errors import OperatorError
from fmstart.operator.running import cancellable
from fmstart.process.deadline import Deadline
from fmstart.redact import Redactor
from fmstart.render.views.lock import LockState
from fmstart.session import advice, holder, lock

_MUTEX_WAIT = 5.0


def examine(layout: Layout) -> LockState:
    path = layout.in_state(holder.LOCK)
    if found := holder.examine(layout):
        shown = Redactor(layout).scrub(found)
        return LockState("held" if found.standing == "live" else "stale", path, shown)
    content = files.read(path)
    if content.state == "unreadable" or os.path.islink(path):
        return LockState("unreadable", path, cause=content.cause or "a link, not a regular file")
    return LockState("free" if content.state == "absent" else "stale", path)


def release(layout: Layout, force: bool, confirm: Callable[[str], bool]) -> str:
    """Returns what was done. The holder is never signalled."""
    state = examine(layout)
    if state.word == "free":
        return "The lock is free: there is nothing to release."
    if state.word != "stale":
        if state.holder:
            doubt = f"a live session holds the lock ({advice.describe(state.holder)})"
        else:
            doubt = f"{state.path} cannot be read ({state.cause}), so a live session may hold it"
        if not force:
            raise OperatorError(f"{doubt}. End that session, or run `fmstart lock release --force`.")
        if not confirm(f"Warning: {doubt}. It will keep running, and may go on steering the fleet."):
            raise OperatorError("not confirmed, so the lock was left as it is.")
    try:
        # A signal must not leave the mutex taken.
        with cancellable():
            lock.release(layout, state.holder, Deadline(_MUTEX_WAIT))
    except lock.RefusedError as error:
        raise OperatorError(f"the lock was not released: {error}. See `fmstart lock`.") from None
    if state.word == "held" and state.holder:
        return f"Released the lock. Its holder, pid {state.holder.pid}, is still running: end that session."
    return "Released the stale lock." if state.word == "stale" else "Released the lock."
