"""What the agent has been told of the drains' findings. Starts and drains share it, so each is told once."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise

from fmstart.drivers.checkout.replies import WAKE_ROW
from fmstart.home import store, unread
from fmstart.home.snapshot import Snapshot
from fmstart.home.store import NewerFormatError, Store
from fmstart.home.wakes import Cursors, cursors_from
from fmstart.model import Unread
from fmstart.model.lines import TRUNCATED, verb_of
from fmstart.model.sections import ACKNOWLEDGEMENT, DECISION_LINE
from fmstart.pending import spool
from fmstart.pending.work import Work

_NAME = "told"
_DECISIONS = "OPEN DECISIONS ("
_HEADING = r"[A-Z][A-Z_, -]+ \(.*:$"
_ANNOTATION = r"wake annotation: [^:]*: (\S+)\.status: (.*)"
_NO_NEWS = (
    r"(UNREAD STATUS|OPEN DECISIONS|STATUS OUTCOME BACKSTOP)( \(.*:$|: \d+ more omitted|: close one by)"
    r"|WARNING: (watcher still down|queued wakes pending)"
)
"""Headings, hints and counts of what fmstart lists in full, and reminders that the guard gives every time."""


class Told:
    def __init__(self, cursors: Cursors, printed: list[str]) -> None:
        self.cursors = cursors
        """How far each status log has been told. A drain's own cursor catches up only as the drain ends."""
        self.printed = printed
        """The checkout's other lines that were told since the oldest drain that still runs began."""

    def add_decisions(self, home: Snapshot, task: str) -> None:
        self.printed += (f"{decision.name}:" for decision in home.folds[task].open.values())

    def news(
        self, home: Snapshot, before: Cursors, output: list[str], by_others: list[str], queue_known: bool
    ) -> list[str]:
        """What a drain printed or passed since the cursors `before` and is untold. Marks it as told.

        `by_others` is what our other drain has printed.
        """
        printed = PrintedLines([*output, *by_others])
        lines: list[str] = []
        in_logs: list[str] = []
        annotated: list[str] = []
        for log in unread.logs_of(home):
            with suppress(OSError):
                lines += (
                    Unread(log.task, line).text for line in self._late_lines(home, log, before, printed)
                )
                whole = log.lines(log.place(before).shown, log.size) if printed.mention(log.task) else []
                in_logs += (Unread(log.task, line).text for line in log.without_routine(whole))
                annotated += (Unread(log.task, line).text for line in whole)
        # The logs' lines have been dealt with by their places, so the drain's copies of them are no news.
        rest = _without_annotations(output, annotated)
        others = _news_in(rest, [*self.printed, *in_logs], queue_known)
        self.printed += others
        return lines + others

    def _late_lines(
        self, home: Snapshot, log: unread.StatusLog, before: Cursors, printed: "PrintedLines"
    ) -> list[str]:
        """The lines of one log that a drain has printed or passed, and the agent has not been told."""
        place, passed = log.place(before, self.cursors), log.place(home.cursors).shown
        outcomes = not home.layout.is_older
        # A drain prints a result without passing it, and so does one that is killed.
        beyond = place._replace(shown=max(place.shown, passed))
        ahead = log.untold(beyond, log.size, outcomes, questions=True) if printed.mention(log.task) else []
        end = log.size if any(printed.have(log.task, line) for line in ahead) else passed
        if end <= place.shown:
            return []
        lines = log.untold(place, end, outcomes, questions=True)
        stretch = log.lines(log.place(before).shown, end)
        if not any(printed.have(log.task, line) for line in stretch):
            # The agent's own drain has passed these: for a wake, and printed them all, or else for a note.
            for_wake = not any(map(log.is_note, stretch)) or log.task in unread.signalled_tasks(home)
            lines = [line for line in lines if not (for_wake or line.startswith("note:"))]
        if any(verb_of(line) in unread.QUESTIONS for line in lines):
            self.add_decisions(home, log.task)
        self.cursors[log.task] = log.cursor(end, max(end, place.outcome_shown))
        return lines


def untold_notes(home: Snapshot, private: Store) -> unread.Unshown:
    """A line can have been told and still be unread, while its drain waits or after that has failed."""
    fields = None
    with suppress(NewerFormatError):
        fields = private.load(f"{_NAME}.json", {"cursors": dict})
    return unread.all_notes(home, cursors_from((fields or {}).get("cursors")))


@contextmanager
def editing(private: Store, patience: float) -> Iterator[Told]:
    """For one process at a time. Changes are saved unless the block raises. Raises OSError."""
    path = private.path(_NAME + store.TEXT_SUFFIX)
    with Work(private, _NAME) as turn:
        if not turn.take(patience):
            raise OSError(f"another process holds {private.path(_NAME)}.lock")
        try:
            fields = private.load(f"{_NAME}.json", {"cursors": dict}, repair=True) or {}
        except NewerFormatError as error:
            raise OSError(str(error)) from None
        told = Told(cursors_from(fields.get("cursors")), [])
        with suppress(FileNotFoundError):
            told.printed = spool.read_lines(path)
        yield told
        spool.write_lines(path, told.printed)
        turn.save({"cursors": told.cursors})


def _news_in(output: list[str], shown: Iterable[str], queue_known: bool) -> list[str]:
    """The lines that say more than `shown` does, under their headings. A line in no known form counts.

    `queue_known`: the agent has been told that wakes are queued. If not, it must hear of the drain's:
    the drain marks the queue as being handled, and a watcher announces no such queue.
    """
    known = Counter(map(_plain, shown))
    decisions = {line.partition(":")[0] for line in known if re.match(DECISION_LINE, line)}
    # A row stays queued until it is acknowledged. A drain that asks for no acknowledgement has consumed it.
    rows_stay = any(line.startswith(ACKNOWLEDGEMENT) for line in output)
    seen: Counter[tuple[str, str]] = Counter()
    news: list[str] = []
    heading = banner = ""
    for above, line in pairwise(["", *filter(str.strip, output)]):
        heading = line if re.match(_HEADING, line) else heading
        # A banner's text holds ages, so it is known by its title.
        banner = (banner or (line if line.strip("●━ ") else "")) if line.startswith("●") else ""
        if line.startswith("●"):
            is_new = bool(banner) and _plain(banner) not in known
        elif re.match(_NO_NEWS, line) or line.startswith(ACKNOWLEDGEMENT):
            is_new = False
        elif above.startswith("WARNING:") and re.match(_NO_NEWS, above) and _plain(line) in known:
            # A fork's guard adds the same remark to each reminder.
            is_new = False
        elif re.match(WAKE_ROW, line):
            is_new = not (rows_stay and queue_known) and _plain(line) not in known
        elif heading.startswith(_DECISIONS) and line.partition(":")[0] in decisions:
            is_new = False
        else:
            # Counted, so that a second note with the same words is news. Each heading may give it again.
            text = _uncut(_plain(line), known)
            seen[heading, text] += 1
            is_new = seen[heading, text] > known[text]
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


def _without_annotations(output: list[str], status_lines: list[str]) -> list[str]:
    """A drain annotates each wake with its task's status lines. Drops those that repeat `status_lines`."""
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


def _uncut(text: str, known: Iterable[str]) -> str:
    """The known line of which the drain printed only the start."""
    if not text.endswith(TRUNCATED):
        return text
    return next((line for line in known if line.startswith(_start_of(text))), text)
