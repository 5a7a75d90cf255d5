"""What the reader is shown while the digest is still being made."""

from fmstart.process.deadline import Deadline
from fmstart.records import Digest, Progress
from fmstart.render import full, items, terminal
from fmstart.render.items import Item
from fmstart.wrapper.collect import Watcher
from fmstart.wrapper.output import Output, emit

_QUIET_FOR = 0.3
"""Seconds before progress is worth showing."""


class Live(Watcher):
    def __init__(self, output: Output, *, streaming: bool, coloured: bool) -> None:
        self._output = output
        self._streaming = streaming
        self._coloured = coloured
        self._quiet = Deadline(_QUIET_FOR)
        self._progress = ""
        self._on_screen = ""

    def say(self, text: str) -> None:
        self._progress = ""
        self._show_progress()
        self._output.write(terminal.colour(text) if self._coloured else text)

    def stream(self, pieces: list[Item]) -> None:
        if self._streaming:
            self.say(items.text_of(pieces))

    def finished(self, digest: Digest, stage: str) -> None:
        if self._streaming:
            self.stream(list(full.stage_items(digest, stage)))

    def progress(self, progress: Progress) -> None:
        self._progress = f"reading endpoints: {progress.answered} of {progress.total}"

    def still_wanted(self) -> bool:
        if self._quiet.passed:
            self._show_progress()
        self._output.push()
        return not self._output.failed

    def _show_progress(self) -> None:
        if self._progress != self._on_screen:
            emit(2, f"\r{' ' * len(self._on_screen)}\r{self._progress}")
            self._on_screen = self._progress
