"""Acknowledging a standalone home's wakes and notes, in the files and formats of firstmate's own drain."""

import json
import os
import time
from binascii import crc32
from collections.abc import Iterator
from contextlib import contextmanager

from fmstart.drivers.request import Request
from fmstart.home import files, store, unread, wakes
from fmstart.home.layout import Layout
from fmstart.home.snapshot import Snapshot
from fmstart.home.store import Store
from fmstart.lock.mutex import Mutex
from fmstart.model import Finding, Wake
from fmstart.model.sections import ACKNOWLEDGEMENT
from fmstart.process.deadline import Deadline

_FOLDER = "shown"
_KEPT = 10
_PATIENCE = 10
_SHAPE: dict[str, type] = {"wakes": list, "cursors": dict, "generation": str}


def _checksum(wake: Wake) -> int:
    return crc32(wake.line.encode())


def offer(request: Request, private: Store, home: Snapshot, unshown: unread.Unshown) -> list[Finding]:
    """Record what the digest shows, and give the command that acknowledges just that."""
    cursors = {line.task: unshown.told[line.task] for line in unshown.lines}
    if not (shown := list(map(_checksum, home.queue.wakes))) and not cursors:
        return []
    generation = recovery.generation if (recovery := wakes.recovery(request.layout)) else ""
    # The same for the same digest, so that starts which show nothing new add no record.
    content = json.dumps([shown, unshown.lines, [cursor.shown for cursor in cursors.values()]]) + generation
    token = f"{crc32(content.encode()):08x}"
    try:
        older = [private.path(_FOLDER, name) for name in store.names_in(private.path(_FOLDER))]
        for path in sorted(older, key=store.age_of)[_KEPT:]:
            store.remove(path)
        private.save(
            f"{_FOLDER}/{token}.json", {"wakes": shown, "cursors": cursors, "generation": generation}
        )
    except OSError as error:
        text = f"These cannot be acknowledged, so the next start repeats them: {files.cause_of(error)}"
        return [Finding("hint", "warning", "", text)]
    text = f"{ACKNOWLEDGEMENT} after handling completes run {request.command('ack', token)}"
    return [Finding("acknowledgement", "info", "", text)]


def acknowledge(request: Request, token: str) -> tuple[int, int] | None:
    """How many wakes were removed and logs marked; None for an unknown token. Raises OSError."""
    layout = request.layout
    if not token.isalnum() or not (shown := Store.of(layout.state).load(f"{_FOLDER}/{token}.json", _SHAPE)):
        return None
    with _holding(layout, ".wake-queue.lock"):
        removed = _remove_wakes(layout, {number for number in shown["wakes"] if isinstance(number, int)})
        with _holding(layout, ".watcher-down.lock"):
            _end_recovery(layout, shown["generation"])
    with _holding(layout, ".status-presentation-lock"):
        home = Snapshot(layout, request.env, request.today)
        return removed, _move_cursors(home, wakes.cursors_from(shown["cursors"]))


@contextmanager
def _holding(layout: Layout, name: str) -> Iterator[None]:
    mutex, patience = Mutex(layout.in_state(name)), Deadline(_PATIENCE)
    while not mutex.try_acquire():
        if patience.passed:
            raise OSError(f"state/{name} stayed locked for {_PATIENCE}s; see `fmstart lock`")
        time.sleep(0.05)
    try:
        yield
    finally:
        mutex.release()


def _remove_wakes(layout: Layout, shown: set[int]) -> int:
    """A wake that was shown stands for the earlier rows of its kind and key. Every other byte stays."""
    path = layout.in_state(".wake-queue")
    if not shown or not os.path.lexists(path):
        return 0
    handled, kept = set(), []
    data = files.read_bytes(path, wakes.QUEUE_LIMIT)
    rows = data.split(b"\n") if b"\n" in data else data.split(b"\r")
    for row in reversed(rows):
        wake = wakes.parse_row(files.decode(row).removesuffix("\r"))
        if wake and (_checksum(wake) in shown or wakes.subject_of(wake) in handled):
            handled.add(wakes.subject_of(wake))
        else:
            kept.append(row)
    if handled:
        rest = b"\n".join(reversed(kept)).removesuffix(b"\n")
        store.write_atomic(path, rest and rest + b"\n", os.stat(path).st_mode & 0o777)
    return len(handled)


def _end_recovery(layout: Layout, generation: str) -> None:
    recovery = wakes.recovery(layout)
    if recovery and recovery.generation == generation and not wakes.read_queue(layout).wakes:
        marker = f"acked:{'handling' if recovery.begun else 'downtime'}:{generation}\n"
        store.write_atomic(layout.in_state(".watcher-down"), marker.encode())


def _move_cursors(home: Snapshot, told: wakes.Cursors) -> int:
    rows, moved = [], 0
    for log in unread.logs_of(home):
        if shown := log.place(home.cursors, told).shown:
            rows.append(f"{log.task}\t{log.stat.st_dev}:{log.stat.st_ino}\t{shown}\n")
            moved += shown > log.place(home.cursors).shown
    if moved:
        store.write_atomic(home.layout.in_state(".status-presentation-cursor"), os.fsencode("".join(rows)))
    return moved
