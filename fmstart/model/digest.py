"""The digest as a whole, and the messages from which the wrapper builds it."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TypeVar

from fmstart.model.fleet import WAITING_KINDS, Fleet, Task, Waiting
from fmstart.model.sections import Block, Context, Lock, Wakes

T = TypeVar("T")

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


class Tally(NamedTuple):
    waiting: int
    """Things that are the captain's to decide."""
    first_mate: int
    """Things that are the first mate's, under `yolo=on`."""
    attention: int
    """Tasks."""

    @classmethod
    def of(cls, waiting: Iterable[Waiting], tasks: Iterable[Task]) -> "Tally":
        whose = [item.whose for item in waiting]
        return cls(whose.count("captain"), whose.count("first-mate"), sum(bool(task.need) for task in tasks))

    @property
    def line(self) -> str:
        """For the captain."""
        parts = [
            f"{self.waiting or 'nothing'} waiting on you",
            f"{self.first_mate} with the first mate" * bool(self.first_mate),
            f"{self.attention} need{'s' * (self.attention == 1)} attention" * bool(self.attention),
        ]
        return ", ".join(filter(None, parts))


class Digest:
    """All that the wrapper has received."""

    def __init__(self, home: str, reemit: bool) -> None:
        self.home = home
        self.reemit = reemit
        self.records: dict[str, object] = {}
        self.printed: dict[str, Sequence[Block]] = {}
        self.truncation: Truncation | None = None
        self.timings: list[Timing] = []

    def _record(self, kind: type[T]) -> T | None:
        return next((record for record in self.records.values() if isinstance(record, kind)), None)

    @property
    def lock(self) -> Lock | None:
        return self._record(Lock)

    @property
    def fleet(self) -> Fleet | None:
        return self._record(Fleet)

    @property
    def wakes(self) -> Wakes | None:
        return self._record(Wakes)

    @property
    def context(self) -> Context | None:
        return self._record(Context)

    @property
    def failures(self) -> dict[str, str]:
        """The cause for each stage that raised."""
        return {stage: record.cause for stage, record in self.records.items() if isinstance(record, Failed)}

    @property
    def waiting_on_captain(self) -> list[Waiting]:
        """Of the sections that have arrived. `whose` marks those that are the first mate's."""
        return _all_waiting(self.fleet, self.wakes)

    @property
    def tally(self) -> Tally:
        return Tally.of(self.waiting_on_captain, self.fleet.tasks if self.fleet else ())

    @property
    def mode(self) -> Mode:
        if not (self.lock and self.lock.held):
            return "read-only"
        return "re-emit" if self.reemit else "full"


def _all_waiting(fleet: Fleet | None, wakes: Wakes | None) -> list[Waiting]:
    """Most urgent first. `wakes` adds the questions of logs with no task, and those that do not parse."""
    tasks, holds = (fleet.tasks, fleet.captain_holds) if fleet else ([], [])
    decisions, notices = (wakes.decisions, wakes.notices) if wakes else ([], [])
    own = (decision for task in tasks for decision in task.open_decisions)
    asked = {(decision.task, decision.key): decision for decision in (*decisions, *own)}
    questions = [
        *(
            Waiting("blocker" if verb == "blocked" else "decision", task, note or verb, key)
            for task, key, verb, note in asked.values()
        ),
        *(Waiting("decision", one.subject, one.cause) for one in notices if one.kind == "unparsed-question"),
    ]
    deciders = {task.id: task.decider for task in tasks}
    waiting = [
        *(item._replace(whose=deciders.get(item.id, "captain")) for item in questions),
        *(task.result for task in tasks if task.result),
        *(Waiting("hold", row.id, row.hold_reason) for row in holds),
    ]
    return sorted(waiting, key=lambda item: WAITING_KINDS.index(item.kind))
