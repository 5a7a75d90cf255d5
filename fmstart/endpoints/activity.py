"""What a worker is doing, from its busy record, its backend's status and its pane."""

import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from fmstart.harnesses import HARNESSES, Harness, named
from fmstart.harnesses.record import Screens
from fmstart.home.layout import Layout
from fmstart.home.meta import read_busy
from fmstart.model import Activity
from fmstart_backends import Screen, Verdict

QUIET_AFTER = 30
"""Seconds without a status line or a busy event, after which a task's pane is read."""
_LINES_SHOWN = 15
_LINES_JUDGED = 60
_LONGEST_LINE = 1000
_MOST_BELOW_THE_INPUT = 12
"""Lines. With more below it, a cursor mark belongs to an earlier prompt."""
_RULE = "─" * 10
"""The horizontal line that an agent draws above its input line."""


class Recorded(NamedTuple):
    """What a task's files say of its worker."""

    activity: Activity
    is_quiet: bool


def recorded(layout: Layout, task: str, meta: Mapping[str, str]) -> Recorded:
    activity = read_busy(layout, task, _harness_of(meta).busy_source)
    news = max(activity.since or 0, _modified(layout, f"{task}.status")) or _modified(layout, f"{task}.meta")
    return Recorded(activity, activity.state == "error" or abs(time.time() - news) >= QUIET_AFTER)


def _modified(layout: Layout, name: str) -> float:
    with suppress(OSError):
        return os.stat(layout.in_state(name)).st_mtime
    return 0


def _harness_of(meta: Mapping[str, str]) -> Harness:
    """firstmate takes a wrapper such as `claude-work` for the harness."""
    name = meta.get("harness", "")
    return next((h for h in HARNESSES if h.signs.loosely and name.startswith(h.name)), None) or named(name)


def observe(
    meta: Mapping[str, str], record: Activity, verdict: Verdict, screen: Screen | None
) -> tuple[Activity, list[str]]:
    """The activity of a live task, and its pane's last lines."""
    text, changed, _ = screen or Screen("")
    # Claude Code sets some of its marks off with a no-break space.
    rows = (row.rstrip() for row in text.replace("\xa0", " ").split("\n"))
    lines = [row for row in rows if row and len(row) <= _LONGEST_LINE][-_LINES_JUDGED:]
    signs = _harness_of(meta).screens
    pane = (_dialogue(signs, lines) or _at_the_input(signs, lines)) if signs and lines else None
    if pane and pane.state != "working":
        pane = pane._replace(since=changed)
    backend = Activity(verdict.doing, None, "backend", verdict.doing) if verdict.doing else Activity()
    shown = [line for line in lines if line.strip("─╌ ")][-_LINES_SHOWN:]
    return _weigh(record, backend, pane or Activity()), shown


def _weigh(record: Activity, backend: Activity, pane: Activity) -> Activity:
    """A record is exact about a turn's start and end, but no hook fires at a prompt or on an interrupt."""
    if pane.state == "prompt":
        return pane
    if backend.state == "prompt" and pane.state == "unknown":
        return backend
    if record.state == pane.state == "error":
        return record._replace(detail=f"{record.detail}: {pane.detail}")
    was_interrupted = pane.state == "idle" and pane.detail
    overtaken = was_interrupted if record.state == "working" else pane.state == "working"
    if record.state != "unknown" and not overtaken:
        return record
    # The pane's `idle` is only the lack of other signs.
    if pane.state == "unknown" or (
        pane.state == "idle" and not was_interrupted and backend.state == "working"
    ):
        return backend
    return pane


def _last(pattern: str, lines: list[str]) -> int | None:
    """The index of the last line that starts with the pattern."""
    matches = re.compile(pattern).match
    return next((at for at in reversed(range(len(lines))) if matches(lines[at])), None)


def _dialogue(signs: Screens, lines: list[str]) -> Activity | None:
    """An open dialogue ends the screen and holds its last cursor. An old one has the input line below."""
    at = _last(signs.cursor, lines)
    if at is None or not (re.match(signs.choice, lines[at]) and re.match(signs.dialogue_end, lines[-1])):
        return None
    question = _last(signs.question, lines[:at])
    return Activity("prompt", None, "pane", lines[at if question is None else question].strip())


def _at_the_input(signs: Screens, lines: list[str]) -> Activity | None:
    """Only the transcript's last entry counts, and only the input line shows where that ends."""
    at = _last(signs.cursor, lines)
    if not at or len(lines) - at > _MOST_BELOW_THE_INPUT:
        return None
    above, below = lines[:at], lines[at + 1 :]
    # Earlier prompts in the transcript start with the same mark.
    if not (above[-1].startswith(_RULE) or _last(signs.footer, below) is not None):
        return None
    above = [line for line in above if not line.startswith(_RULE)]
    # A list of steps or of queued messages can stand below the progress line.
    unindented = [line for line in above if not line.startswith(" ")][-2:]
    if (progress := _last(signs.working, nearby := unindented + below)) is not None:
        return Activity("working", None, "pane", nearby[progress].strip())
    entry = "\n".join(above[_last(signs.entry, above) or 0 :])
    if stopped := re.search(signs.interrupted, entry):
        return Activity("idle", None, "pane", stopped[1])
    if stopped := re.search(signs.error, entry):
        return Activity("error", None, "pane", " ".join(stopped[1].split()))
    return Activity("idle", None, "pane")
