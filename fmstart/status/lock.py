"""Looking at the fleet lock, and clearing it."""

import os
from collections.abc import Callable

from fmstart.drivers.checkout import replies
from fmstart.drivers.checkout.scripts import environment, home_variables
from fmstart.home import files
from fmstart.home.layout import LOCK_SCRIPT, Layout
from fmstart.home.redact import Redactor
from fmstart.lock import advice, holder, stuck
from fmstart.lock import native as ownership
from fmstart.lock.harness import ancestors, identify_caller
from fmstart.model import StuckMutex
from fmstart.pending.script import Script, ScriptResult
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Pool
from fmstart.status.errors import OperatorError
from fmstart.status.running import cancellable, with_pool
from fmstart.status.views.lock import LockState

_MUTEX_WAIT = 5.0
_SCRIPT_BOUND = 10.0


def examine(layout: Layout) -> LockState:
    """Runs nothing of the checkout's, so it cannot judge a live process that only the checkout may know."""
    state = _own_view(layout)
    if layout.checkout and state.holder and state.holder.standing == "not a harness":
        cause = f"pid {state.holder.pid} is no agent that fmstart knows; `fmstart lock` asks the checkout"
        return state._replace(word="unknown", cause=cause)
    return state


def examine_fully(layout: Layout) -> LockState:
    """With the checkout's script as a second witness. It forks, so the caller must have no threads."""
    state = _own_view(layout)
    if not layout.checkout or state.word in ("free", "unreadable"):
        return state
    argv, env = [layout.script(LOCK_SCRIPT), "status"], environment(layout, os.environ, True)

    def ask(pool: Pool) -> ScriptResult:
        return Script(pool, argv, home_variables(layout), _SCRIPT_BOUND).wait()

    with cancellable() as latch:
        result = with_pool(ask, _SCRIPT_BOUND + 30, latch, env)
    held, answer = replies.lock_status(result)
    failure = f"{LOCK_SCRIPT} status {result.trouble or 'gave no answer that fmstart understands'}"
    state, current = state._replace(script=Redactor(layout).scrub(answer or failure)), state.holder
    # The script sees only the daemon that has outlived the session.
    if state.word != "stale" or held is False or (current and current.seen_as):
        return state
    if held:
        return state._replace(word="held", holder=current and holder.vouched_for(current))
    ended = current and (current.recorded or current.standing == "gone")
    return state if ended else state._replace(word="unknown", cause=failure)


def _own_view(layout: Layout) -> LockState:
    path, redactor = layout.in_state(holder.LOCK), Redactor(layout)
    state = LockState(
        "stale", path, redactor.scrub(holder.examine(layout)), stuck=redactor.scrub(stuck.find(layout))
    )
    if current := state.holder:
        if current.standing == "unknown":
            return state._replace(word="unknown", cause=f"pid {current.pid} may be live; {current.doubt}")
        if current.standing != "live":
            return state
        ours = ownership.is_ours(layout, identify_caller(ancestors()), current)
        return state._replace(word="held", ours=ours)
    content = files.read(path)
    if content.state == "unreadable" or os.path.islink(path):
        return state._replace(word="unreadable", cause=content.cause or "a link, not a regular file")
    return state._replace(word="free") if content.state == "absent" else state


def release(layout: Layout, force: bool, confirm: Callable[[str], bool], say: Callable[[str], None]) -> None:
    """No holder is ever signalled."""
    mutexes = stuck.find(layout)
    left = _clear_mutexes(layout, mutexes, confirm if force else None, say)
    state = examine_fully(layout)
    if state.ours and mutexes and not force:
        # Its digest sent it here for the mutexes.
        say("This session keeps the fleet lock.")
    elif state.word != "free":
        try:
            say(_release_lock(layout, state, force, confirm))
        except OperatorError as error:
            left.insert(0, str(error))
    elif not mutexes:
        say("The lock is free: there is nothing to release.")
    if left:
        raise OperatorError(" ".join(left))


def _clear_mutexes(
    layout: Layout,
    mutexes: list[StuckMutex],
    confirm: Callable[[str], bool] | None,
    say: Callable[[str], None],
) -> list[str]:
    """Returns what to say of those that stay."""
    left, redactor = [], Redactor(layout)
    for mutex in mutexes:
        what = redactor.scrub(advice.describe_stuck(mutex))
        allowed = mutex.is_stale or (not mutex.is_in_use and confirm and confirm(f"Warning: {what}."))
        try:
            with cancellable():
                cleared = allowed and stuck.clear(mutex)
        except OSError as error:
            raise OperatorError(f"cannot change {mutex.path}: {files.cause_of(error)}.") from None
        if cleared:
            say(f"Cleared {mutex.path}, which named pid {mutex.pid}.")
        else:
            left.append(f"{what}. {advice.unstick(mutex)}")
    return left


def _release_lock(layout: Layout, state: LockState, force: bool, confirm: Callable[[str], bool]) -> str:
    live = state.holder if state.holder and state.holder.standing == "live" else None
    if state.word != "stale":
        if live and not live.server and not state.ours:
            doubt = f"a live session holds the lock ({advice.describe(live)})"
            remedy = f"End that session, or run {advice.FORCE}."
        else:
            doubt, remedy = f"the lock is {state.summary}", state.remedy
        if not force:
            raise OperatorError(f"{doubt}. {remedy}")
        if not confirm(f"Warning: {doubt}. Its holder will keep running, and may go on steering the fleet."):
            raise OperatorError("not confirmed, so the lock was left as it is.")
    try:
        # A signal must not leave the mutex taken.
        with cancellable():
            ownership.release(layout, state.holder, Deadline(_MUTEX_WAIT))
    except ownership.RefusedError as error:
        raise OperatorError(f"the lock was not released: {error}. See `fmstart lock`.") from None
    if live and not live.server:
        return f"Released the lock. Its holder, pid {live.process}, is still running: end that session."
    return "Released the stale lock." if state.word == "stale" else "Released the lock."
