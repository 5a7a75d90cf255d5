"""What the reader is shown while the digest is still being made."""

from fmstart.delivery.collect import Watcher
from fmstart.delivery.mailbox import Mailbox
from fmstart.delivery.output import Output, emit
from fmstart.digest import full, terminal
from fmstart.digest.text import items
from fmstart.digest.text.items import Item
from fmstart.model import Digest, Progress
from fmstart.process.deadline import Deadline

_QUIET_FOR = 0.3
"""Seconds before progress is worth showing."""


class ProgressLine(Watcher):
    """One line on stderr, rewritten in place while reads are pending. It uses no escape code."""

    def __init__(self) -> None:
        self._quiet = Deadline(_QUIET_FOR)
        self._progress = ""
        self._on_screen = ""

    def progress(self, progress: Progress) -> None:
        self._progress = terminal.progress_text(progress)

    def still_wanted(self) -> bool:
        if self._quiet.passed:
            self._draw()
        return True

    def clear(self) -> None:
        self._progress = ""
        self._draw()

    def _draw(self) -> None:
        if self._progress != self._on_screen:
            # Two more columns, for the ^C that a terminal echoes.
            blank = f"\r{' ' * (len(self._on_screen) + 2)}\r" if self._on_screen else ""
            emit(2, blank + self._progress)
            self._on_screen = self._progress


class Live(ProgressLine):
    def __init__(self, output: Output, hooks: Mailbox | None, *, streaming: bool, coloured: bool) -> None:
        super().__init__()
        self._output = output
        self._hooks = hooks
        self._streaming = streaming
        self._coloured = coloured

    def say(self, lines: list[str]) -> None:
        self.clear()
        self._output.write(
            "".join(f"{terminal.colour(line) if self._coloured else line}\n" for line in lines)
        )

    def stream(self, pieces: list[Item]) -> None:
        if self._streaming:
            self.say(items.lines_of(pieces))

    def finished(self, digest: Digest, stage: str) -> None:
        self.clear()
        if self._streaming:
            self.stream(full.stage_items(digest, stage))

    def still_wanted(self) -> bool:
        self._output.push()
        if self._hooks:
            self._hooks.answer_hooks()
        return super().still_wanted() and not self._output.failed
