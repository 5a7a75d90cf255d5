"""The one teardown: TERM, a grace, KILL."""

import os
import signal
import time
from contextlib import suppress

from fmstart.process import table
from fmstart.process.deadline import Deadline
from fmstart.process.marker import marker_of
from fmstart.process.scope import Scope, select
from fmstart.process.table import Entry, Identity

GRACE = 1.0
KILL_FOR = 3.0
"""Seconds of KILL passes. What outlasts them is stuck in the kernel or out-forks us; waiting cannot help."""
PAUSE = 0.02


class Survey:
    """One look at the process table, shared by all the teardowns under way."""

    def __init__(self, leaving_out: frozenset[int] = frozenset()) -> None:
        self.table = table.snapshot(leaving_out)
        self._markers: dict[int, str] = {}

    def find(self, scope: Scope) -> list[Entry]:
        return select(scope, self.table, os.getpid(), self._marker_of)

    def _marker_of(self, pid: int) -> str:
        if pid not in self._markers:
            self._markers[pid] = marker_of(pid)
        return self._markers[pid]


class Teardown:
    """Advanced by `step`, so that a caller with other work to do need not block."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._grace: Deadline | None = None
        self._limit: Deadline | None = None
        self._groups = {scope.leader.pid} if scope.leader else set()
        self.signalled: set[Identity] = set()

    def step(self, survey: Survey) -> bool:
        """Signal what is left. True when nothing is, or nothing more can be done."""
        if not survey.table:
            return self._step_unseen()
        # What was seen once still belongs after its parent has died.
        left = survey.find(self._scope._replace(known=self._scope.known | self.signalled))
        self._note_groups(left, survey)
        self.signalled.update(entry.identity for entry in left)
        if not left or (self._limit and self._limit.passed):
            # A chain of processes that fork and exit can slip between two lines of the table.
            self._kill(left)
            return True
        if not self._grace:
            # Only once: what appears later may be the clean-up that TERM set off.
            for entry in left:
                # A stopped process cannot act on TERM until it is continued.
                _signal(entry, signal.SIGTERM, signal.SIGCONT)
            self._grace = Deadline(GRACE)
        elif self._grace.passed:
            self._limit = self._limit or Deadline(KILL_FOR)
            self._kill(left)
        return False

    def _step_unseen(self) -> bool:
        """With no process table, the groups that we know are all that can be reached."""
        self._groups -= {0, 1, os.getpgrp()}
        if self._grace and self._grace.passed:
            self._kill([])
            return True
        signals = (0,) if self._grace else (signal.SIGTERM, signal.SIGCONT)
        self._grace = self._grace or Deadline(GRACE)
        for group in list(self._groups):
            try:
                for number in signals:
                    os.killpg(group, number)
            except OSError:
                self._groups.remove(group)
        return not self._groups

    def _note_groups(self, left: list[Entry], survey: Survey) -> None:
        """Keep the groups that the scope was seen in, and that no other process has a part in."""
        self._groups.update(entry.group for entry in left)
        for pid in survey.table.keys() - {entry.pid for entry in left}:
            self._groups -= {pid, survey.table[pid].group}
        # To killpg, 0 means our own group and 1 means every process.
        self._groups -= {0, 1, os.getpgrp()}

    def _kill(self, left: list[Entry]) -> None:
        leader = self._scope.leader
        # The kernel signals a group in one act, which a tree that keeps forking cannot outrun.
        # Children first: while their parent lives, it adopts whatever they leave.
        for group in sorted(self._groups, key=lambda group: bool(leader and group == leader.pid)):
            with suppress(OSError):
                os.killpg(group, signal.SIGKILL)
        for entry in reversed(left):
            _signal(entry, signal.SIGKILL)


def _signal(entry: Entry, *signals: int) -> None:
    # The table may be old by now, and the pid someone else's.
    if table.is_live(entry.identity):
        with suppress(OSError):
            for number in signals:
                os.kill(entry.pid, number)


def end(scope: Scope, leaving_out: frozenset[int] = frozenset()) -> int:
    """Tear a scope down and return how many processes it held. The caller reaps its own children."""
    teardown = Teardown(scope)
    while not teardown.step(Survey(leaving_out)):
        time.sleep(PAUSE)
    return len(teardown.signalled)
