"""The end of `state/<id>.status`: its last lines, and the event that says where the work stands."""

import os
import re
from collections import deque
from collections.abc import Reversible
from typing import BinaryIO, NamedTuple

from fmstart.home import files
from fmstart.home.decisions import Rules
from fmstart.model import FileState
from fmstart.model.lines import LINE_CAP, Event, cap, note_of, verb_of

_TAIL_REACH = 4 * files.MIB
"""How far from its end a log is searched for lines. The limit keeps time and memory the same for any log."""
_EVENT_REACH, _MOST_SEARCHED = 256 * files.KIB, 2000
"""The bytes and the lines that are searched for the last event."""
_LONGEST_EVENT_LINE, _MOST_EVENT_LINES = 2000, 50
_UNSEEN = r"\x1b\[[\d;]{0,20}m|[\ufeff\0]"
"""Colour codes, and what Windows tools and crashes leave in a log."""
_NO_EVENT = Event("", [])


class Tail(NamedTuple):
    state: FileState
    lines: list[str]
    cause: str = ""
    """Why the log is unreadable, or why the tail is shorter than was asked."""
    modified: float | None = None
    event: Event = _NO_EVENT


def modified(path: str) -> float | None:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return None


def read_tail(path: str, count: int, rules: Rules = Rules()) -> Tail:  # noqa: B008
    """The last `count` lines that hold anything, each capped."""
    try:
        with files.open_regular(path) as file:
            stat = os.fstat(file.fileno())
            lines, event, whole = _read_end(file, stat.st_size, count, rules)
    except FileNotFoundError:
        return Tail("absent", [])
    except OSError as error:
        return Tail("unreadable", [], files.cause_of(error))
    cause = "" if whole else f"only the last {files.size_name(_TAIL_REACH)} of the log were searched"
    return Tail("present" if lines or cause else "empty", lines, cause, stat.st_mtime, event or _NO_EVENT)


def _read_end(file: BinaryIO, size: int, count: int, rules: Rules) -> tuple[list[str], Event | None, bool]:
    reach, event = 16 * files.KIB, None
    while True:
        start = file.seek(max(0, size - reach))
        if files.is_wide(data := file.read(size - start)):
            raise OSError(files.NOT_UTF_8)
        window = files.iter_lines(files.decode(data))
        # The first line of a window is only the end of one.
        fragment = next(window, "") if start else ""
        lines = deque(filter(str.strip, window), maxlen=max(count, _MOST_SEARCHED))
        event = event or last_event(lines, rules)
        tail = [cap(line) for line in list(lines)[-count:]]
        if not start or (len(tail) == count and (event or reach >= _EVENT_REACH)):
            return tail, event, True
        if reach >= _TAIL_REACH:
            ending = ["..." + fragment[3 - LINE_CAP :]] if fragment.strip() else []
            return [*ending, *tail], event, False
        reach *= 16


def last_event(lines: Reversible[str], rules: Rules = Rules()) -> Event | None:  # noqa: B008
    """A line with no known verb continues the event above it. Notes and answers do not move the work."""
    verbs = {verb: verb for verb in ("working", "needs-decision", "blocked", "done", "failed")}
    verbs[rules.paused] = "paused"
    below: deque[str] = deque(maxlen=_MOST_EVENT_LINES)
    resolved: set[str] = set()
    held = False
    for whole_line in reversed(lines):
        line = cap(re.sub(_UNSEEN, "", whole_line).strip(), _LONGEST_EVENT_LINE)
        verb = verb_of(line) if ":" in line else ""
        if verb in verbs:
            return Event(
                _after_remarks(verbs[verb], _key(line), resolved, held), [note_of(line), *below], line
            )
        if verb not in ("note", rules.resolve, rules.held):
            below.appendleft(line)
            continue
        below.clear()
        held |= verb == rules.held and not resolved
        resolved |= {_key(line)} if verb == rules.resolve else set()
    return None


def _after_remarks(verb: str, key: str, resolved: set[str], held: bool) -> str:
    """An answer ends a wait, and work that was handed to the captain waits as a paused task does."""
    if verb in ("done", "failed"):
        return verb
    # A question that an answer has left open is still among the open decisions.
    answered = key in resolved if verb == "paused" else bool(resolved)
    return "paused" if held else "working" if answered else verb


def _key(line: str) -> str:
    return tag[1] if (tag := re.search(r"\[key=([^]]*)\]", line)) else ""
