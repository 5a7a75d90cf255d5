"""A command in a job of its own: bounded, ended with all that it started, and with its output kept."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fmstart.model import Finding
from fmstart.pending import spool
from fmstart.process import command
from fmstart.process.deadline import Deadline
from fmstart.process.fork import describe_exit
from fmstart.process.jobs import Pool


class ScriptResult(NamedTuple):
    lines: list[str]
    status: int | None
    """None unless it ran to its own end."""
    trouble: str
    """What went wrong, as the rest of a sentence; empty for exit 0."""
    name: str

    @property
    def findings(self) -> list[Finding]:
        if not self.trouble:
            return []
        failed = script_failed(self.name, self.trouble)
        return [failed._replace(kind="script-cut-short") if self.status is None else failed]

    @property
    def notices(self) -> list[str]:
        return [finding.text for finding in self.findings]


def script_failed(name: str, trouble: str, effect: str = "what it reports may be incomplete") -> Finding:
    return Finding("script-failed", "error", name, f"COMPANION_FAILED: {name} {trouble}; {effect}", trouble)


class Script:
    def __init__(
        self,
        pool: Pool,
        argv: Sequence[str],
        env: Mapping[str, str],
        seconds: float,
        *,
        merge: bool = True,
        into: str = "",
    ) -> None:
        """`env` adds to the pool's. `into` is a spool, for a script that prints its lines only once."""
        self.name = os.path.basename(argv[0])
        self._pool = pool
        self._into = into

        def work(deadline: Deadline, base_env: dict[str, str]) -> command.Outcome:
            return command.run(argv, {**base_env, **env}, deadline, merge=merge, into=into)

        self.job = pool.submit(work, seconds)

    def wait(self) -> ScriptResult:
        outcome = self._pool.wait(self.job).value or command.Outcome(failure=self.job.failure)
        lines = command.output_lines(outcome.stdout)
        if self._into and os.path.exists(self._into):
            lines = spool.read_lines(self._into)
        lines = lines if any(map(str.strip, lines)) else []
        if outcome.failure:
            return ScriptResult(lines, None, outcome.failure.describe(self.job.seconds), self.name)
        return ScriptResult(
            lines, outcome.status, describe_exit(outcome.status) if outcome.status else "", self.name
        )
