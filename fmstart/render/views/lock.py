"""`fmstart lock`."""

import time
from typing import Literal, NamedTuple

from rich.console import Group, RenderableType

from fmstart.model import Holder
from fmstart.model.lines import cap
from fmstart.render.views.screen import fields, text
from fmstart.session import advice

_STYLES = {"free": "green", "held": "green", "stale": "yellow", "unreadable": "red"}
_WHY_STALE = {
    "gone": "has exited",
    "not a harness": "is not a coding agent",
    "reused pid": "now belongs to another process",
}


class LockState(NamedTuple):
    word: Literal["free", "held", "stale", "unreadable"]
    path: str
    holder: Holder | None = None
    cause: str = ""

    @property
    def summary(self) -> str:
        if self.word == "free":
            return "free"
        if self.word == "unreadable":
            return f"unreadable: {self.cause}"
        if not self.holder:
            return "stale: it names no process"
        if self.word == "stale":
            return f"stale: pid {self.holder.pid} {_WHY_STALE[self.holder.standing]}"
        return f"held by pid {self.holder.pid}{', which is suspended' if self.holder.suspended else ''}"

    @property
    def remedy(self) -> str:
        if self.holder and self.holder.standing in ("live", "reused pid"):
            return advice.way_out(self.holder)
        if self.word == "unreadable":
            return f"Sessions stay read-only. Repair {self.path}, or run `fmstart lock release --force`."
        clear = ", or clear it with `fmstart lock release`" if self.word == "stale" else ""
        return f"The next session start takes it{clear}."


def lock_view(state: LockState, now: float) -> RenderableType:
    rows = []
    if holder := state.holder:
        when = time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(holder.since))
        rows.append(("Since", f"{when} ({advice.duration(now - holder.since)} ago)"))
        if holder.command:
            rows.append(("Command", cap(holder.command)))
            rows.append(("Process", f"pid {holder.pid}, running for {advice.duration(holder.age)}"))
        if holder.directory:
            rows.append(("Directory", holder.directory))
    rows.append(("File", state.path))
    style = "yellow" if holder and holder.suspended else _STYLES[state.word]
    return Group(
        text(f"The lock is {state.summary}", f"bold {style}"),
        fields([(name, text(value)) for name, value in rows]),
        "",
        text(state.remedy),
    )
