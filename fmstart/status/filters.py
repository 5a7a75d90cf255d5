"""Showing only part of a fleet."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fmstart.model import Tally, Task, Waiting
from fmstart.model.fleet import NEEDS, WAITING_KINDS
from fmstart.status.errors import UsageError
from fmstart.status.records import Overview

NEED_CHOICES = ("captain", "attention", *WAITING_KINDS, *NEEDS)
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_AMOUNT = r"(\d{1,9}(?:\.\d{1,9})?)\s*([smhdw])\s*"


def _seconds_in(since: str) -> float:
    """Of a length of time such as `90m` or `1d12h`."""
    if not re.fullmatch(f"(?:{_AMOUNT})+", text := since.strip().lower(), re.ASCII):
        raise UsageError(f"--since takes a length of time, such as 30m, 2h or 1d, not '{since}'.")
    return sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_AMOUNT, text))


def _split(values: Sequence[str]) -> tuple[str, ...]:
    return tuple(part.strip() for value in values for part in value.split(","))


def filter_of(task: str | None, since: str | None, projects: Sequence[str], needs: Sequence[str]) -> "Filter":
    """From the command's arguments. Raises UsageError."""
    seconds = None if since is None else _seconds_in(since)
    needs = tuple(need.lower().replace(" ", "-") for need in _split(needs))
    if wrong := [need for need in needs if need not in NEED_CHOICES]:
        raise UsageError(f"there is no need '{wrong[0]}'. Choose from {', '.join(NEED_CHOICES)}.")
    chosen = Filter(task, seconds, _split(projects), needs)
    if task is not None and chosen != Filter(task):
        raise UsageError("a TASK cannot go with --since, --project or --need. Drop one.")
    return chosen


class Filter(NamedTuple):
    """A task must pass each of the parts that are given."""

    task: str | None = None
    """A task's or a hold's id, or `<secondmate>/<id>` for one of a crew."""
    since: float | None = None
    """Seconds."""
    projects: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()

    @property
    def only_waiting(self) -> bool:
        return bool(self.needs) and set(self.needs) <= {"captain", *WAITING_KINDS}

    @property
    def own_task(self) -> str | None:
        """The task of this home that `task` is, or is below."""
        return self.task and self.task.partition("/")[0]

    def apply(self, overview: Overview) -> Overview:
        """A secondmate stays for as long as its home has something to show, or could not be read."""
        if self == Filter():
            return overview
        # Naming a secondmate asks for the whole of its home.
        inner = self._replace(task=(self.task or "").partition("/")[2] or None)
        mates = [
            mate._replace(overview=mate.overview and inner.apply(mate.overview))
            for mate in overview.secondmates
            if self.own_task in (None, mate.id)
        ]
        kept_for_crew = {
            mate.id
            for mate in mates
            if not (home := mate.overview) or home.tasks or home.waiting or home.gaps
        }
        wanted = [item for item in overview.waiting if self._wants(item)]
        passed = self._passing_ids(overview, {item.id for item in wanted})
        tasks = [task for task in overview.tasks if task.id in passed or task.id in kept_for_crew]
        waiting = [item for item in wanted if item.id in passed]
        everything: list[Task | Waiting] = [*overview.tasks, *overview.waiting]
        projects = {overview.subject(each.id).project for each in everything}
        before, after = Tally.of(overview.waiting, overview.tasks), Tally.of(waiting, tasks)
        return overview._replace(
            other_projects=() if any(map(self._in_project, projects)) else tuple(sorted(projects - {""})),
            tasks=tasks,
            waiting=waiting,
            secondmates=[mate for mate in mates if mate.id in passed | kept_for_crew],
            hidden=Tally(*(had - has for had, has in zip(before, after, strict=True))),
            hidden_tasks=len(overview.tasks) - len(tasks),
        )

    def _wants(self, item: Waiting) -> bool:
        return not self.needs or "captain" in self.needs or item.kind in self.needs

    def _passing_ids(self, overview: Overview, asking: set[str]) -> set[str]:
        """`asking` holds the ids that wait for something that `needs` asks for. Not all are tasks."""
        news = {name: overview.subject(name).logged or 0 for name in asking}
        for task in overview.tasks:
            signs = {task.need, task.need and "attention", task.endpoint.state}
            if not self.needs or task.id in asking or not signs.isdisjoint(self.needs):
                news[task.id] = _last_news(task) or overview.now
        return {
            name
            for name, when in news.items()
            if self.task in (None, name)
            and self._in_project(overview.subject(name).project)
            and (self.since is None or overview.now - when <= self.since)
        }

    def _in_project(self, project: str) -> bool:
        names = {name.casefold() for name in (project, *re.split(r"[,\s]+", project))}
        return not self.projects or any(wanted.casefold() in names for wanted in self.projects)


def _last_news(task: Task) -> float:
    # Of the wakes, only a check's is news: a signal points to the log, and a stale one tells of silence.
    return max([task.written or 0, *(wake.queued_at for wake in task.wakes if wake.kind == "check")])
