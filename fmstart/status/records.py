"""What the status views show of a home, whether it was read here or over ssh."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from fmstart.home.layout import Layout
from fmstart.home.meta import TASK_LIMIT
from fmstart.model import Digest, Holder, Row, Tally, Task, Truncation, Waiting
from fmstart.model.judgement import with_crew

_SHARED_BY = 3
"""Tasks that a cause must have in common to be told once for them all."""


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


class Outage(NamedTuple):
    """Tasks that are down for one and the same reason."""

    backend: str
    state: str
    cause: str
    tasks: list[Task]


class Subject(NamedTuple):
    """What is shown beside an id, whether the id is a task's, a held row's or an orphan log's."""

    title: str = ""
    project: str = ""
    logged: float | None = None
    """When its status log was last written."""


class Overview(NamedTuple):
    """One home, with the homes of its secondmates below it."""

    home: str
    now: float
    gaps: list[str]
    """What kept the read from being complete."""
    counts: dict[str, int] | None
    """Of all its tasks, whatever the filter. None when the fleet could not be read."""
    tasks: list[Task]
    """Worst first."""
    waiting: list[Waiting]
    subjects: dict[str, Subject]
    holds: list[Row]
    """The backlog's held rows, whether or not they wait on the captain yet."""
    notices: list[Notice]
    oversight: Oversight | None
    queued_wakes: int
    orphans: int
    source: Digest | dict[str, Any]
    """The digest that was read here, or a remote host's reply. Only JSON shows it."""
    owner: str = ""
    """The secondmate whose home this is, as `a` or `a/b`; empty for the captain's own."""
    host: str = ""
    """Empty on this machine."""
    layout: Layout | None = None
    holder: Holder | None = None
    """This and `layout` are known only on this machine."""
    secondmates: Sequence["Secondmate"] = ()
    """Only the secondmates whose homes were asked for."""
    hidden: Tally = Tally(0, 0, 0)
    """What a filter has left out."""
    hidden_tasks: int = 0
    other_projects: tuple[str, ...] = ()
    """The home's projects, if a filter asked only for others."""

    def homes(self) -> Iterator["Overview"]:
        """This home, and every home below it that was read."""
        yield self
        for secondmate in self.secondmates:
            if secondmate.overview:
                yield from secondmate.overview.homes()

    def name(self, task_id: str) -> str:
        """An id that is unique across homes."""
        return f"{self.owner}/{task_id}" if self.owner else task_id

    def subject(self, own_id: str) -> Subject:
        return self.subjects.get(own_id, Subject())

    def secondmate(self, task_id: str) -> "Secondmate | None":
        return next((mate for mate in self.secondmates if mate.id == task_id), None)

    def with_secondmates(self, secondmates: Iterable["Secondmate"]) -> "Overview":
        by_id = {mate.id: mate for mate in secondmates}
        tasks = worst_first(by_id[task.id].rejudge(task) if task.id in by_id else task for task in self.tasks)
        return self._replace(tasks=tasks, secondmates=[by_id[task.id] for task in tasks if task.id in by_id])

    @property
    def tally(self) -> Tally:
        """What waits in every home that was read, and the tasks of this one."""
        return Tally.of((item for home in self.homes() for item in home.waiting), self.tasks)

    @property
    def outages(self) -> list[Outage]:
        shared: dict[tuple[str, str, str], list[Task]] = defaultdict(list)
        for task in self.tasks:
            if task.endpoint.state in ("dead", "error"):
                shared[task.endpoint.backend, task.endpoint.state, task.endpoint.note].append(task)
        down = {notice.subject for notice in self.notices if notice.kind == "backend-down"}
        return [
            Outage(backend, state, cause, tasks)
            for (backend, state, cause), tasks in shared.items()
            if len(tasks) >= _SHARED_BY or (cause and backend in down and len(tasks) > 1)
        ]


class Secondmate(NamedTuple):
    """A task whose agent runs a fleet of its own, with the result of reading that fleet's home."""

    id: str
    host: str
    """Empty for a home on this machine."""
    home: str
    overview: Overview | None = None
    cause: str = ""
    """Why there is no overview."""
    fix: str = ""

    def rejudge(self, task: Task) -> Task:
        """The secondmate's task in the parent home, judged again now that its own home has been asked."""
        if not (home := self.overview) or home.gaps:
            return with_crew(task, None, self.cause or "its home was not read in full", False)
        return with_crew(task, home.tasks, "", bool(home.oversight and home.oversight.lock == "held"))


def worst_first(tasks: Iterable[Task]) -> list[Task]:
    return sorted(tasks, key=lambda task: task.urgency)


def subjects_of(
    tasks: list[Task], rows: list[Row], orphans: Mapping[str, float | None]
) -> dict[str, Subject]:
    """`orphans` has the time at which each log with no task was written."""
    return {
        **{name: Subject(logged=logged) for name, logged in orphans.items()},
        **{row.id: Subject(row.title, row.repo, orphans.get(row.id)) for row in rows},
        **{task.id: Subject(task.title, task.project, task.status.modified) for task in tasks},
    }


def gaps_of(failures: Mapping[str, str], cut: Truncation | None, tasks_not_read: int) -> list[str]:
    gaps = [f'The "{stage}" stage failed: {cause}' for stage, cause in failures.items()]
    if cut and cut.reason == "bound":
        gaps.append(
            f'The read hit its {cut.bound}s bound in the "{cut.stage}" stage. Raise FM_SESSION_START_TIMEOUT.'
        )
    elif cut:
        cause = ": ".join(filter(None, [f"exit {cut.status}", cut.detail]))
        gaps.append(f'The read died in the "{cut.stage}" stage ({cause}). Try again.')
    if tasks_not_read:
        gaps.append(f"{tasks_not_read} task(s) were not read: the limit is {TASK_LIMIT}.")
    return gaps
