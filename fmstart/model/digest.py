"""The digest as a whole, and the messages from which the wrapper builds it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from fmstart.model.engine import Block
from fmstart.model.fleet import Fleet, Waiting
from fmstart.model.lock import Lock
from fmstart.model.sections import Context
from fmstart.model.waiting import Tally, all_waiting
from fmstart.model.wakes import Wakes

Mode = Literal["full", "re-emit", "read-only"]


class Failed(NamedTuple):
    """Stands in for the record of a stage that raised."""

    cause: str


class Finished(NamedTuple):
    stage: str
    record: object


class Timing(NamedTuple):
    kind: Literal["stage", "companion", "read"]
    name: str
    seconds: float


class Progress(NamedTuple):
    answered: int
    total: int


class Truncation(NamedTuple):
    reason: Literal["bound", "died"]
    bound: int
    status: int | None
    detail: str
    stage: str
    missing: list[str]
    consumed: list[str]
    """What scripts had printed, for one showing only, in the stages that are missing."""
    script_stage: str = ""
    """Set when only the checkout's own script stopped. fmstart's stages then all ran, and none is missing."""


class Digest:
    """All that the wrapper has received."""

    def __init__(self, home: str, reemit: bool) -> None:
        self.home = home
        self.reemit = reemit
        self.records: dict[str, object] = {}
        self.printed: dict[str, Sequence[Block]] = {}
        self.truncation: Truncation | None = None
        self.timings: list[Timing] = []

    @property
    def lock(self) -> Lock | None:
        return next((record for record in self.records.values() if isinstance(record, Lock)), None)

    @property
    def fleet(self) -> Fleet | None:
        return next((record for record in self.records.values() if isinstance(record, Fleet)), None)

    @property
    def wakes(self) -> Wakes | None:
        return next((record for record in self.records.values() if isinstance(record, Wakes)), None)

    @property
    def context(self) -> Context | None:
        return next((record for record in self.records.values() if isinstance(record, Context)), None)

    @property
    def failures(self) -> dict[str, str]:
        """The cause for each stage that raised."""
        return {stage: record.cause for stage, record in self.records.items() if isinstance(record, Failed)}

    @property
    def waiting_on_captain(self) -> list[Waiting]:
        """Of the sections that have arrived. `whose` marks those that are the first mate's."""
        return all_waiting(self.fleet, self.wakes)

    @property
    def tally(self) -> Tally:
        return Tally.of(self.waiting_on_captain, self.fleet.tasks if self.fleet else ())

    @property
    def mode(self) -> Mode:
        if not (self.lock and self.lock.held):
            return "read-only"
        return "re-emit" if self.reemit else "full"
