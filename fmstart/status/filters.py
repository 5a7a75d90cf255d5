"""Showing only part of a fleet."""

import re
from typing import NamedTuple

from fmstart.model import Tally, Task
from fmstart.model.fleet import NEEDS, WAITING_KINDS
from fmstart.status.records import Overview, Request

NEED_CHOICES = ("captain", "attention", *WAITING_KINDS, *NEEDS)
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_AMOUNT = r"(\d{1,9}(?:\.\d{1,9})?)\s*([smhdw])\s*"


def seconds_in(text: str) -> float | None:
    """Of a length of time such as `90m` or `1d12h`; None for anything else."""
    text = text.strip().lower()
    if not re.fullmatch(f"(?:{_AMOUNT})+", text, re.ASCII):
        return None
    return sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_AMOUNT, text))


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
        inner, now = (self.task or "").partition("/")[2], overview.now
        # Naming a secondmate asks for the whole of its home.
        mates = [
            mate._replace(overview=mate.overview and self._replace(task=inner or None).apply(mate.overview))
            for mate in overview.secondmates
            if self.own_task in (None, mate.id)
        ]
        below = {
            mate.id
            for mate in mates
            if not (home := mate.overview) or home.tasks or home.requests or home.gaps
        }
        ids = {task.id for task in overview.tasks}
        wanted = [request for request in overview.requests if self._wants(request)]
        asking = {request.item.id for request in wanted}
        passed = {task.id for task in overview.tasks if self._passes(task, task.id in asking, now)}
        tasks = [task for task in overview.tasks if task.id in passed or task.id in below]
        requests = [
            request
            for request in wanted
            if (
                request.item.id in passed
                if request.item.id in ids
                else self._passes_without_task(request, now)
            )
        ]
        projects = {each.project for each in overview.tasks} | {each.project for each in overview.requests}
        before, after = (
            Tally.of((request.item for request in asked), shown)
            for asked, shown in ((overview.requests, overview.tasks), (requests, tasks))
        )
        return overview._replace(
            other_projects=() if any(map(self._in_project, projects)) else tuple(sorted(projects - {""})),
            tasks=tasks,
            requests=requests,
            secondmates=[mate for mate in mates if mate.id in passed | below],
            hidden=Tally(*(had - has for had, has in zip(before, after, strict=True))),
            hidden_tasks=len(overview.tasks) - len(tasks),
        )

    def _passes(self, task: Task, asks: bool, now: float) -> bool:
        signs = {task.need, task.need and "attention", task.endpoint.state}
        # Of the wakes, only a check's is news: a signal points to the log, and a stale one tells of silence.
        news = max([task.written or 0, *(wake.queued_at for wake in task.wakes if wake.kind == "check")])
        return (
            self.task in (None, task.id)
            and (not self.needs or asks or not signs.isdisjoint(self.needs))
            and self._in_project(task.project)
            and self._recent(news or now, now)
        )

    def _wants(self, request: Request) -> bool:
        return not self.needs or not {"captain", request.item.kind}.isdisjoint(self.needs)

    def _passes_without_task(self, request: Request, now: float) -> bool:
        named = self.task in (None, request.item.id)
        return named and self._in_project(request.project) and self._recent(request.since or 0, now)

    def _in_project(self, project: str) -> bool:
        names = {name.casefold() for name in (project, *re.split(r"[,\s]+", project))}
        return not self.projects or any(wanted.casefold() in names for wanted in self.projects)

    def _recent(self, when: float, now: float) -> bool:
        return self.since is None or now - when <= self.since
