"""What awaits the agent: wakes, open decisions and lines that it has not seen."""

from typing import Literal, NamedTuple

from fmstart.model.lines import LINE_CAP, cap


class Wake(NamedTuple):
    epoch: str
    seq: str
    kind: str
    key: str
    payload: str

    @property
    def line(self) -> str:
        return "\t".join(self)


class Decision(NamedTuple):
    task: str
    key: str
    verb: str
    note: str

    @property
    def line(self) -> str:
        tag = "" if self.key == "default" else f" [key={self.key}]"
        return cap(f"{self.task}{tag} {self.verb}: {self.note}", LINE_CAP - 1)


class Unread(NamedTuple):
    task: str
    line: str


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
    notices: list[str]
