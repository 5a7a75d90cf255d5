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


class _Lane:
    """One read, made again and again."""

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
        self._lanes = [_Lane(Reach(), interval)]
        if every_home:
            self._lanes.append(_Lane(Reach(local=True, only=chosen.own_task), interval))
            self._lanes.append(_Lane(Reach(remote=True, only=chosen.own_task), max(interval, _REMOTE_PAUSE)))
        self.read_at = 0.0

    def start(self, on_news: Callable[[], object]) -> None:
        """A read that is under way when the program exits ends by itself."""
        for lane in self._lanes:
            threading.Thread(target=self._follow, args=(lane, on_news), daemon=True).start()

    def hurry(self) -> None:
        for lane in self._lanes:
            lane.due.set()

    def _follow(self, lane: _Lane, on_news: Callable[[], object]) -> None:
        arguments, seconds = (self._layout, lane.reach), survey.bound(lane.reach) + _SPARE
        while True:
            lane.due.clear()
            lane.began = time.monotonic()
            try:
                if lane is self._lanes[0]:
                    self._own, self.read_at = (
                        spawned.call(survey.read_in_subprocess, arguments, os.environ, seconds),
                        time.time(),
                    )
                else:
                    lane.secondmates = spawned.call(
                        survey.secondmates_in_subprocess, arguments, os.environ, seconds
                    )
                lane.error = ""
            except (spawned.SpawnError, OSError) as error:
                lane.error = str(error)
            lane.began = None
            on_news()
            lane.due.wait(lane.pause)

    @property
    def overview(self) -> Overview | None:
        """The last reads that succeeded."""
        below = [secondmate for lane in self._lanes for secondmate in lane.secondmates]
        return self._own and self._chosen.apply(self._own.with_secondmates(below))

    @property
    def error(self) -> str:
        return next((lane.error for lane in self._lanes if lane.error), "")

    @property
    def reading_for(self) -> float:
        """Seconds that this home's read has taken so far."""
        began = self._lanes[0].began
        return time.monotonic() - began if began else 0.0
