"""`fmstart lock`."""

import time
from collections.abc import Sequence
from typing import Literal, NamedTuple

from rich.console import Group, RenderableType

from fmstart.lock import advice
from fmstart.model import Holder, StuckMutex
from fmstart.model.lines import cap
from fmstart.status.views.screen import fields, text

_STYLES = {"free": "green", "held": "green", "stale": "yellow", "unknown": "yellow", "unreadable": "red"}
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


def lock_view(state: LockState, now: float) -> RenderableType:
    rows = []
    if holder := state.holder:
        when = time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(holder.since))
        rows.append(("Since", f"{when} ({advice.duration(now - holder.since)} ago)"))
        if holder.command:
            rows.append(("Command", cap(holder.command)))
            rows.append(("Process", f"pid {holder.process}, running for {advice.duration(holder.age)}"))
        if holder.directory:
            rows.append(("Directory", holder.directory))
    rows.append(("File", state.path))
    if state.script:
        rows.append(("Checkout", cap(state.script)))
    stuck = [text(f"{advice.describe_stuck(mutex)}. {advice.unstick(mutex)}", "red") for mutex in state.stuck]
    style = "yellow" if holder and holder.suspended else _STYLES[state.word]
    return Group(
        text(f"The lock is {state.summary}", f"bold {style}"),
        fields([(name, text(value)) for name, value in rows]),
        "",
        text(state.remedy),
        *([text(""), *stuck] if stuck else []),
    )
