"""What overlaps and what must wait in a start, and when the home has to be read again.

The sections ask for its steps, and for the driver's, in the digest's order.
"""

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from fmstart.drivers.protocol import Claim, Driver, ScriptAids, Tools, Verdicts
from fmstart.drivers.request import Request, environment
from fmstart.drivers.standalone.driver import FilesOnly, Standalone
from fmstart.endpoints.fleet import Reads, not_probed
from fmstart.home import files, store
from fmstart.home.redact import Redactor
from fmstart.home.snapshot import Snapshot
from fmstart.home.store import Store
from fmstart.lock import marks
from fmstart.lock.harness import without_foreign_markers
from fmstart.model import Finding, Network, Progress, Timing
from fmstart.pending.journal import Journal
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Pool
from fmstart.process.supervised import Send

if TYPE_CHECKING:
    from fmstart.drivers.checkout.driver import Checkout
    from fmstart.drivers.script.driver import OwnScript
    from fmstart.drivers.script.engine import EngineChoice

_SLOW = 0.5
"""Seconds. Reads that take longer are waiting for a server, and leave the processor free."""
_SLOWEST_READS = 3
_LOCKS_HEAD_START = 0.05


class Schedule:
    def __init__(
        self, request: Request, private: Store, journal: Journal, deadline: Deadline, send: Send
    ) -> None:
        self.request = request
        self.deadline = deadline
        self.redactor = Redactor(request.layout, request.env)
        env = without_foreign_markers(request.caller, request.env)
        self.pool = Pool(journal.marker, environment(request.layout, env, bool(request.options.home)))
        self._store = private
        self._journal = journal
        self._send = send
        self._tools = Tools(request, private, journal, self.pool, deadline)
        self._checkout: Checkout | None = None
        if request.layout.checkout and request.use_scripts and not request.options.snapshot:
            from fmstart.drivers.checkout import driver  # A standalone home needs none of that package.

            self._checkout = driver.Checkout(self._tools)
        self._native = self._checkout or (FilesOnly if request.options.snapshot else Standalone)(self._tools)
        self._script: OwnScript | None = None
        self.driver: Driver = self._native
        self.claim = Claim(request.caller.kind)
        """Not held, until `lock` has said otherwise."""
        self._probing = request.options.probe or not request.options.snapshot
        self._home: Snapshot | None = None
        self._reads: Reads | None = None
        self._verdicts: Verdicts | None = None
        self._housekeeping: list[Finding] | None = None

    def home_now(self) -> Snapshot:
        """The home as it is now. Where no script runs beside us, the first reading stands."""
        if not self._home or self.driver.runs_scripts:
            layout, request = self.request.layout, self.request
            self._home = Snapshot(layout, request.env, request.today, request.options.snapshot)
        return self._home

    @cached_property
    def _engine_choice(self) -> "EngineChoice | None":
        if not self._checkout:
            return None
        from fmstart.drivers.script.engine import EngineChoice

        return EngineChoice(self._checkout, self._tools)

    def lock(self) -> Claim:
        # The reads change nothing, so they need not wait for the lock.
        self._begin_reads()
        # Every later step waits for the lock script, so that starts first. The engine is chosen meanwhile.
        self.pool.later(_LOCKS_HEAD_START, lambda: self._engine_choice)
        reemit = self.request.options.reemit and not marks.sweeps_owed(self._store)
        claim = self._native.take_lock()._replace(reemit=reemit)
        try:
            if claim.pid is not None:
                self._begin_locked_start(claim, claim.pid)
            if choice := self._engine_choice:
                engine, self._script = choice.start(claim, self.home_now)
                self.driver, claim = self._script or self._native, claim._replace(engine=engine)
            if claim.held:
                self.driver.start_network(claim)
        except OSError as error:
            cause = f"error: cannot write to {self.request.layout.state}: {files.cause_of(error)}"
            claim = Claim(claim.harness, cause=cause)
        self.claim = claim
        return claim

    def _begin_locked_start(self, claim: Claim, pid: int) -> None:
        layout = self.request.layout
        # Also the test of whether the home can be written.
        self._journal.write(())
        if not self.request.options.reemit:
            store.remove(layout.in_state(marks.COMPLETION))
        elif claim.full:
            self._store.notices.append(
                "RECOVERY: the last start's sweeps did not finish; they were run again"
            )
        if claim.full and self.driver.runs_scripts:
            marks.owe_sweeps(self._store)
        self._store.notices += self._journal.recover()
        # Before the network worker, which can spawn agents that read it.
        marks.record_trace(layout, pid, self.request.env)

    def _finish_script(self, script: "OwnScript") -> None:
        """The later stages take their records from what the script printed."""
        from fmstart.digest.script_text import wake_lines

        aids = ScriptAids(self.home_now, self.verdicts, lambda wakes: wake_lines(self.redactor.scrub(wakes)))
        for message in filter(None, script.run_script(aids)):
            self._send(self.redactor.scrub(message))

    def bootstrap(self) -> list[Finding]:
        if self._script:
            self._finish_script(self._script)
        findings = self.driver.bootstrap(self.claim, self.home_now())
        notices = [Finding("recovery", "warning", "", line) for line in self._store.notices]
        # This start may have repeated what a killed one's bootstrap had printed.
        repeated = {finding.text for finding in findings}
        inherited = self._journal.inherited_lines() if self.claim.held else []
        if lines := [line for line in inherited if line not in repeated]:
            from fmstart.drivers.checkout.replies import bootstrap_line  # Few starts follow a killed one.

            notices += map(bootstrap_line, lines)
        return [*notices, *findings]

    def _begin_reads(self) -> None:
        """If the home cannot be listed, the sections that need it say so."""
        with suppress(OSError):
            self._started_reads()
        self.pool.pump()

    def _started_reads(self) -> Reads:
        if not self._reads:
            bound = self.request.settings.endpoint_timeout
            metas = self.home_now().meta_values if self._probing else {}
            layout = self.request.probed_as or self.request.layout
            self._reads = Reads(metas, layout, self.pool, bound, self.deadline)
        return self._reads

    def verdicts(self) -> Verdicts:
        """Settled when first asked for, so that a script's lines and our counts agree."""
        self._verdicts = self._verdicts or self._settle_verdicts()
        return self._verdicts

    def _settle_verdicts(self) -> Verdicts:
        if not self._probing:
            return Verdicts(self.home_now(), not_probed(self.home_now().meta_values), [])
        reads = self._started_reads()
        outdated = reads.outdated
        self._await(reads)
        home = self.home_now()
        if self.driver.runs_scripts:
            # Since the reads began, a script may have relaunched a task, or rewritten or added a meta.
            reads.renew(home.meta_values, alive_too=outdated)
            self._await(reads)
        if self.request.options.timings:
            took = [(seconds, task) for server in reads.servers for task, seconds in server.took.items()]
            for seconds, task in sorted(took, reverse=True)[:_SLOWEST_READS]:
                self._send(Timing("read", task, seconds))
        outages = [outage for server in reads.servers if (outage := server.outage())]
        return Verdicts(home, reads.endpoints(), outages)

    def _await(self, reads: Reads) -> None:
        slow = Deadline(_SLOW)
        while not reads.finished:
            if slow.passed:
                # Housekeeping starts early if the reads are slow.
                self._start_housekeeping()
            if self.request.progress:
                self._send(Progress(reads.answered, reads.total))
            self.pool.pump(_SLOW)

    def network(self) -> Network | None:
        """None without the lock."""
        if not self.claim.held:
            return None
        network = self.driver.network(self.claim)
        return network._replace(
            lines=[*network.lines, *(finding.text for finding in self._start_housekeeping())]
        )

    def _start_housekeeping(self) -> list[Finding]:
        """Once, and when it cannot slow what the reader is waiting for."""
        if self._housekeeping is None:
            self._housekeeping = self.driver.housekeeping(self.claim) if self.claim.held else []
        return self._housekeeping

    def finish(self) -> None:
        self.pool.settle()
        if self.claim.full and self.driver.swept():
            marks.settle_sweeps(self._store)
        for timing in self.driver.timings() if self.request.options.timings else ():
            self._send(timing)
