"""The status lines that a drain would present now, or would move its cursor past. No cursor is moved here.

A drain *shows* lines and moves its own cursor. What fmstart has given the reader has been *told*.
"""

import os
import re
from binascii import crc32
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from fmstart.home import files
from fmstart.home.decisions import ALL, FOLD_LIMIT, Rules
from fmstart.home.snapshot import Snapshot
from fmstart.home.wakes import Cursor, Cursors, handled_by_branch
from fmstart.model import Unread
from fmstart.model.lines import cap, verb_of

QUESTIONS = ("needs-decision", "blocked")
_VERBS = ("note", "done", "failed", *QUESTIONS)
_EVENT = r"(?i:PR ready|checks green|ready in branch|merged)|^[a-z-]+(?: ?\[[^]\n]*\])*:(?:\s|$)"
"""The words of an outcome in free text, or any verb."""
_LONGEST_LINE = 64 * files.KIB
_REACH = files.MIB
"""How much of a log is read line by line. Before that, its routine lines are skipped."""


class Unshown(NamedTuple):
    lines: list[Unread]
    omitted: dict[str, int]
    """How many earlier lines of each task are past the limits."""
    told: Cursors
    """How far each log has been told, once the reader has `lines`."""


class StatusLog:
    """A task's log, as long as it was when this was made. Raises OSError."""

    def __init__(self, home: Snapshot, task: str) -> None:
        self.task = task
        self._home = home
        self._path = home.layout.in_state(f"{task}.status")
        self._rules = rules = Rules.of(home.env)
        self._routine = ("working", "paused", rules.resolve, rules.held)
        self.stat = os.lstat(self._path)
        self.size = self.stat.st_size
        self.omitted = 0
        if not files.is_plain_file(self._path):
            raise OSError("not a regular file")

    def _read(self, start: int, end: int) -> bytes:
        with files.open_regular(self._path) as file:
            return file.read(end - file.seek(start)) if end > start else b""

    def cursor(self, shown: int, seen: int) -> Cursor:
        """fmstart's own cursor. It holds a checksum of the last text seen, since inodes get reused."""
        checksum = crc32(self._read(max(0, seen - files.KIB), seen))
        return Cursor(f"{self.stat.st_dev}:{self.stat.st_ino}:{checksum:x}", shown, seen)

    def place(self, drains: Cursors, told: Cursors | None = None) -> Cursor:
        """Where reading resumes: the further of the drain's cursor and fmstart's own."""
        theirs, ours = drains.get(self.task, Cursor()).within(self.stat), (told or {}).get(self.task)
        if not ours or ours != self.cursor(ours.shown, ours.outcome_shown):
            return theirs
        return Cursor(ours.log, max(theirs.shown, ours.shown), max(theirs.outcome_shown, ours.outcome_shown))

    def lines(self, start: int, end: int) -> list[str]:
        first = max(start, end - _REACH)
        far, unfinished = self._far_lines(start, first) if first > start else ([], b"")
        if files.is_wide(data := unfinished + self._read(first, end)):
            return []
        whole = filter(str.strip, [*far, *files.iter_lines(files.decode(data))])
        return [cap(line.lstrip("\ufeff"), _LONGEST_LINE) for line in whole]

    def _far_lines(self, start: int, end: int) -> tuple[list[str], bytes]:
        """The latest lines of a long stretch but for routine ones, and the bytes that the rest continues."""
        verbs, keys = ("|".join(map(re.escape, words)) for words in (self._routine, self._rules.reserved))
        routine = rf"^\ufeff?(?i:{verbs}) ?[:\[](?!.*key=(?:{keys})).*\n"
        further = rf"(?!\ufeff?[ \t]*+(?i:{'|'.join(_VERBS)})|.*?(?:{_EVENT})).*\n"
        # A start in the middle of an event is taken for the middle of a routine one.
        kept, count, carried = "", 0, b"working:" * (end - start > FOLD_LIMIT)
        for offset in range(max(start, end - FOLD_LIMIT), end, _REACH):
            data = carried + self._read(offset, min(end, offset + _REACH))
            whole, line_end, rest = data.rpartition(b"\n" if b"\n" in data else b"\r")
            text = files.decode(whole.replace(line_end, b"\n") + b"\n") if whole else ""
            pieces = re.split(rf"(?m){routine}(?>{routine}|{further})*+", text)
            carried = (b"working:" + line_end) * bool(text and not pieces[-1]) + rest[:_LONGEST_LINE]
            text = "" if files.is_wide(whole) else "".join(pieces)
            kept, count = (kept + text)[-ALL.characters :], count + text.count("\n")
        # At its limit, the text begins in the middle of a line.
        lines = kept.rsplit("\n", ALL.lines + 1)[len(kept) == ALL.characters : -1][-ALL.lines :]
        self.omitted = count - len(lines)
        return [line.removesuffix("\r") for line in lines], carried

    def is_note(self, line: str) -> bool:
        """A line that every drain presents: a note, or the answer to a reply that was pending."""
        verb, rules = verb_of(line), self._rules
        answers = verb in (rules.resolve, rules.held) and any(f"[key={key}" in line for key in rules.reserved)
        return verb == "note" or answers

    def without_routine(self, lines: list[str], also_without: Collection[str] = ()) -> list[str]:
        """Drop the lines with routine verbs. A line with no verb goes with the event above it."""
        kept, wanted = [], True
        for line in lines:
            if (verb := verb_of(line)) in (*self._routine, *also_without):
                wanted = self.is_note(line)
            elif not wanted:
                wanted = verb in _VERBS or bool(re.search(_EVENT, line))
            if wanted:
                kept.append(line)
        return kept

    def outcome(self, start: int, end: int) -> list[str]:
        """The last line of a stretch, if later drains present it as the task's result."""
        return [
            line
            for line in self.lines(max(start, end - _LONGEST_LINE), end)[-1:]
            if verb_of(line) not in (*self._routine, "note")
            and (re.search(_EVENT, line, re.IGNORECASE) or "FM_CAPTAIN_RE" in self._home.env)
        ]

    def new_outcome(self, place: Cursor) -> list[str]:
        """The result, unless it has been shown or an open decision carries it."""
        if place.outcome_shown >= self.size or handled_by_branch(self._home.layout, self.task, self.stat):
            return []
        listed = {decision.verb for decision in self._home.folds[self.task].open.values()}
        return [line for line in self.outcome(0, self.size) if verb_of(line) not in listed]

    def untold(self, place: Cursor, end: int, outcomes: bool, questions: bool) -> list[str]:
        """The lines up to `end` that are not routine, and that the reader has not had.

        Questions before `place.outcome_shown` have been listed already, and with `outcomes` the result too.
        """
        seen = min(max(place.shown, place.outcome_shown), end)
        old = self.without_routine(self.lines(place.shown, seen), QUESTIONS)
        if outcomes and old and old[-1:] == self.outcome(place.shown, seen):
            old.pop()
        new = self.lines(max(seen, place.shown), end)
        return old + self.without_routine(new, () if questions else QUESTIONS)

    def oldest_untold(self, place: Cursor, room: int) -> tuple[list[str], int]:
        """The first untold lines, as many as the limits allow, and the offset at which they end."""
        span = _REACH
        while True:
            data = self._read(place.shown, min(self.size, place.shown + span))
            # Only a line that is longer than the reach is cut.
            length = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1 or (len(data) if span == _REACH else 0)
            lines = self.untold(place, place.shown + length, False, questions=False)
            if _within_limits(lines, length, room):
                return lines, place.shown + length
            span //= 2


