"""The wrapper's stdout and stderr. A slow reader never holds up the bound, and a lost one is no error."""

import json
import os
import select
import stat
from collections.abc import Iterable
from contextlib import suppress

from fmstart.delivery.collect import Watcher
from fmstart.harnesses import named
from fmstart.model import Progress
from fmstart.process.deadline import Deadline
from fmstart.process.signals import Latch

_GRACE_ONCE_CANCELLED = 2.0
"""Seconds that the reader still has to take the text after a signal."""
_QUIET_FOR = 0.3
"""Seconds before progress is worth showing."""


def emit(fd: int, text: str) -> None:
    """Write UTF-8 whatever the locale, for a reader who may have gone."""
    with suppress(OSError), open(fd, "wb", closefd=False) as stream:
        stream.write(text.encode(errors="backslashreplace"))


def hook_reply(form: str, text: str, notice: str = "") -> str:
    """`form` is `text`, or the name of a harness that wants JSON. `notice` is a line for the person."""
    if form == "text":
        return text
    harness, text = named(form), text.rstrip("\n")
    return json.dumps(harness.with_notice(notice, text) if notice else harness.wrapped(text), indent=2) + "\n"


class Output:
    """Text on its way to a descriptor, which is never waited for except in `flush`."""

    def __init__(self, fd: int = 1) -> None:
        self._fd = fd
        self.pending = bytearray()
        self.written = 0
        self.failed = False
        self._hangup = select.poll()
        mode = os.fstat(fd).st_mode
        if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
            # Errors and hang-ups are reported whatever the mask.
            self._hangup.register(fd, 0)

    def write(self, text: str) -> None:
        self.pending += text.encode()
        self.push()

    def write_lines(self, lines: Iterable[str]) -> None:
        """Each is encoded by itself: joined, one emoji would make every character take four bytes."""
        for line in lines:
            self.pending += f"{line}\n".encode()
        self.push()

    def push(self, seconds: float = 0.0) -> None:
        """Write what the reader takes without making us wait longer than `seconds`."""
        self.failed |= any(events & (select.POLLERR | select.POLLHUP) for _, events in self._hangup.poll(0))
        try:
            while self.pending and not self.failed and select.select([], [self._fd], [], seconds)[1]:
                # No more than a pipe that is ready is sure to take.
                count = os.write(self._fd, self.pending[: select.PIPE_BUF])
                del self.pending[:count]
                self.written += count
        except BlockingIOError:
            pass
        except OSError:
            self.failed = True

    def flush(self, latch: Latch) -> bool:
        """True once the last byte has been written."""
        grace = None
        while self.pending and not self.failed and not (grace and grace.passed):
            self.push(0.1)
            if latch.caught and not grace:
                grace = Deadline(_GRACE_ONCE_CANCELLED)
        return not self.pending and not self.failed


class ProgressLine(Watcher):
    """One line on stderr, rewritten in place while reads are pending. It uses no escape code."""

    def __init__(self) -> None:
        self._quiet = Deadline(_QUIET_FOR)
        self._progress = ""
        self._on_screen = ""

    def progress(self, progress: Progress) -> None:
        self._progress = f"reading endpoints: {progress.answered} of {progress.total}"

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
