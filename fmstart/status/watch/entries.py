"""The rows of the live view: one for each task, and for each thing that waits without a task."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from rich.text import Text

from fmstart.model import Task
from fmstart.model.fleet import NEEDS, WAITING_KINDS
from fmstart.status.records import Overview, Request
from fmstart.status.views import pieces
from fmstart.status.views.screen import text
from fmstart.status.views.task import request_lines, task_lines


class Entry(NamedTuple):
    name: str
    """Unique across homes."""
    home: Overview
    task: Task | None
    requests: list[Request]

    @property
    def rank(self) -> tuple[int, int]:
        """What waits on the captain, then what needs attention, then the rest."""
        kinds = [
            WAITING_KINDS.index(request.item.kind)
            for request in self.requests
            if request.item.whose == "captain"
        ]
        return min(kinds, default=len(WAITING_KINDS)), (*NEEDS, None).index(self.task and self.task.need)

    @property
    def need(self) -> Text:
        if self.requests and (item := self.requests[0].item).whose == "captain":
            return pieces.kind_of(item)
        if self.requests and not (self.task and self.task.need):
            return text("first mate", "dim")
        return pieces.need_of(self.task) if self.task else Text()

    @property
    def state(self) -> Text:
        return pieces.state_of(self.task) if self.task else Text()

    @property
    def age(self) -> str:
        return pieces.age(self.task.status.modified if self.task else self.requests[0].since, self.home)

    @property
    def project(self) -> str:
        return (self.task or self.requests[0]).project

    @property
    def title(self) -> str:
        return (self.task or self.requests[0]).title

    @property
    def news(self) -> Text:
        if self.requests or not self.task:
            item = self.requests[0].item
            # There is no room for a whole link, and part of one is of no use.
            number = f"#{item.url.rpartition('/')[2]}"
            return text(item.text.replace(item.url, number) if item.url else item.text)
        why = text(self.task.attention.why if self.task.attention else "")
        wakes = [pieces.wake_line(wake, self.home) for wake in self.task.wakes]
        return Text("; ").join([why or pieces.last_status(self.task), *wakes])

    @property
    def link(self) -> str:
        links = [request.item.url for request in self.requests if request.item.url]
        return links[0] if links else self.task.pull_request if self.task else ""

    @property
    def asks(self) -> set[tuple[str, ...]]:
        """What it wants of the captain. Said again in other words, it is still the same thing."""
        return {
            (self.name, item.kind, item.key, item.url)
            for item, *_ in self.requests
            if item.whose == "captain"
        }

    def differs_from(self, earlier: "Entry") -> bool:
        """The passing of time is no change, and nor is the first word from a secondmate's home."""
        first_word = (
            self.task and self.home.secondmate(self.task.id) and not earlier.home.secondmate(self.task.id)
        )

        def facts(entry: Entry) -> object:
            task = entry.task
            of_task = task and (task.endpoint.state, task.status, task.wakes)
            return of_task, task and not first_word and task.case, [item for item, *_ in entry.requests]

        return facts(self) != facts(earlier)

    def matches(self, search: str) -> bool:
        shown = [self.name, self.need.plain, self.state.plain, self.project, self.title, self.news.plain]
        more = [self.task.label, *self.task.status_tail] if self.task else []
        known = " ".join([*shown, *more, self.link, *(request.item.text for request in self.requests)])
        return all(word in known.casefold() for word in search.casefold().split())

    def details(self, width: int) -> Iterator[Text]:
        if self.task:
            return task_lines(self.task, self.home, width)
        return request_lines(self.requests, self.home, width)


def entries_of(overview: Overview) -> dict[str, Entry]:
    entries = []
    for home in overview.homes():
        requests: dict[str, list[Request]] = defaultdict(list)
        for request in home.requests:
            requests[request.item.id].append(request)
        entries += [Entry(home.name(task.id), home, task, requests.pop(task.id, [])) for task in home.tasks]
        entries += [Entry(home.name(name), home, None, own) for name, own in requests.items()]
    return {entry.name: entry for entry in sorted(entries, key=lambda entry: entry.rank)}
