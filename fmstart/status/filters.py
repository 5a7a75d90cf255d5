"""Showing only part of a fleet."""

import re
from typing import NamedTuple

from fmstart.model.waiting import WAITING_KINDS
from fmstart.status.attention import last_news
from fmstart.status.records import NEEDS, Card, Overview, Request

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
    """An id, or `<secondmate>/<id>` for one of a crew."""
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
        cards, passed, inner = [], set(), (self.task or "").partition("/")[2]
        for card in overview.cards:
            # Naming a secondmate asks for the whole of its home.
            named, below = self.own_task in (None, card.task.id), False
            if named and (secondmate := card.secondmate):
                home = secondmate.overview and self._replace(task=inner or None).apply(secondmate.overview)
                card = card._replace(secondmate=secondmate._replace(overview=home))
                below = not home or bool(home.cards or home.requests or home.gaps)
            if passes := named and not inner and self._passes(card, overview.now):
                passed.add(card.task.id)
            if passes or below:
                cards.append(card)
        tasks = {card.task.id for card in overview.cards}
        requests = [
            request
            for request in overview.requests
            if self._wants(request)
            and (
                request.item.id in passed
                if request.item.id in tasks
                else self._passes_without_task(request, overview.now)
            )
        ]
        projects = {each.project for each in overview.cards} | {each.project for each in overview.requests}
        return overview._replace(
            other_projects=() if any(map(self._in_project, projects)) else tuple(sorted(projects - {""})),
            cards=cards,
            requests=requests,
            hidden_tasks=len(overview.cards) - len(cards),
            hidden_needs=sum(bool(card.need) for card in overview.cards) - sum(bool(c.need) for c in cards),
            hidden_requests=len(overview.requests) - len(requests),
        )

    def _passes(self, card: Card, now: float) -> bool:
        signs: set[str | None] = {card.need, card.need and "attention", card.task.endpoint.state}
        signs |= {word for item in card.waiting for word in ("captain", item.kind)}
        return (
            (not self.needs or not signs.isdisjoint(self.needs))
            and self._in_project(card.project)
            and self._recent(last_news(card) or now, now)
        )

    def _wants(self, request: Request) -> bool:
        return not self.needs or not {"captain", request.item.kind}.isdisjoint(self.needs)

    def _passes_without_task(self, request: Request, now: float) -> bool:
        return (
            self.task is None and self._in_project(request.project) and self._recent(request.since or 0, now)
        )

    def _in_project(self, project: str) -> bool:
        names = {name.casefold() for name in (project, *re.split(r"[,\s]+", project))}
        return not self.projects or any(wanted.casefold() in names for wanted in self.projects)

    def _recent(self, when: float, now: float) -> bool:
        return self.since is None or now - when <= self.since
