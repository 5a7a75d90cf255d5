"""`fmstart status --watch`. One thread draws and reads in turn, because the reads fork."""

import os
import signal
import time

from rich.console import Console, RenderableType
from rich.live import Live

from fmstart.home.layout import Layout
from fmstart.model import Digest, Progress
from fmstart.operator import status
from fmstart.operator.errors import UsageError
from fmstart.operator.running import cancellable, read_fleet
from fmstart.process.deadline import Deadline
from fmstart.process.fork import wait_readable
from fmstart.render.terminal import progress_text
from fmstart.render.views import screen
from fmstart.wrapper.collect import Watcher

_TICK = 0.1
_SLOW = 1.0
"""Seconds after which a read is slow enough to mention."""


class _Display(Watcher):
    """Keeps the last finished read on screen while the next is under way."""

    def __init__(self, live: Live, console: Console, task_id: str | None) -> None:
        self._live = live
        self._console = console
        self._task_id = task_id
        self._view: RenderableType = ""
        self._read_at = "Reading the fleet"
        self._progress = ""
        self._slow = Deadline(_SLOW)
        self._drawn: object = None
        self._suspending = False
        self._lines: dict[int, list[screen.Line]] = {}
        """By width. Laying out a large fleet for each step of progress would hold up its reads."""

    def begin(self) -> None:
        self._slow = Deadline(_SLOW)

    def show(self, digest: Digest) -> None:
        self._view = status.view(digest, self._task_id)
        self._read_at = f"Read at {time.strftime('%H:%M:%S')}"
        self._progress = ""
        self._drawn = None
        self._lines = {}

    def progress(self, progress: Progress) -> None:
        self._progress = progress_text(progress)

    def still_wanted(self) -> bool:
        self.draw()
        return True

    def on_ctrl_z(self, _number: int, _frame: object) -> None:
        self._suspending = True

    def _suspend(self) -> None:
        """Give the shell its screen and cursor back until `fg`."""
        self._live.stop()
        signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTSTP)
        self._suspending, self._drawn = False, None
        signal.signal(signal.SIGTSTP, self.on_ctrl_z)
        self._live.start()

    def draw(self) -> None:
        if self._suspending:
            self._suspend()
        size = self._console.size
        progress = self._progress if self._slow.passed else ""
        if self._drawn == (size, progress):
            return
        self._drawn = size, progress
        if size.width not in self._lines:
            self._lines = {size.width: screen.lines_of(self._view, self._console)}
        lines = self._lines[size.width]
        room = max(1, size.height - 2)
        below = f"{len(lines) - room} more line(s) below" if lines[room:] else ""
        footer = " | ".join(filter(None, [self._read_at, below, progress, "Ctrl-C ends"]))
        last = screen.lines_of(screen.text(footer, "dim"), self._console)[0]
        self._live.update(screen.joined([*lines[:room], [], last]), refresh=True)


def watch(layout: Layout, task_id: str | None, interval: float) -> None:
    """Ends only by CancelledError."""
    console = screen.console()
    if not os.isatty(1) or console.is_dumb_terminal:
        raise UsageError("--watch needs a terminal. In a script, call `fmstart status --json` in a loop.")
    live = Live(
        console=console, screen=True, auto_refresh=False, redirect_stdout=False, redirect_stderr=False
    )
    display = _Display(live, console, task_id)
    signal.signal(signal.SIGTSTP, display.on_ctrl_z)
    with cancellable() as latch, live:
        while not latch.caught:
            display.begin()
            display.show(read_fleet(layout, latch, display))
            pause = Deadline(interval)
            while not latch.caught and not pause.passed:
                display.draw()
                wait_readable([latch.fd], min(_TICK, pause.left))
                latch.clear()
