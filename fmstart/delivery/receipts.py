"""The record that each hook's digest leaves, so that `fmstart doctor` can tell what ran from what should."""

import os
import time
from binascii import crc32
from contextlib import suppress
from typing import Literal, NamedTuple

from fmstart.delivery.hook import settings_files
from fmstart.drivers.request import Request
from fmstart.home import files, store
from fmstart.home.layout import Layout
from fmstart.home.store import NewerFormatError, Store

Outcome = Literal["whole", "compact", "few-pages", "lost-pages", "over-cap", "truncated", "unread"]
_FOLDER = "hook-runs"
_KEPT = 3
"""Receipts for each harness."""


class Receipt(NamedTuple):
    outcome: Outcome
    client: int
    """The pid of the session; 0 if none was seen."""
    began: float
    ended: float
    settings: dict[str, int]
    """The fingerprint of each of the harness's settings files, by its path."""

    def doubles(self, other: "Receipt") -> bool:
        """A client starts the hooks of one event together, so two of them overlap."""
        overlap = self.began < other.ended and other.began < self.ended
        return overlap and self.client == other.client != 0

    def changed_settings(self) -> list[str]:
        return [path for path, then in self.settings.items() if _fingerprint(path) != then]


_SHAPE = {"outcome": str, "client": int, "began": float, "ended": float, "settings": dict}


def _fingerprint(path: str) -> int:
    """A checksum of the lines that bear on hooks. A client rewrites the others, as for a new model."""
    lines = files.read(path, files.MIB).text.lower().split("\n")
    relevant = (line.strip(" \t\r,") for line in lines if "hook" in line or "fm-session" in line)
    return crc32("\n".join(sorted(relevant)).encode(errors="replace"))


def _store(layout: Layout, locked: bool) -> Store:
    """A session without the lock may not write to the home."""
    if locked:
        return Store.of(layout.state)
    return Store(Store.temporary().path(f"home-{crc32(os.fsencode(os.path.realpath(layout.home))):08x}"))


def _names(place: Store, hook: str) -> list[str]:
    """That hook's receipts, the oldest first."""
    names = store.names_in(place.path(_FOLDER))
    return [f"{_FOLDER}/{name}" for name in names if name.startswith(f"{hook}.") and name.endswith(".json")]


def leave(request: Request, outcome: Outcome, began: float, locked: bool) -> None:
    """Raises OSError."""
    layout, caller = request.layout, request.caller
    if not (hook := caller.harness.hook):
        return
    settings = {path: _fingerprint(path) for path in settings_files(request)}
    receipt = Receipt(outcome, caller.pids[0] if caller.pids else 0, began, time.time(), settings)
    place = _store(layout, locked)
    place.save(f"{_FOLDER}/{hook.name}.{time.time_ns()}.json", receipt._asdict())
    for name in _names(place, hook.name)[:-_KEPT]:
        store.remove(place.path(name))


def of(layout: Layout, hook: str) -> list[Receipt]:
    """The latest first."""
    receipts = []
    for locked in (True, False):
        with suppress(OSError, NewerFormatError):
            place = _store(layout, locked)
            for fields in filter(None, (place.load(name, _SHAPE) for name in _names(place, hook))):
                receipts.append(Receipt(*(fields[key] for key in Receipt._fields)))
    return sorted(receipts, key=lambda receipt: -receipt.ended)
