"""Running the digest's stages, or any other work, so that it is bounded and Ctrl-C leaves nothing behind.

Both fork, so the caller must have no threads.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

from fmstart.delivery.collect import Run, Watcher
from fmstart.delivery.output import ProgressLine
from fmstart.drivers.request import Request
from fmstart.home.layout import Layout
from fmstart.home.settings import Options
from fmstart.model import Digest
from fmstart.process.command import Failure
from fmstart.process.jobs import Pool
from fmstart.process.signals import CANCELLING, Latch
from fmstart.process.supervised import computing
from fmstart.status.errors import CancelledError, OperatorError

T = TypeVar("T")


@contextmanager
def cancellable() -> Iterator[Latch]:
    """Inside, a signal only sets the latch. On the way out it becomes CancelledError."""
    latch = Latch(CANCELLING)
    try:
        yield latch
    finally:
        latch.close()
        if latch.caught:
            raise CancelledError(latch.caught)


@contextmanager
def progress_line() -> Iterator[Watcher]:
    """Only for a person who is looking at the terminal."""
    line = ProgressLine()
    try:
        yield line if os.isatty(1) and os.isatty(2) else Watcher()
    finally:
        line.clear()


def read_only_digest(
    layout: Layout, latch: Latch, watcher: Watcher, stages: Sequence[str], *, use_scripts: bool
) -> Digest:
    request = Request.of(layout, Options(read_only=True, home=layout.home))
    return Run(request._replace(use_scripts=use_scripts, progress=True), latch, stages).collect(watcher)


@contextmanager
def in_background(
    work: Callable[[Pool], T], seconds: float, latch: Latch, env: Mapping[str, str] = os.environ
) -> Iterator[Callable[[], T]]:
    """Start `work` in a process of its own, and at the block's end, end all that it started.

    The block gets a function that waits for the result, or raises OperatorError.
    """
    with computing(lambda marker: work(Pool(marker, env)), seconds, latch) as wait:

        def result() -> T:
            if isinstance(value := wait(), Failure):
                raise OperatorError(f"{value.cause}. Try again.")
            return value

        yield result


def with_pool(
    work: Callable[[Pool], T], seconds: float, latch: Latch, env: Mapping[str, str] = os.environ
) -> T:
    with in_background(work, seconds, latch, env) as result:
        return result()
