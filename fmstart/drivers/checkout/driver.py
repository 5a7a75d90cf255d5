"""A firstmate checkout: its own scripts do each step. Where it lacks one, the step is done as standalone."""

from collections.abc import Callable

from fmstart.drivers.checkout import extensions, replies
from fmstart.drivers.checkout import locking as checkout_lock
from fmstart.drivers.checkout.housekeeping import start_housekeeping
from fmstart.drivers.checkout.network_stage import NetworkStage
from fmstart.drivers.checkout.scripts import BOOTSTRAP, NETWORK, SWEEPERS, Scripts, Supervising, wait
from fmstart.drivers.checkout.tasks_axi import Probe
from fmstart.drivers.checkout.wakes import CheckoutWakes
from fmstart.drivers.protocol import Claim, Tools
from fmstart.drivers.standalone.driver import Standalone, with_earlier
from fmstart.home import modes
from fmstart.home.layout import LOCK_SCRIPT
from fmstart.home.snapshot import Snapshot
from fmstart.lock.mutex import NETWORK_MUTEXES, find_stuck
from fmstart.model import Finding, Network, Supervision, Timing, Wakes
from fmstart.pending.script import Script


class Checkout(Standalone):
    runs_scripts = True

    def __init__(self, tools: Tools) -> None:
        super().__init__(tools)
        self._tools = tools
        self._scripts = Scripts(self._layout, self._pool, self._deadline, self._journal.spools)
        self._network: NetworkStage | None = None
        self._guard: Script | None = None
        self._role: Script | None = None
        self._supervision: dict[Supervising, Script | None] = {}
        self.probe = Probe(self._layout, self._store, self._scripts.ask)

    def take_lock(self) -> Claim:
        asked = None if self._request.caller.under_harness else self._scripts.harness()
        self._role = self._scripts.role()
        claim = super().take_lock()
        if not (result := wait(asked or (self._scripts.harness() if claim.unfamiliar else None))):
            return claim
        harness = replies.harness(result) or claim.harness
        return claim._replace(harness=harness, lines=(*claim.lines, *result.notices))

    def _acquire(self) -> Claim:
        return checkout_lock.take(self._tools, self._scripts)

    @property
    def lock_refusal(self) -> list[str]:
        """The lock script's words if it refused, as it will refuse anyone else who asks for this session."""
        results = (call.wait() for call in self._scripts.started if call.name == LOCK_SCRIPT)
        return next((result.lines for result in results if result.status == 1), [])

    def start_network(self, claim: Claim) -> None:
        if find_stuck(self._layout, NETWORK_MUTEXES):
            self._network_trouble = "NETWORK_CHECKS: not started: its mutex is stuck; see LOCK"
        elif self._scripts.has(NETWORK):
            seconds = self._deadline.share(0.2, 10)
            self._network = NetworkStage(self._layout, self._pool, self._scripts, claim.full, seconds)
        else:
            super().start_network(claim)

    def role(self) -> list[str] | None:
        if not (result := wait(self._role)):
            return None
        unknown = ["The role is unknown, so publish nothing to firstmate's own repository."]
        return [*result.lines, *result.notices, *(unknown if result.trouble or not result.lines else ())]

    def detect(self, claim: Claim) -> list[Finding]:
        """Bootstrap's checks, without its sweeps."""
        result = wait(self._start_bootstrap(claim, full=False))
        return replies.bootstrap(result) if result else []

    def _start_bootstrap(self, claim: Claim, full: bool) -> Script | None:
        return self._scripts.bootstrap("bootstrap", claim.held, full, self.probe.variables(claim.held))

    def bootstrap(self, claim: Claim, home: Snapshot) -> list[Finding]:
        self.prepare_network_report()
        scripts = self._scripts
        if not scripts.has(BOOTSTRAP):
            return super().bootstrap(claim, home)
        cleanup = scripts.herdr_cleanup("bootstrap") if claim.full else None
        calls = [call for call in (cleanup, self._start_bootstrap(claim, claim.full)) if call]
        self._pool.pump()
        # With the relay on, a full bootstrap may change what these two read.
        if not (
            claim.full and (modes.relay_is_on(self._layout, self._request.env) or modes.x_mode(self._layout))
        ):
            self._ask_supervision(claim)
            # The drain that we wait for runs the guard itself.
            if not claim.held or self._request.settings.wakes != "drain":
                self._guard = scripts.guard(claim.held)
        findings = [finding for call in calls for finding in replies.bootstrap(call.wait())]
        return [*findings, *self.probe.findings]

    def wakes(self, claim: Claim, read_home: Callable[[], Snapshot]) -> Wakes:
        wakes = self.drain(self._tools, claim)
        wakes.replay_outcomes()
        return wakes.collect(read_home)

    def drain(self, tools: Tools, claim: Claim) -> CheckoutWakes:
        return CheckoutWakes(tools, self._scripts, claim, self._guard, self._await_drain)

    def _await_drain(self, call: Script) -> None:
        if self._network:
            self._network.harvest_during(call)

    def _ask_supervision(self, claim: Claim) -> tuple[Supervising, Script | None]:
        """An earlier call stands, unless the home's mode has changed since."""
        layout = self._layout
        asked = Supervising(claim.harness, claim.held, modes.read_afk(layout).daemon, modes.x_mode(layout))
        if asked not in self._supervision:
            self._supervision[asked] = self._scripts.supervision(asked)
        return asked, self._supervision[asked]

    def supervision(self, claim: Claim) -> Supervision:
        ours = super().supervision(claim)._replace(warnings=extensions.warnings(self._layout, claim.harness))
        asked, call = self._ask_supervision(claim)
        # 2 is a script's answer to a flag that it does not know.
        if (result := wait(call)) and result.status == 2:
            result = wait(self._scripts.supervision(asked, with_mode=False))
        if not result:
            return ours
        lines = replies.supervision(result) or ours.lines
        return Supervision(claim.harness, [*ours.warnings, *result.notices], lines)

    def public_commitments(self, claim: Claim) -> Callable[[], list[str]]:
        # Not in a read-only run: older scripts delete settled records as they list them.
        wanted = claim.held and modes.public_records(self._layout, self._request.env)
        if not (call := self._scripts.public_commitments() if wanted else None):
            return super().public_commitments(claim)
        self._pool.pump()

        def lines() -> list[str]:
            result = call.wait()
            how = "see `bin/fm-public-followup.sh consume` and `deliver <id>`"
            todo = [f"These public replies are still owed: {how}."] if result.lines else []
            return [*result.lines, *result.notices, *todo]

        return lines

    def network(self, claim: Claim) -> Network:
        if not self._network:
            return super().network(claim)
        earlier = self.undelivered_results()
        return with_earlier(self._network.collect(), earlier)

    def prepare_network_report(self) -> None:
        if self._network:
            self._network.prepare_report()

    def await_network_start(self) -> list[Finding]:
        return self._network.await_start() if self._network else []

    def housekeeping(self, claim: Claim) -> list[Finding]:
        return start_housekeeping(self._layout, self._store, self._pool.env, claim.full)

    def swept(self) -> bool:
        sweeps = [script for script in self._scripts.started if script.name in SWEEPERS]
        if self.await_network_start():
            return False
        return not any(script.wait().trouble for script in sweeps)

    def timings(self) -> list[Timing]:
        return [Timing("companion", script.name, script.job.took) for script in self._scripts.started]
