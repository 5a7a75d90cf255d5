"""What awaits the agent: wakes, open decisions and lines that it has not seen."""

from typing import Literal, NamedTuple

from fmstart.model.lines import LINE_CAP, cap
from fmstart.model.sections import Finding

ACKNOWLEDGEMENT = "WAKE_ACK_REQUIRED:"
"""Starts the line that gives the command to run once the wakes are handled."""
DECISION_LINE = r"\S+ (\[key=\S+\] )?(needs-decision|blocked):"
"""How a drain begins the line of an open decision."""


class Wake(NamedTuple):
    """A row of the queue in which firstmate's watcher leaves events for the supervising agent."""

    epoch: str
    seq: str
    kind: str
    key: str
    payload: str

    @property
    def line(self) -> str:
        return "\t".join(self)

    @property
    def queued_at(self) -> int:
        """0 if the row does not say."""
        return int(self.epoch) if self.epoch.isdecimal() and len(self.epoch) < 20 else 0


class Decision(NamedTuple):
    """A `needs-decision` or `blocked` line that no later line has closed."""

    task: str
    key: str
    verb: str
    note: str

    @property
    def name(self) -> str:
        tag = "" if self.key == "default" else f" [key={self.key}]"
        return f"{self.task}{tag} {self.verb}"

    @property
    def line(self) -> str:
        return cap(f"{self.name}: {self.note}", LINE_CAP - 1)


class Unread(NamedTuple):
    task: str
    line: str

    @property
    def text(self) -> str:
        return f"{self.task} {self.line}"


class Wakes(NamedTuple):
    via: Literal["preview", "drain"]
    queued: list[Wake]
    decisions: list[Decision]
    unread: list[Unread]
    previewed: bool
    """Whether `queued` is shown. A decision or an unread line always is, unless the drain printed it."""
    clear: bool
    """Every check ran and found nothing."""
    consumed: list[str]
    """What the checkout's scripts printed and may not print again."""
    alarms: list[str]
    notices: list[Finding]
    draining: bool = False
    """A drain runs on in the background, and marks the `unread` lines as read."""
