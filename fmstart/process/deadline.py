"""Bounds on time: a deadline that is passed down and narrowed, and a bound on a file access that hangs."""

import signal
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from fmstart.process.signals import CANCELLING

T = TypeVar("T")

NO_ANSWER = "the file system does not answer"


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.at = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(0.0, self.at - time.monotonic())

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self.at

    def share(self, fraction: float, most: float = float("inf")) -> float:
        """Seconds for one step, leaving the rest of the time to those after it."""
        return min(most, self.left * fraction)

    def part(self, fraction: float, most: float) -> "Deadline":
        return Deadline(self.share(fraction, most))


def within(access: Callable[[], T], seconds: float = 5.0) -> T:
    """Call `access`, or raise TimeoutError. After one has hung, and while it does, every call fails at once.

    No signal interrupts such a call, so it runs in a thread. The thread has ended when this returns; after
    a TimeoutError it has not, so the caller must not fork.
    """
    values: list[T] = []
    errors: list[Exception] = []

    def call() -> None:
        try:
            values.append(access())
        except Exception as error:
            errors.append(error)

    if any(thread.name == __name__ for thread in threading.enumerate()):
        raise TimeoutError(NO_ANSWER)
    thread = threading.Thread(target=call, name=__name__, daemon=True)
    try:
        thread.start()
    except RuntimeError:
        return access()  # A limit on processes counts threads too, and is no reason to fail.
    deadline = Deadline(seconds)
    thread.join(0.1)
    while thread.is_alive():
        # Our commands block the cancelling signals while they start up, so those wait as pending.
        if deadline.passed or signal.sigpending() & set(CANCELLING):
            raise TimeoutError(NO_ANSWER)
        thread.join(0.1)
    if errors:
        raise errors[0]
    return values[0]
