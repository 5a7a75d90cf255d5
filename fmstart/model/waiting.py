"""What waits for a decision, and whose it is."""

from collections.abc import Iterable
from typing import NamedTuple

from fmstart.model.fleet import WAITING_KINDS, Fleet, Task, Waiting
from fmstart.model.wakes import Wakes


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


def all_waiting(fleet: Fleet | None, wakes: Wakes | None) -> list[Waiting]:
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
