"""The wake queue, and the drain's records of what it has shown. Nothing here writes.

A wake is a queued event that needs the agent. The drain is the step that presents wakes and new status lines.
"""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from fmstart.home import files
from fmstart.home.layout import Layout
from fmstart.model import Wake
from fmstart.model.lines import cap

QUEUE_LIMIT = 16 * files.MIB
_MOST_WAKES = 10_000
_LONGEST_ROW = 64 * files.KIB
_EXAMPLES = 5


class Queue(NamedTuple):
    wakes: list[Wake]
    problems: list[str]


class Recovery(NamedTuple):
    """A lapse of supervision that the agent has yet to acknowledge."""

    generation: str
    begun: bool
    """A drain has presented the lapse, so the agent can acknowledge it."""


class Cursor(NamedTuple):
    """How much of a status log the drain has presented."""

    log: str = ""
    """The device and inode of the file that the drain read."""
    shown: int = 0
    outcome_shown: int = 0

    def within(self, stat: os.stat_result) -> "Cursor":
        """Nothing of a file that has been replaced or cut short counts as shown."""
        same_file = f":{stat.st_dev}:{stat.st_ino}:" in f":{self.log}:"
        return self if same_file and self.shown <= stat.st_size else Cursor()


Cursors = dict[str, Cursor]


def cursors_from(stored: object) -> Cursors:
    """The well-formed cursors in a JSON object."""
    cursors = {}
    for task, row in stored.items() if isinstance(stored, dict) else ():
        match row:
            case [str(log), int(shown), int(outcome_shown)] if min(shown, outcome_shown) >= 0:
                cursors[task] = Cursor(log, shown, outcome_shown)
    return cursors


def parse_row(line: str) -> Wake | None:
    fields = cap(line, _LONGEST_ROW).split("\t", 4)
    return Wake(*fields) if len(fields) == 5 and files.whole_number(fields[1]) is not None else None


def subject_of(wake: Wake) -> tuple[str, str]:
    """A later row with the same subject replaces this one. All heartbeats have one subject."""
    return wake.kind, "" if wake.kind == "heartbeat" else wake.key


def parse_queue(text: str) -> Queue:
    """One row for each subject: the last row, in the first one's place."""
    wakes: dict[tuple[str, str], Wake] = {}
    problems = []
    junk = past_limit = 0
    for number, line in enumerate(files.iter_lines(text), 1):
        if wake := parse_row(line):
            key = subject_of(wake)
            if len(wakes) < _MOST_WAKES or key in wakes:
                wakes[key] = wake
            else:
                past_limit += 1
        elif line.strip() and (junk := junk + 1) <= _EXAMPLES:
            problems.append(f"state/.wake-queue line {number} is not a wake row: {cap(line)}")
    if junk > _EXAMPLES:
        problems.append(f"state/.wake-queue: {junk - _EXAMPLES} more line(s) are not wake rows")
    if past_limit:
        problems.append(f"state/.wake-queue: {past_limit} more row(s) not read: the limit is {_MOST_WAKES}")
    return Queue(list(wakes.values()), problems)


def read_queue(layout: Layout) -> Queue:
    content = files.read(layout.in_state(".wake-queue"), QUEUE_LIMIT)
    if content.state == "unreadable":
        return Queue([], [f"state/.wake-queue: UNREADABLE ({content.cause})"])
    return parse_queue(content.text)


def recovery_pending(layout: Layout) -> bool:
    """True unless the marker is missing or plainly acknowledged."""
    marker = files.read(layout.in_state(".watcher-down"))
    return marker.state != "absent" and not marker.text.startswith("acked:")


def recovery(layout: Layout) -> Recovery | None:
    marker = files.read(layout.in_state(".watcher-down")).text.strip()
    match = re.fullmatch(r"(?:pending|announced):(downtime|handling):([A-Za-z0-9._-]+)", marker)
    return Recovery(match[2], match[1] == "handling") if match else None


def has_branch_outcomes(layout: Layout) -> bool:
    """Whether a supervising branch has recorded any outcome. Only the drain knows which were shown."""
    path = layout.in_state("branch-outcomes.jsonl")
    return os.path.lexists(path) and files.read(path).state != "empty"


def handled_by_branch(layout: Layout, task: str, log: os.stat_result) -> bool:
    """Whether the supervising branch has an outcome for all of this log. The drain then shows none."""
    index = files.first_line(layout.in_state(f".{task}.branch-outcome-index"))
    version, _, end, identity, *_ = [*index.split("\t"), "", "", ""]
    covered = Cursor(identity, files.whole_number(end) or 0).within(log)
    return version == "fm-branch-outcome-index-v1" and covered.shown == log.st_size


def _read_cursor_file(layout: Layout) -> files.Content:
    return files.read(layout.in_state(".status-presentation-cursor"), files.MIB)


def _cursor_rows(content: files.Content) -> Iterator[tuple[str, str, int | None, int | None]]:
    for line in filter(None, files.iter_lines(content.text)):
        task, log, shown, outcome_shown, *_ = [*line.split("\t"), "", "", ""]
        # Only later drains write a fourth column.
        yield task, log, files.whole_number(shown), files.whole_number(outcome_shown or shown)


def read_cursors(layout: Layout) -> Cursors:
    """By task. What cannot be read counts as unshown."""
    rows = _cursor_rows(_read_cursor_file(layout))
    return {task: Cursor(log, shown or 0, outcome or 0) for task, log, shown, outcome in rows}


def cursors_damaged(layout: Layout) -> bool:
    content = _read_cursor_file(layout)
    return content.state == "unreadable" or any(row[2] is None for row in _cursor_rows(content))
