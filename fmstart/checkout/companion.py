"""Running a companion: bounded, in a job of its own, and never losing what it printed."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fmstart.home import files
from fmstart.process import command, spool
from fmstart.process.deadline import Deadline
from fmstart.process.fork import describe_exit
from fmstart.process.jobs import Pool


class Said(NamedTuple):
    lines: list[str]
    status: int | None
    """None unless it ran to its own end."""
    trouble: str
    """What went wrong, as the rest of a sentence; empty for exit 0."""
    name: str

    @property
    def notices(self) -> list[str]:
        if not self.trouble:
            return []
        return [f"COMPANION_FAILED: {self.name} {self.trouble}; what it reports may be incomplete"]


class Companion:
    def __init__(
        self,
        pool: Pool,
        argv: Sequence[str],
        env: Mapping[str, str],
        seconds: float,
        *,
        merge: bool,
        into: str,
    ) -> None:
        """`into` is a spool, for a script that does not print the same lines twice."""
        self.name = os.path.basename(argv[0])
        self._pool = pool
        self._into = into

        def work(deadline: Deadline, base_env: dict[str, str]) -> command.Outcome:
            return command.run(argv, {**base_env, **env}, deadline, merge=merge, into=into)

        self.job = pool.submit(work, seconds)

    def wait(self) -> Said:
        outcome = self._pool.wait(self.job).value
        lines = files.split_lines(files.decode(outcome.stdout)) if outcome else []
        if self._into and os.path.exists(self._into):
            lines = spool.read_lines(self._into)
        status = outcome.status if outcome and outcome.ending == "exited" else None
        return Said(lines if any(map(str.strip, lines)) else [], status, self._trouble(outcome), self.name)

    def _trouble(self, outcome: command.Outcome | None) -> str:
        match outcome.ending if outcome else self.job.failure:
            case "exited":
                return describe_exit(outcome.status) if outcome and outcome.status else ""
            case "timeout":
                return f"hit its {max(1, round(self.job.seconds))}s bound and was ended"
            case "overflow":
                return f"printed more than {command.OUTPUT_LIMIT >> 20} MiB and was ended"
            case "died":
                return f"was cut short: {self.job.cause}"
            case _:
                return f"could not be started: {outcome.cause if outcome else self.job.cause}"
