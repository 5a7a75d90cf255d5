"""The rows of the live view: one for each task, and for each thing that waits without a task."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from rich.text import Text

from fmstart.model.waiting import WAITING_KINDS, pull_request
from fmstart.status import advice
from fmstart.status.records import NEEDS, Card, Overview, Request
from fmstart.status.views import pieces
from fmstart.status.views.screen import text
from fmstart.status.views.task import card_lines, request_lines


class Entry(NamedTuple):
    name: str
    """Unique across homes."""
    home: Overview
    card: Card | None
    requests: list[Request]

    @property
    def rank(self) -> tuple[int, int]:
        """What waits on the captain, then what needs attention, then the rest."""
        kinds = [WAITING_KINDS.index(request.item.kind) for request in self.requests]
        return min(kinds, default=len(WAITING_KINDS)), (*NEEDS, None).index(self.card and self.card.need)

    @property
    def need(self) -> Text:
        if self.requests:
            return pieces.kind_of(self.requests[0].item)
        return pieces.need_of(self.card) if self.card else Text()

    @property
    def state(self) -> Text:
        return pieces.state_of(self.card.task) if self.card else Text()

    @property
    def age(self) -> str:
        return pieces.age(self.card.task.status.modified if self.card else self.requests[0].since, self.home)

    @property
    def project(self) -> str:
        return (self.card or self.requests[0]).project

    @property
    def title(self) -> str:
        return (self.card or self.requests[0]).title

    @property
    def news(self) -> Text:
        if self.requests or not self.card:
            item = self.requests[0].item
            # There is no room for a whole link, and part of one is of no use.
            number = f"#{item.url.rpartition('/')[2]}"
            return text(item.text.replace(item.url, number) if item.url else item.text)
        why = text(advice.why(self.card, self.home) if self.card.need else "")
        wakes = [pieces.wake_line(wake, self.home) for wake in self.card.wakes]
        return Text("; ").join([why or pieces.last_status(self.card.task), *wakes])

    @property
    def link(self) -> str:
        links = [request.item.url for request in self.requests if request.item.url]
        return links[0] if links else pull_request(self.card.task) if self.card else ""

    @property
    def asks(self) -> set[tuple[str, ...]]:
        """What it wants of the captain. Said again in other words, it is still the same thing."""
        return {(self.name, item.kind, item.key, item.url) for item, *_ in self.requests}

    def differs_from(self, earlier: "Entry") -> bool:
        """The passing of time is no change, and nor is the first word from a secondmate's home."""
        first_word = self.card and self.card.secondmate and earlier.card and not earlier.card.secondmate

        def facts(entry: Entry) -> object:
            card = entry.card
            of_task = card and (card.task.endpoint.state, card.task.status, card.wakes)
            return of_task, card and not first_word and card.need, [item for item, *_ in entry.requests]

        return facts(self) != facts(earlier)

    def matches(self, search: str) -> bool:
        shown = [self.name, self.need.plain, self.state.plain, self.project, self.title, self.news.plain]
        more = [advice.label(self.card), *self.card.task.status_tail] if self.card else []
        known = " ".join([*shown, *more, self.link, *(request.item.text for request in self.requests)])
        return all(word in known.casefold() for word in search.casefold().split())

    def details(self, width: int) -> Iterator[Text]:
        if self.card:
            return card_lines(self.card, self.home, width)
        return request_lines(self.requests, self.home, width)


def entries_of(overview: Overview) -> dict[str, Entry]:
    found = []
    for home in overview.homes():
        requests: dict[str, list[Request]] = defaultdict(list)
        for request in home.requests:
            requests[request.item.id].append(request)
        found += [
            Entry(home.name(card.task.id), home, card, requests.pop(card.task.id, [])) for card in home.cards
        ]
        found += [Entry(home.name(name), home, None, own) for name, own in requests.items()]
    return {entry.name: entry for entry in sorted(found, key=lambda entry: entry.rank)}
