"""Running the digest child under the bound, and holding on to all that it sends."""

import os
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Literal

from fmstart.digest.schedule import Schedule
from fmstart.digest.sections import SECTIONS
from fmstart.drivers.request import Request
from fmstart.home import store
from fmstart.home.redact import Redactor
from fmstart.home.store import Store
from fmstart.model import Digest, Failed, Finished, Lock, Progress, Timing, Truncation
from fmstart.model.sections import ScriptOutput
from fmstart.pending import spool
from fmstart.pending.journal import Journal
from fmstart.process import table
from fmstart.process.deadline import NO_ANSWER, Deadline, within
from fmstart.process.fork import describe_error, shell_status
from fmstart.process.signals import Latch
from fmstart.process.supervised import Send, Supervised

_TICK = 0.1
_CENSUS_EVERY = 0.5
"""Seconds between records of the child's processes, which the next start ends if this one is killed."""


class Watcher:
    """Is told of a run as it goes. This one ignores all of it."""

    def finished(self, digest: Digest, stage: str) -> None:
        pass

    def progress(self, progress: Progress) -> None:
        pass

    def still_wanted(self) -> bool:
        """Asked several times a second. False ends the run."""
        return True


def _collect_sections(schedule: Schedule, names: Sequence[str], send: Send) -> None:
    """The digest child's whole work. A section that raises costs only itself."""
    for name in names:
        began = time.monotonic()
        try:
            record = SECTIONS[name].collect(schedule)
        except Exception as error:
            record = Failed(describe_error(error))
        send(Finished(name, schedule.redactor.scrub(record)))
        if schedule.request.options.timings:
            send(Timing("stage", name, time.monotonic() - began))
    schedule.finish()


class Run:
    def __init__(self, request: Request, latch: Latch, stages: Sequence[str] = tuple(SECTIONS)) -> None:
        self._request = request
        self._latch = latch
        self._stages = stages
        self._store = Store.of(request.layout.state)
        self._journal = Journal(self._store, table.identify(os.getpid()) or table.Identity(os.getpid(), 0))
        self._last_stage: Finished | None = None
        self._spools_unread = False
        self.digest = Digest(request.layout.home, request.options.reemit)

    def collect(self, watcher: Watcher) -> Digest:
        """On return no process of the run is left, and the digest is whole or says where it stopped."""
        deadline = Deadline(self._request.settings.timeout)

        def main(send: Send) -> None:
            self._journal.child = table.identify(os.getpid())
            _collect_sections(
                Schedule(self._request, self._store, self._journal, deadline, send), self._stages, send
            )

        if cancelled := self._latch.caught:
            self._cancelled(cancelled)
            return self.digest
        try:
            child = Supervised(main, self._journal.marker, self._latch)
        except OSError as error:
            self._truncate("died", os.EX_OSERR, f"its process could not be started: {error.strerror}")
            return self.digest
        self._journal.child = child.identity
        try:
            self._follow(child, deadline, watcher)
        finally:
            child.end()

        if child.code == 0 and self._last_stage:
            self._accept(self._last_stage, watcher)
        elif cancelled := self._latch.caught:
            self._cancelled(cancelled)
        elif child.code is not None:
            self._truncate("died", shell_status(child.code), child.error)
        else:
            self._truncate("bound", None, "")
        return self.digest

    def _follow(self, child: Supervised, deadline: Deadline, watcher: Watcher) -> None:
        next_census = Deadline(_CENSUS_EVERY)
        while (
            child.code is None and not deadline.passed and not self._latch.caught and watcher.still_wanted()
        ):
            for message in child.receive(min(_TICK, deadline.left)):
                if isinstance(message, Timing):
                    self.digest.timings.append(message)
                elif isinstance(message, Progress):
                    watcher.progress(message)
                elif isinstance(message, ScriptOutput):
                    self.digest.printed.update(message.stages)
                elif isinstance(message, Truncation):
                    self.digest.truncation = message
                elif message.stage == self._stages[-1]:
                    # Held back until the child has reaped every read and ended well.
                    self._last_stage = message
                else:
                    self._accept(message, watcher)
            if next_census.passed:
                with suppress(OSError):
                    processes = child.census()
                    if self.digest.mode != "read-only":
                        within(partial(self._journal.write, processes))
                next_census = Deadline(_CENSUS_EVERY)

    def _accept(self, finished: Finished, watcher: Watcher) -> None:
        if isinstance(finished.record, Lock) and finished.record.held:
            with suppress(TimeoutError):
                within(self._journal.hold)
        self.digest.records[finished.stage] = finished.record
        watcher.finished(self.digest, finished.stage)

    def _cancelled(self, number: int) -> None:
        self._truncate("died", 128 + number, f"cancelled by {signal.Signals(number).name}")

    def _truncate(self, reason: Literal["bound", "died"], status: int | None, detail: str) -> None:
        missing = [stage for stage in self._stages if stage not in self.digest.records]
        cut = Truncation(reason, self._request.settings.timeout, status, detail, missing[0], missing, [])
        try:
            self.digest.truncation = within(partial(self._with_spools, cut))
        except TimeoutError:
            self.digest.truncation, self._spools_unread = cut._replace(detail=NO_ANSWER), True

    def _with_spools(self, cut: Truncation) -> Truncation:
        """With the lines that the unfinished stages had printed, and that no later start would print."""
        from fmstart.drivers.script import transcript  # Few starts are cut short.

        consumed: list[str] = []
        for stage in cut.missing:
            for lines in map(spool.read_lines, self._journal.spools.paths(stage)):
                # The rest of a script's own digest includes verdicts that nothing has checked.
                if stage == spool.SCRIPT_OUTPUT:
                    unshown = [] if self.digest.printed else transcript.shown_once(lines)
                    lines = [line for line in unshown if line not in consumed]
                consumed += lines
        return Redactor(self._request.layout, self._request.env).scrub(cut._replace(consumed=consumed))

    def close(self, delivered: bool) -> None:
        """Spools whose lines have not reached the reader stay, for the next start to print."""
        for stage in self._stages if delivered and not self._spools_unread else ():
            record = self.digest.records.get(stage)
            # A run can take spools over and only then turn read-only, and such a run prints none.
            if record is None or not (isinstance(record, Failed) or self.digest.mode == "read-only"):
                for path in self._journal.spools.paths(stage):
                    store.remove(path)
        self._journal.close()
