"""The checkout's network worker: starting it, and collecting what it has found by the end of the digest."""

import os

from fmstart.drivers.checkout import replies
from fmstart.drivers.checkout.scripts import NETWORK, Scripts, wait
from fmstart.home import files, meta
from fmstart.home.layout import Layout
from fmstart.model import Finding, Network
from fmstart.pending import spool
from fmstart.pending.script import Script, script_failed
from fmstart.process.deadline import Deadline
from fmstart.process.detach import Detached
from fmstart.process.fork import describe_exit
from fmstart.process.jobs import Pool

_FINISHED = ("done", "timeout", "failed")
_POLL = 0.02
_REPORT_STANDS = 1.0
"""Seconds for which a report is fresh. It says how long the worker has been running."""


class NetworkStage:
    """While the worker runs, its `report` says the same as a harvest would.

    A report changes nothing and needs no mutex, so it is made early, beside the other stages.
    """

    def __init__(self, layout: Layout, pool: Pool, scripts: Scripts, sweeps: bool, seconds: float) -> None:
        self._layout, self._pool, self._scripts = layout, pool, scripts
        self._deadline = Deadline(seconds)
        self._launcher: Detached | None = None
        self._trouble = ""
        self._harvest: Script | None = None
        self._report: tuple[Script | None, Deadline] | None = None
        args = ["start", "--locked", str(int(sweeps)), "--harvest-pid", str(os.getpid())]
        try:
            self._launcher = Detached.command([layout.script(NETWORK), *args], pool.env)
        except OSError as error:
            self._trouble = f"could not be started: {files.cause_of(error)}"

    def _state(self) -> str:
        """Until the call has returned, the record on disk is an earlier worker's."""
        started = self._launcher and self._launcher.code == 0
        return meta.network_status(self._layout).get("state", "") if started else ""

    def prepare_report(self) -> None:
        """The result is about to be asked for. Starts a report, unless a fresh one is at hand."""
        if self._report and self._report[1].passed and self._report[0] and self._report[0].job.done:
            self._report = None
        self._report_once_started()

    def _report_once_started(self) -> None:
        if self._launcher and self._launcher.code is None:
            self._pool.later(_POLL, self._report_once_started)
        elif not self._report and self._state() == "running":
            self._report = self._scripts.network_report(), Deadline(_REPORT_STANDS)

    def harvest_during(self, call: Script) -> None:
        """Until its result is collected, the worker keeps a core busy."""
        self._pool.wait_until(lambda: call.job.done or self._state() in _FINISHED, 0.2)
        if not call.job.done:
            self._harvest = self._scripts.harvest(spool.NETWORK)

    def await_start(self) -> list[Finding]:
        """A notice if the worker may not have started."""
        if launcher := self._launcher:
            self._pool.wait_until(lambda: launcher.code is not None or self._deadline.passed, _POLL)
            if launcher.code is None:
                launcher.abort()
                self._trouble = "did not return in time and was ended"
            elif launcher.code:
                self._trouble = describe_exit(launcher.code)
        stale = "any result below is from an earlier start"
        return [script_failed(f"{NETWORK} start", self._trouble, stale)] if self._trouble else []

    def _still_running(self) -> list[str]:
        """The report's lines, if they still hold."""
        self._report_once_started()
        if not self._report or self._report[1].passed or not (result := wait(self._report[0])):
            return []
        holds = not result.trouble and replies.in_progress(result.lines) and self._state() == "running"
        return replies.without_timings(result.lines) if holds else []

    def collect(self) -> Network:
        lines = [finding.text for finding in self.await_start()]
        if not self._harvest and (running := self._still_running()):
            return Network(running, False)
        if not (result := wait(self._harvest or self._scripts.harvest(spool.NETWORK))):
            return Network(lines, True)
        lines += [*result.lines, *result.notices] or ["unconfirmed: the checkout's script reported nothing"]
        return Network(lines, not replies.in_progress(result.lines))