def _within_limits(lines: list[str], bytes_passed: int, room: int) -> bool:
    return bytes_passed <= _REACH and len(lines) <= ALL.lines and sum(map(len, lines)) <= room


def logs_of(home: Snapshot) -> Iterator[StatusLog]:
    for task in home.logs:
        with suppress(OSError):
            yield StatusLog(home, task)


def latest_notes(home: Snapshot) -> Unshown:
    return Unshown(
        [Unread(task, line) for task, fold in home.folds.items() for line in fold.unread],
        {task: fold.unread_count - len(fold.unread) for task, fold in home.folds.items()},
        {},
    )


def everything(home: Snapshot, drains: Cursors, told: Cursors, outcomes: bool) -> Unshown:
    """As `all_notes`, with all new lines of a task that a wake names, and with `outcomes` each new result.

    `drains` are the cursors from before any drain whose findings have yet to be told.
    """
    return _gather(home, drains, told, signalled_tasks(home), outcomes)


def signalled_tasks(home: Snapshot) -> set[str]:
    """The tasks that a queued wake names. A drain shows all their new lines."""
    keys = (wake.key.rpartition(".") for wake in home.queue.wakes if wake.kind == "signal")
    return {task for task, _, ending in keys if ending in ("status", "turn-ended")}


def all_notes(home: Snapshot, told: Cursors, gapless: bool = False) -> Unshown:
    """The unread notes, and the other lines that a drain passes with them, but for routine ones.

    With `gapless`, the new cursors pass no line that was left out, so a long log takes several starts.
    """
    return _gather(home, home.cursors, told, (), False, gapless)


def _gather(
    home: Snapshot,
    drains: Cursors,
    told: Cursors,
    signalled: Collection[str],
    outcomes: bool,
    gapless: bool = False,
) -> Unshown:
    unshown, room = Unshown([], {}, {}), ALL.characters
    for log in logs_of(home):
        task, fold = log.task, home.folds[log.task]
        with suppress(OSError):
            place = log.place(drains, told)
            lines, shown = [], log.size
            if task in signalled and log.size - place.shown <= min(room, _REACH):
                lines = log.lines(place.shown, log.size)
            elif task in signalled or fold.unread_count or log.place(home.cursors).shown > place.shown:
                lines = log.untold(place, log.size, outcomes, questions=False)
            else:
                shown = place.shown
            if gapless and not _within_limits(lines, shown - place.shown, room):
                oldest, shown = log.oldest_untold(place, room)
                unshown.lines.extend(Unread(task, line) for line in oldest)
                room, log.omitted = room - sum(map(len, oldest)), 0
                lines = log.untold(Cursor(shown=shown), log.size, outcomes, questions=False)
                if _within_limits(lines, log.size - shown, room):
                    shown = log.size
            if outcomes and not fold.problem:
                lines += [cap(line) for line in log.new_outcome(place) if line not in lines]
            count = len(lines)
            while sum(map(len, lines)) > room:
                lines = lines[(len(lines) + 1) // 2 :]
            room -= sum(map(len, lines := lines[-ALL.lines :]))
            unshown.lines.extend(Unread(task, line) for line in lines)
            unshown.omitted[task] = log.omitted + count - len(lines)
            unshown.told[task] = log.cursor(shown, log.size)
    return unshown


def passed_since(home: Snapshot, drains: Cursors, told: Cursors) -> Iterator[Unread]:
    """The untold lines that the home's cursors have moved past, but for questions and routine ones."""
    for log in logs_of(home):
        with suppress(OSError):
            lines = log.untold(log.place(drains, told), log.place(home.cursors).shown, False, questions=False)
            yield from (Unread(log.task, line) for line in lines)


def has_outcome(home: Snapshot) -> bool:
    with suppress(OSError):
        return any(log.new_outcome(log.place(home.cursors)) for log in logs_of(home))
    return True
