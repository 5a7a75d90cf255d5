"""What the agent has been told of the drains' findings. Starts and drains share it, so each is told once."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fmstart.drivers.checkout import drain_lines
from fmstart.drivers.checkout.generation import is_older
from fmstart.home import store, unread
from fmstart.home.snapshot import Snapshot
from fmstart.home.store import NewerFormatError, Store
from fmstart.home.wakes import Cursors, cursors_from
from fmstart.model import Unread
from fmstart.model.lines import verb_of
from fmstart.pending import spool
from fmstart.pending.work import Work

_NAME = "told"


class Told:
    def __init__(self, cursors: Cursors, printed: list[str]) -> None:
        self.cursors = cursors
        """How far each status log has been told. A drain's own cursor catches up only as the drain ends."""
        self.printed = printed
        """The checkout's other lines that were told since the oldest drain that still runs began."""

    def add_decisions(self, home: Snapshot, task: str) -> None:
        self.printed += (f"{decision.name}:" for decision in home.folds[task].open.values())

    def news(
        self, home: Snapshot, first: Cursors, output: list[str], by_others: list[str], queue_known: bool
    ) -> list[str]:
        """What a drain printed or passed since the cursors `first` and is untold. It now counts as told.

        `by_others` is what our other drain has printed.
        """
        printed = drain_lines.PrintedLines([*output, *by_others])
        lines: list[str] = []
        in_logs: list[str] = []
        annotated: list[str] = []
        for log in unread.logs_of(home):
            with suppress(OSError):
                lines += (Unread(log.task, line).text for line in self._late(home, log, first, printed))
                whole = log.lines(log.place(first).shown, log.size) if printed.mention(log.task) else []
                in_logs += (Unread(log.task, line).text for line in log.without_routine(whole))
                annotated += (Unread(log.task, line).text for line in whole)
        # The logs' lines have been dealt with by their places, so the drain's copies of them are no news.
        rest = drain_lines.without_annotations(output, annotated)
        others = drain_lines.news_in(rest, [*self.printed, *in_logs], queue_known)
        self.printed += others
        return lines + others

    def _late(
        self, home: Snapshot, log: unread.StatusLog, first: Cursors, printed: drain_lines.PrintedLines
    ) -> list[str]:
        place, passed = log.place(first, self.cursors), log.place(home.cursors).shown
        outcomes = not is_older(home.layout)
        # A drain prints a result without passing it, and so does one that is killed.
        beyond = place._replace(shown=max(place.shown, passed))
        ahead = log.untold(beyond, log.size, outcomes, questions=True) if printed.mention(log.task) else []
        end = log.size if any(printed.have(log.task, line) for line in ahead) else passed
        if end <= place.shown:
            return []
        lines = log.untold(place, end, outcomes, questions=True)
        if not any(printed.have(log.task, line) for line in log.lines(log.place(first).shown, end)):
            # Every drain prints the notes that it passes, so the agent's own drain has passed these.
            lines = [line for line in lines if not line.startswith("note:")]
        if any(verb_of(line) in unread.QUESTIONS for line in lines):
            self.add_decisions(home, log.task)
        self.cursors[log.task] = log.cursor(end, max(end, place.outcome_shown))
        return lines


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
