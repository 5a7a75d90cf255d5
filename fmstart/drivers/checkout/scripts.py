"""The calls that a session start makes to a checkout: their arguments, variables and bounds."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from fmstart.home.layout import LOCK_SCRIPT, Layout
from fmstart.pending.script import Script, ScriptResult
from fmstart.pending.spool import Spools
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Pool

BOOTSTRAP = "fm-bootstrap.sh"
_CLEANUP = "fm-herdr-session-cleanup.sh"
SWEEPERS = (_CLEANUP, BOOTSTRAP)
"""In a full start, these repair the home."""
HARNESS = "fm-harness.sh"
SUMMARY = "fm-home-summary-refresh.sh"
NETWORK = "fm-startup-network.sh"
SCAN = "fm-inactive-reconcile.sh"
DRAIN = "fm-wake-drain.sh"
SUPERVISION = "fm-supervision-instructions.sh"

# A bound is a share of the time left, so that however many calls hang, the later stages get some.
_QUICK = (0.2, 10.0)
_SLOW = (0.3, 60.0)
_DRAINING = (0.7, float("inf"))


def home_variables(layout: Layout) -> dict[str, str]:
    return {"FM_HOME": layout.home, "FM_STATE_OVERRIDE": layout.state}


class Supervising(NamedTuple):
    """All that the supervision text depends on."""

    harness: str
    held: bool
    daemon: str | None
    x_mode: bool


class Scripts:
    """A method returns None if the checkout lacks its script."""

    def __init__(self, layout: Layout, pool: Pool, deadline: Deadline, spools: Spools) -> None:
        self._layout = layout
        self._pool = pool
        self._deadline = deadline
        self._spools = spools
        self.started: list[Script] = []

    def has(self, name: str) -> bool:
        return os.path.exists(self._layout.script(name))

    def _start(
        self,
        name: str,
        *args: str,
        bound: tuple[float, float] = _QUICK,
        env: Mapping[str, str] | None = None,
        merge: bool = True,
        spool_for: str = "",
    ) -> Script | None:
        if not self.has(name):
            return None
        into = self._spools.new(spool_for, f"{len(self.started):02}") if spool_for else ""
        argv = [self._layout.script(name), *args]
        return self._keep(
            Script(self._pool, argv, env or {}, self._deadline.share(*bound), merge=merge, into=into)
        )

    def _keep(self, script: Script) -> Script:
        self.started.append(script)
        return script

    def lock(self) -> Script | None:
        return self._start(LOCK_SCRIPT, bound=_SLOW)

    def harness(self) -> Script | None:
        return self._start(HARNESS, merge=False)

    def role(self) -> Script | None:
        env = {"FM_HOME": self._layout.home, "FM_CONFIG_OVERRIDE": self._layout.config}
        return self._start("fm-role.sh", "report", env=env, merge=False)

    def ask(self, name: str, argv: list[str]) -> Script:
        """A quick command that is not one of the checkout's scripts."""
        call = Script(self._pool, argv, {}, self._deadline.share(*_QUICK), merge=False)
        call.name = name
        return self._keep(call)

    def herdr_cleanup(self, stage: str) -> Script | None:
        return self._start(_CLEANUP, bound=_SLOW, spool_for=stage)

    def bootstrap(self, stage: str, held: bool, full: bool, probed: Mapping[str, str]) -> Script | None:
        env = {"FM_BOOTSTRAP_NETWORK": "skip", **probed}
        if not full:
            env["FM_BOOTSTRAP_DETECT_ONLY"] = "1"
            env["FM_BOOTSTRAP_LOCKED"] = str(int(held))
        # A sweep reports what it changed only once.
        return self._start(BOOTSTRAP, bound=_SLOW, env=env, spool_for=stage if full else "")

    def guard(self, held: bool) -> Script | None:
        return self._start("fm-guard.sh", env={} if held else {"FM_GUARD_READ_ONLY": "1"})

    def seed_outcome_tail(self) -> Script | None:
        return self._start("fm-branch-outcome.sh", "seed-tail", env=home_variables(self._layout))

    def sweep_leases(self) -> Script | None:
        return self._start("fm-lease.sh", "sweep", env=home_variables(self._layout), merge=False)

    def replay_outcomes(self, stage: str) -> Script | None:
        return self._start(
            "fm-branch-outcome.sh", "startup-replay", env=home_variables(self._layout), spool_for=stage
        )

    def drain(self, stage: str) -> Script | None:
        return self._start(DRAIN, bound=_DRAINING, spool_for=stage)

    def supervision(self, asked: Supervising, with_mode: bool = True) -> Script | None:
        args = ["--harness", asked.harness, "--read-only", str(int(not asked.held))]
        args += ["--afk", str(int(bool(asked.daemon)))]
        # Older scripts know no quiet mode. They are asked only when it matters.
        if with_mode and (asked.daemon == "quiet" or not self._layout.is_older):
            args += ["--afk-mode", asked.daemon or "away"]
        return self._start(SUPERVISION, *args, "--x-mode", str(int(asked.x_mode)))

    def public_commitments(self) -> Script | None:
        return self._start("fm-public-followup.sh", "pending", merge=False)

    def harvest(self, stage: str) -> Script | None:
        return self._start(NETWORK, "harvest", "--pid", str(os.getpid()), spool_for=stage)

    def network_report(self) -> Script | None:
        return self._start(NETWORK, "report")


def wait(script: Script | None) -> ScriptResult | None:
    return script.wait() if script else None
