"""One bounded command, for a caller that is not itself inside a job."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing

from fmstart.process import command, table
from fmstart.process.command import Outcome
from fmstart.process.deadline import Deadline
from fmstart.process.failure import Failure
from fmstart.process.marker import mark_commands
from fmstart.process.signals import Latch
from fmstart.process.supervised import Send, Supervised

_SLACK = 1.0


def run(argv: Sequence[str], env: Mapping[str, str], seconds: float) -> Outcome:
    """Nothing that the command started is left. If the caller is killed, it gets TERM and can clean up."""
    marker = f"once-{os.getpid()}-{os.urandom(4).hex()}/"
    me = table.identify(os.getpid())
    deadline, patience = Deadline(seconds), Deadline(seconds + _SLACK)
    outcomes: list[Outcome] = []

    def main(send: Send) -> None:
        mark_commands(marker, marked := dict(env))
        send(command.run(argv, marked, deadline))

    with closing(Latch()) as latch:
        try:
            child = Supervised(main, marker, me.started if me else 0.0, latch)
        except OSError as error:
            return Outcome(failure=Failure.to_start(error))
        try:
            while child.code is None and not patience.passed:
                outcomes += child.receive(patience.left)
        finally:
            child.end()
    if outcomes:
        return outcomes[0]
    return Outcome(failure=Failure("timeout" if patience.passed else "died", child.error or "it was killed"))
