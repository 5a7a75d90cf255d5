"""The wake queue and the drain's records of what it has shown. All only read, never written."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from fmstart.home import files
from fmstart.home.layout import Layout
from fmstart.model import Wake
from fmstart.model.lines import cap

_QUEUE_LIMIT = 16 * files.MIB
_MOST_WAKES = 10_000
_LONGEST_ROW = 64 * files.KIB
_EXAMPLES = 5


class Queue(NamedTuple):
    wakes: list[Wake]
    problems: list[str]


def parse_queue(text: str) -> Queue:
    """One row for each kind and key, heartbeats counting as one: the last row, in the first one's place."""
    wakes: dict[tuple[str, str], Wake] = {}
    problems = []
    junk = past_limit = 0
    for number, line in enumerate(files.iter_lines(text), 1):
        fields = cap(line, _LONGEST_ROW).split("\t", 4)
        if len(fields) == 5 and files.whole_number(fields[1]) is not None:
            wake = Wake(*fields)
            key = wake.kind, "" if wake.kind == "heartbeat" else wake.key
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
    content = files.read(layout.in_state(".wake-queue"), _QUEUE_LIMIT)
    if content.state == "unreadable":
        return Queue([], [f"state/.wake-queue: UNREADABLE ({content.cause})"])
    return parse_queue(content.text)


def recovery_pending(layout: Layout) -> bool:
    """True unless the marker is missing or plainly acknowledged."""
    marker = files.read(layout.in_state(".watcher-down"))
    return marker.state != "absent" and not marker.text.startswith("acked:")


def has_branch_outcomes(layout: Layout) -> bool:
    """Which of them were presented is the drain's own business, so any at all is a doubt."""
    path = layout.in_state("branch-outcomes.jsonl")
    return os.path.lexists(path) and files.read(path).state != "empty"


def _read_cursor_file(layout: Layout) -> files.Content:
    return files.read(layout.in_state(".status-presentation-cursor"), files.MIB)


def _cursor_rows(content: files.Content) -> Iterator[tuple[str, str, int | None]]:
    rows = ([*line.split("\t"), "", ""] for line in files.iter_lines(content.text) if line)
    return ((task, identity, files.whole_number(offset)) for task, identity, offset, *_ in rows)


def read_cursors(layout: Layout) -> dict[str, tuple[str, int]]:
    """For each task, the identity of its log and the offset shown. What cannot be read counts as unshown."""
    return {
        task: (identity, offset or 0) for task, identity, offset in _cursor_rows(_read_cursor_file(layout))
    }


def cursors_damaged(layout: Layout) -> bool:
    content = _read_cursor_file(layout)
    return content.state == "unreadable" or any(offset is None for _, _, offset in _cursor_rows(content))
