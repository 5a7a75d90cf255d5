"""What has changed while the captain was watching."""

import time

from fmstart.status.records import Overview
from fmstart.status.watch.entries import Entry

_MARKED_FOR = 300
"""Seconds."""


class Changes:
    """A home's first whole read is no change, and one that fails for a while has forgotten nothing."""

    def __init__(self) -> None:
        self._known: dict[str, dict[str, Entry]] = {}
        self._changed_at: dict[str, float] = {}

    def note(self, overview: Overview, entries: dict[str, Entry]) -> list[Entry]:
        """Returns those that have started to wait on the captain."""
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
