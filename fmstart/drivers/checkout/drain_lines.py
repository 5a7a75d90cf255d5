"""What a checkout's drain prints: where its wakes end, and which of its lines a digest did not have."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from fmstart.model.lines import TRUNCATED
from fmstart.model.sections import ACKNOWLEDGEMENT, DECISION_LINE

_SKIPPED = "WAKE DRAIN SKIPPED"
_AFTER_THE_WAKES = (ACKNOWLEDGEMENT, _SKIPPED, "WAKE ROWS HELD")
_DECISIONS = "OPEN DECISIONS ("
_HEADING = r"[A-Z][A-Z_, -]+ \(.*:$"
_ROW = r"\d+\t\d+\t"
_ANNOTATION = r"wake annotation: [^:]*: (\S+)\.status: (.*)"
_NO_NEWS = (
    r"(UNREAD STATUS|OPEN DECISIONS|STATUS OUTCOME BACKSTOP)( \(.*:$|: \d+ more omitted|: close one by)"
    r"|WARNING: (watcher still down|queued wakes pending)"
)
"""Headings, hints and counts of what fmstart lists in full, and reminders that the guard gives every time."""


def wakes_in(lines: list[str]) -> list[str] | None:
    """The lines up to the last one about the wakes. None until that has come."""
    last = next((at for at, line in enumerate(lines) if line.startswith(_AFTER_THE_WAKES)), None)
    return None if last is None else lines[: last + 1]


def rows_in(lines: list[str]) -> set[str]:
    return {line for line in lines if re.match(_ROW, line)}


def was_skipped(lines: list[str]) -> bool:
    """The drain also exits 0 when it could not present anything."""
    return any(line.startswith(_SKIPPED) for line in lines)


def acknowledgement(generation: str) -> str:
    """The line that the drain prints last when the queue is empty and a recovery is pending."""
    command = f"bin/fm-wake-drain.sh --ack-through 0 --recovery-generation {generation}"
    return f"{ACKNOWLEDGEMENT} after handling completes run {command}"


def news_in(output: list[str], shown: Iterable[str], queue_known: bool) -> list[str]:
    """The lines that say more than `shown` does, under their headings. A line in no known form counts.

    `queue_known`: the agent has been told that wakes are queued. If not, it must hear of the drain's:
    the drain marks the queue as being handled, and a watcher announces no such queue.
    """
    known = Counter(map(_plain, shown))
    decisions = {line.partition(":")[0] for line in known if re.match(DECISION_LINE, line)}
    # A row stays queued until it is acknowledged. A drain that asks for no acknowledgement has consumed it.
    rows_stay = any(line.startswith(ACKNOWLEDGEMENT) for line in output)
    met: Counter[tuple[str, str]] = Counter()
    news: list[str] = []
    heading = banner = ""
    for before, line in pairwise(["", *filter(str.strip, output)]):
        heading = line if re.match(_HEADING, line) else heading
        # A banner's text holds ages, so it is known by its title.
        banner = (banner or (line if line.strip("●━ ") else "")) if line.startswith("●") else ""
        if line.startswith("●"):
            is_new = bool(banner) and _plain(banner) not in known
        elif re.match(_NO_NEWS, line) or line.startswith(ACKNOWLEDGEMENT):
            is_new = False
        elif before.startswith("WARNING:") and re.match(_NO_NEWS, before) and _plain(line) in known:
            # A fork's guard adds the same remark to each reminder.
            is_new = False
        elif re.match(_ROW, line):
            is_new = not (rows_stay and queue_known) and _plain(line) not in known
        elif heading.startswith(_DECISIONS) and line.partition(":")[0] in decisions:
            is_new = False
        else:
            # Counted, so that a second note with the same words is news. Each heading may give it again.
            text = _whole(_plain(line), known)
            met[heading, text] += 1
            is_new = met[heading, text] > known[text]
        if is_new:
            stands_alone = line == heading or re.match(r"●|[A-Z][A-Z_ ]+:", line) or heading in ("", *news)
            news += [line] if stands_alone else [heading, line]
    return news


class PrintedLines:
    """The status lines in a drain's output, however it framed or cut them."""

    def __init__(self, output: list[str]) -> None:
        self._whole = set(map(_plain, output))
        self._cut = tuple(_start_of(text) for text in self._whole if text.endswith(TRUNCATED))
        self._tasks = {text.partition(" ")[0] for text in self._whole}

    def mention(self, task: str) -> bool:
        return task.partition(" ")[0] in self._tasks

    def have(self, task: str, line: str) -> bool:
        return (text := _plain(f"{task} {line}")) in self._whole or text.startswith(self._cut)


def without_annotations(output: list[str], status_lines: list[str]) -> list[str]:
    """Less the annotations that repeat one of these lines."""
    known = set(map(_plain, status_lines))
    return [line for line in output if not (re.match(_ANNOTATION, line) and _plain(line) in known)]


def _plain(line: str) -> str:
    """A status line as `<task> <line>`, however the drain framed and spaced it."""
    if annotation := re.match(_ANNOTATION, line):
        line = " ".join(annotation.groups())
    # Bash drops a NUL.
    return " ".join(line.replace("\ufeff", "").replace("\0", "").split())


def _start_of(cut: str) -> str:
    # The cut can fall inside a character.
    return cut.removesuffix(TRUNCATED).rstrip("\ufffd")


def _whole(text: str, known: Iterable[str]) -> str:
    if not text.endswith(TRUNCATED):
        return text
    return next((line for line in known if line.startswith(_start_of(text))), text)
