"""Signals as events to poll for, so that none can interrupt a spawn or a clean-up."""

import os
import signal
from contextlib import suppress
from typing import TYPE_CHECKING

# `signal` turns its results into enums. In a fresh fork that copies many pages, once for every read.
if TYPE_CHECKING:
    bare = signal
else:
    import _signal

    bare = _signal

CANCELLING = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Latch:
    """`fd` becomes readable when a child ends or one of `cancelling` arrives. The first of those is kept."""

    def __init__(self, cancelling: tuple[int, ...] = ()) -> None:
        self.caught: int | None = None
        self.fd, self._write_end = os.pipe()
        os.set_blocking(self.fd, False)
        os.set_blocking(self._write_end, False)
        signal.set_wakeup_fd(self._write_end, warn_on_full_buffer=False)
        numbers = (*cancelling, signal.SIGCHLD)
        self._handlers = {number: signal.signal(number, self._catch) for number in numbers}
        # The commands block these while they start up; any that came meanwhile is delivered now.
        signal.pthread_sigmask(signal.SIG_UNBLOCK, numbers)

    def _catch(self, number: int, _frame: object) -> None:
        if number != signal.SIGCHLD and self.caught is None:
            self.caught = number

    def clear(self) -> None:
        with suppress(BlockingIOError):
            os.read(self.fd, 65536)

    def close(self) -> None:
        signal.set_wakeup_fd(-1)
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        os.close(self.fd)
        os.close(self._write_end)
