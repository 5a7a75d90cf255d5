"""Every status line that a drain would present now, or would move its cursor past. Nothing is marked."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from fmstart.home import files, status
from fmstart.home.decisions import ALL
from fmstart.home.snapshot import Snapshot
from fmstart.home.wakes import Cursor, Cursors, handled_by_branch
from fmstart.model import Unread
from fmstart.model.lines import verb_of

_ROUTINE = ("working", "paused", "resolved", "captain-held", "note")
_OUTCOME = r"(?i)PR ready|checks green|ready in branch|merged|^[a-z-]+( ?\[[^]]*\])*:(\s|$)"
"""The words of an outcome in free text, or any verb."""


class Unshown(NamedTuple):
    lines: list[Unread]
    omitted: dict[str, int]
    """How many earlier notes of each task are past the limits."""


def latest_notes(home: Snapshot) -> Unshown:
    return Unshown(
        [Unread(task, line) for task, fold in home.folds.items() for line in fold.unread],
        {task: fold.unread_count - len(fold.unread) for task, fold in home.folds.items()},
    )


def everything(home: Snapshot, outcomes: bool) -> Unshown:
    """The notes, all new lines of a task that a wake names, and with `outcomes` each unshown result."""
    keys = (wake.key.rpartition(".") for wake in home.queue.wakes if wake.kind == "signal")
    return all_notes(home, {task for task, _, ending in keys if ending in ("status", "turn-ended")}, outcomes)


def all_notes(home: Snapshot, signalled: Collection[str] = (), outcomes: bool = False) -> Unshown:
    found = Unshown([], {})
    room = ALL.characters
    for task, fold in home.folds.items():
        lines = _new_lines(home, task, room) if task in signalled and not fold.problem else None
        if lines is None:
            whole = fold if fold.unread_count == len(fold.unread) else home.fold(task, home.cursors, ALL)
            lines = list(whole.unread)
            while lines and sum(map(len, lines)) > room:
                lines = lines[(len(lines) + 1) // 2 :]
            found.omitted[task] = whole.unread_count - len(lines)
            lines += _outcome(home, task) if outcomes else []
        room -= sum(map(len, lines))
        found.lines.extend(Unread(task, line) for line in lines)
    return found


def has_outcome(home: Snapshot) -> bool:
    return any(_outcome(home, task) for task in home.folds)


def passed_since(home: Snapshot, earlier: Cursors) -> Iterator[Unread]:
    """The notes that the cursors have moved past. The drain prints none that starts `Note:` or has a BOM."""
    for task in home.logs:
        if home.cursors.get(task) != earlier.get(task):
            notes = list(home.fold(task, earlier, ALL).unread)
            still_unread = home.fold(task, home.cursors).unread_count
            yield from (Unread(task, line) for line in notes[: max(0, len(notes) - still_unread)])


def _new_lines(home: Snapshot, task: str, room: int) -> list[str] | None:
    """None if they take more than `room`, or cannot be read."""
    with suppress(OSError), files.open_regular(home.layout.in_state(f"{task}.status")) as file:
        found = os.fstat(file.fileno())
        start = file.seek(home.cursors.get(task, Cursor()).within(found).shown)
        if found.st_size - start <= min(room, files.MIB):
            lines = files.iter_lines(files.decode(file.read(found.st_size - start)))
            return [line.lstrip("\ufeff") for line in lines if line.strip()]
    return None


def _outcome(home: Snapshot, task: str) -> list[str]:
    """The log's last line, if it is news for the captain that no open decision carries."""
    path, fold = home.layout.in_state(f"{task}.status"), home.folds[task]
    with suppress(OSError):
        found = os.lstat(path)
        if not fold.problem and home.cursors.get(task, Cursor()).within(found).outcome_shown < found.st_size:
            listed = {decision.verb for decision in fold.open.values()}
            return [
                line
                for line in status.read_tail(path, 1).lines
                if verb_of(line) not in (*_ROUTINE, *listed)
                and (re.search(_OUTCOME, line) or "FM_CAPTAIN_RE" in home.env)
                and not handled_by_branch(home.layout, task, found)
            ]
    return []
