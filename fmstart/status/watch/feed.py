"""Keeping an overview fresh. The reads fork and Textual has threads, so each is made by a spawned process."""

import os
import threading
import time
from collections.abc import Callable

from fmstart.home.layout import Layout
from fmstart.process import spawned
from fmstart.status import survey
from fmstart.status.filters import Filter
from fmstart.status.records import Overview, Secondmate
from fmstart.status.survey import Reach

_REMOTE_PAUSE = 10
"""The fewest seconds between two logins to a host."""
_SPARE = 30
"""Seconds beyond a read's own bound, for its process to start and to end."""


class _RepeatedRead:
    """The state of one thread, which reads `reach` again after each pause."""

    def __init__(self, reach: Reach, pause: float) -> None:
        self.reach = reach
        self.pause = pause
        self.due = threading.Event()
        self.began: float | None = None
        self.error = ""
        self.secondmates: list[Secondmate] = []


class Feed:
    """This home, the local secondmates and the remote ones are read apart, so that none holds up another."""

    def __init__(self, layout: Layout, chosen: Filter, every_home: bool, interval: float) -> None:
        self._layout = layout
        self._chosen = chosen
        self._own: Overview | None = None
        self._reads = [_RepeatedRead(Reach(), interval)]
        if every_home:
            self._reads.append(_RepeatedRead(Reach(local=True, only=chosen.own_task), interval))
            self._reads.append(
                _RepeatedRead(Reach(remote=True, only=chosen.own_task), max(interval, _REMOTE_PAUSE))
            )
        self.read_at = 0.0

    def start(self, on_finished: Callable[[], object]) -> None:
        """A read that is under way when the program exits ends by itself."""
        for read in self._reads:
            threading.Thread(target=self._follow, args=(read, on_finished), daemon=True).start()

    def hurry(self) -> None:
        for read in self._reads:
            read.due.set()

    def _follow(self, read: _RepeatedRead, on_finished: Callable[[], object]) -> None:
        arguments, seconds = (self._layout, read.reach), survey.bound(read.reach) + _SPARE
        while True:
            read.due.clear()
            read.began = time.monotonic()
            try:
                if read is self._reads[0]:
                    self._own = spawned.call(survey.read_in_subprocess, arguments, os.environ, seconds)
                    self.read_at = time.time()
                else:
                    read.secondmates = spawned.call(
                        survey.secondmates_in_subprocess, arguments, os.environ, seconds
                    )
                read.error = ""
            except (spawned.SpawnError, OSError) as error:
                read.error = str(error)
            read.began = None
            on_finished()
            read.due.wait(read.pause)

    @property
    def overview(self) -> Overview | None:
        """The last reads that succeeded."""
        below = [secondmate for read in self._reads for secondmate in read.secondmates]
        return self._own and self._chosen.apply(self._own.with_secondmates(below))

    @property
    def error(self) -> str:
        return next((read.error for read in self._reads if read.error), "")

    @property
    def reading_for(self) -> float:
        """Seconds that this home's read has taken so far."""
        began = self._reads[0].began
        return time.monotonic() - began if began else 0.0
