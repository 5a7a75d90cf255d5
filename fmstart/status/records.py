"""What the status views show."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from fmstart.model import Task, Waiting, Wake

Need = Literal["dead", "error", "failed", "blocked", "stuck", "shell-only", "unknown", "crew", "finished"]
NEEDS: tuple[Need, ...] = (
    "dead",
    "error",
    "failed",
    "blocked",
    "stuck",
    "shell-only",
    "unknown",
    "crew",
    "finished",
)
"""Why a task needs attention, worst first."""


class Oversight(NamedTuple):
    """Who looks after the fleet. The words are plain strings, because a later release may send new ones."""

    lock: str
    """`held`, `free`, `stale` or `unknown`."""
    holder_pid: int | None
    holder_suspended: bool
    watcher: str
    """`up`, `down`, `idle` when there is nothing to watch, or `none` in a home that has no watcher."""
    last_beat: float | None
    away: str
    """`away`, `quiet` or empty."""
    expected_return: str
    booted: float
    read_at: float
    """By the clock of the home's host, as its other times are."""


class Notice(NamedTuple):
    """A finding about the fleet as a whole."""

    text: str
    kind: str = ""
    severity: str = "warning"
    subject: str = ""


class Card(NamedTuple):
    """A task, with what the rest of the home says about it."""

    task: Task
    title: str
    project: str
    wakes: list[Wake]
    waiting: list[Waiting]
    written: float | None
    """When its log was last written or, until it has one, its meta."""
    need: Need | None = None
    secondmate: "Secondmate | None" = None
    """Its own home, when that was asked for."""


class Request(NamedTuple):
    """Something that waits on the captain, with its circumstances."""

    item: Waiting
    title: str
    project: str
    since: float | None
    """When its log was last written."""


class Overview(NamedTuple):
    home: str
    now: float
    gaps: list[str]
    """Why this is not the whole truth. Empty when it is."""
    counts: dict[str, int] | None
    """Of all its tasks, whatever the filter. None when the fleet could not be read."""
    cards: list[Card]
    requests: list[Request]
    notices: list[Notice]
    oversight: Oversight | None
    """None from a release that does not report it."""
    queued_wakes: int
    orphans: int
    document: dict[str, Any]
    owner: str = ""
    """The secondmate whose home this is, as `a` or `a/b`; empty for the captain's own."""
    host: str = ""
    """Empty on this machine."""
    hidden_tasks: int = 0
    hidden_needs: int = 0
    """Those of the hidden tasks that need attention."""
    hidden_requests: int = 0
    other_projects: tuple[str, ...] = ()
    """Those that it has, when it has none that a filter asked for."""

    @property
    def secondmates(self) -> list["Secondmate"]:
        return [card.secondmate for card in self.cards if card.secondmate]

    def homes(self) -> Iterator["Overview"]:
        """This one, and every one below it that was read."""
        yield self
        for secondmate in self.secondmates:
            if secondmate.overview:
                yield from secondmate.overview.homes()

    def name(self, task_id: str) -> str:
        """An id that is unique across homes."""
        return f"{self.owner}/{task_id}" if self.owner else task_id


class Secondmate(NamedTuple):
    id: str
    host: str
    """Empty for a home on this machine."""
    home: str
    overview: Overview | None = None
    cause: str = ""
    """Why there is no overview."""
    fix: str = ""
