"""The fleet lock as a person sees it, in `fmstart lock`, `status` and `doctor`."""

import os
from collections.abc import Sequence
from typing import Literal, NamedTuple

from fmstart.drivers.checkout import replies
from fmstart.drivers.checkout.scripts import home_variables
from fmstart.drivers.request import environment
from fmstart.home import files
from fmstart.home.layout import LOCK_SCRIPT, Layout
from fmstart.home.redact import Redactor
from fmstart.lock import advice, holder, ownership
from fmstart.lock.harness import ancestors, identify_caller
from fmstart.lock.mutex import find_stuck
from fmstart.model import Holder, StuckMutex
from fmstart.pending.script import Script, ScriptResult
from fmstart.process.jobs import Pool
from fmstart.status.running import cancellable, with_pool

_SCRIPT_BOUND = 10.0
_WHY_STALE = {
    "gone": "has exited",
    "not a harness": "is not a coding agent",
    "reused pid": "now belongs to another process",
}


class LockState(NamedTuple):
    word: Literal["free", "held", "stale", "unknown", "unreadable"]
    path: str
    holder: Holder | None = None
    cause: str = ""
    """Why it is unknown or unreadable."""
    script: str = ""
    """What the checkout's own script says of it, if that was asked."""
    stuck: Sequence[StuckMutex] = ()
    ours: bool = False
    """The holder is the session that asks."""

    @property
    def summary(self) -> str:
        holder = self.holder
        if self.word == "free":
            return "free"
        if self.word == "unreadable":
            return f"unreadable: {self.cause}"
        if self.word == "unknown":
            return f"in an unknown state: {self.cause}"
        if not holder:
            return "stale: it names no process" if self.word == "stale" else "held, says the checkout"
        if self.word == "stale":
            return f"stale: pid {holder.process} {_WHY_STALE[holder.standing]}"
        if holder.standing != "live":
            return f"held, says the checkout, but pid {holder.pid} {_WHY_STALE[holder.standing]}"
        return f"held by pid {holder.process}{', which is suspended' if holder.suspended else ''}"

    @property
    def remedy(self) -> str:
        if self.word == "unreadable":
            return f"Sessions stay read-only. Repair {self.path}, or run {advice.FORCE}."
        if self.ours:
            return f"That is this session. To hand the fleet over, end it, or run {advice.FORCE}."
        if self.holder and (self.word == "held" or self.holder.standing in ("reused pid", "unknown")):
            return advice.remedy(self.holder, script_says_held=self.word == "held")
        if self.word in ("held", "unknown"):
            return f"If no session is steering this fleet, run {advice.FORCE}."
        clear = ", or clear it with `fmstart lock release`" if self.word == "stale" else ""
        return f"The next session start takes it{clear}."

    def as_json(self) -> dict[str, object]:
        stuck = [{**mutex._asdict(), "remedy": advice.unstick(mutex)} for mutex in self.stuck]
        return {
            "state": self.word,
            "path": self.path,
            "summary": self.summary,
            "remedy": self.remedy,
            "holder": self.holder and self.holder._asdict(),
            "script": self.script or None,
            "stuck": stuck,
        }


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
        "stale", path, redactor.scrub(holder.examine(layout)), stuck=redactor.scrub(find_stuck(layout))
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
