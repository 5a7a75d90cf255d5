"""The live view's rows, one for each task and each other id that waits, and which of them have changed."""

import time
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from rich.text import Text

from fmstart.model import Task, Waiting
from fmstart.model.fleet import NEEDS, WAITING_KINDS
from fmstart.status.records import Overview, Subject
from fmstart.status.views import pieces
from fmstart.status.views.screen import text
from fmstart.status.views.task import task_lines, waiting_lines

_MARKED_FOR = 300
"""Seconds for which a row that has changed stays marked."""


class WatchEntry(NamedTuple):
    name: str
    """Unique across homes."""
    home: Overview
    task: Task | None
    waiting: list[Waiting]

    @property
    def rank(self) -> tuple[int, int]:
        """What waits on the captain, then what needs attention, then the rest."""
        kinds = [WAITING_KINDS.index(item.kind) for item in self.waiting if item.whose == "captain"]
        return min(kinds, default=len(WAITING_KINDS)), (*NEEDS, None).index(self.task and self.task.need)

    @property
    def need(self) -> Text:
        if self.waiting and (item := self.waiting[0]).whose == "captain":
            return pieces.kind_of(item)
        if self.waiting and not (self.task and self.task.need):
            return text("first mate", "dim")
        return pieces.need_of(self.task) if self.task else Text()

    @property
    def state(self) -> Text:
        return pieces.state_of(self.task) if self.task else Text()

    @property
    def subject(self) -> Subject:
        return self.home.subject((self.task or self.waiting[0]).id)

    @property
    def news(self) -> Text:
        if self.waiting or not self.task:
            item = self.waiting[0]
            # There is no room for a whole link, and part of one is of no use.
            number = f"#{item.url.rpartition('/')[2]}"
            news = text(item.text.replace(item.url, number) if item.url else item.text)
            # The Need column shows what waits, which must not hide that the task cannot go on.
            if self.task and item.whose == "captain" and self.task.case not in ("", "blocked", "finished"):
                return Text("; ").join([pieces.need_of(self.task), news])
            return news
        why = text(self.task.attention.why if self.task.attention else "")
        wakes = [pieces.wake_line(wake, self.home) for wake in self.task.wakes]
        return Text("; ").join([why or pieces.last_status(self.task), *wakes])

    @property
    def link(self) -> str:
        links = [item.url for item in self.waiting if item.url]
        return links[0] if links else self.task.pull_request if self.task else ""

    @property
    def asks(self) -> set[tuple[str, ...]]:
        """What the row wants of the captain. The text is left out, so that a reworded question is not new."""
        return {(item.kind, item.key, item.url) for item in self.waiting if item.whose == "captain"}

    def differs_from(self, earlier: "WatchEntry") -> bool:
        """The passing of time is no change, and nor is the first read of a secondmate's home."""
        first_read = (
            self.task and self.home.secondmate(self.task.id) and not earlier.home.secondmate(self.task.id)
        )

        def facts(entry: WatchEntry) -> object:
            task = entry.task
            of_task = task and (task.endpoint.state, task.status, task.wakes)
            return of_task, task and not first_read and task.case, entry.waiting

        return facts(self) != facts(earlier)

    def matches(self, search: str) -> bool:
        shown = [self.name, self.need.plain, self.state.plain, *self.subject[:2], self.news.plain]
        more = [self.task.label, *self.task.status_tail] if self.task else []
        known = " ".join([*shown, *more, self.link, *(item.text for item in self.waiting)])
        return all(word in known.casefold() for word in search.casefold().split())

    def details(self, width: int) -> Iterator[Text]:
        if self.task:
            return task_lines(self.task, self.home, width, cropped=True)
        return waiting_lines(self.waiting, self.home, width)


def entries_of(overview: Overview) -> dict[str, WatchEntry]:
    entries = []
    for home in overview.homes():
        waiting: dict[str, list[Waiting]] = defaultdict(list)
        for item in home.waiting:
            waiting[item.id].append(item)
        entries += [
            WatchEntry(home.name(task.id), home, task, waiting.pop(task.id, [])) for task in home.tasks
        ]
        entries += [WatchEntry(home.name(name), home, None, own) for name, own in waiting.items()]
    return {entry.name: entry for entry in sorted(entries, key=lambda entry: entry.rank)}


class Changes:
    """Remembers each home's rows. A first read is no change, and a failed read forgets nothing."""

    def __init__(self) -> None:
        self._known: dict[str, dict[str, WatchEntry]] = {}
        self._changed_at: dict[str, float] = {}

    def note(self, overview: Overview, entries: dict[str, WatchEntry]) -> list[WatchEntry]:
        """Returns the rows that have started to wait on the captain."""
        asking = []
        for home in overview.homes():
            if home.counts is None:
                continue
            current = {name: entry for name, entry in entries.items() if entry.home is home}
            before = self._known.get(home.owner, current)
            for name, entry in current.items():
                earlier = before.get(name)
                if not earlier or entry.differs_from(earlier):
                    self._changed_at[name] = time.monotonic()
                if entry.asks - (earlier.asks if earlier else set()):
                    asking.append(entry)
            self._known[home.owner] = before | current if home.gaps else current
        return asking

    def is_recent(self, name: str) -> bool:
        return name in self._changed_at and time.monotonic() - self._changed_at[name] < _MARKED_FOR

    def clear(self) -> None:
        self._changed_at.clear()
