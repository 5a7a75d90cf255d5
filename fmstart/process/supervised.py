"""A child that leads a session of its own, watched from outside."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from fmstart.process import command, fork, table, teardown
from fmstart.process.command import Failure, Outcome
from fmstart.process.deadline import Deadline
from fmstart.process.signals import Latch
from fmstart.process.table import Identity, identify, other_sessions
from fmstart.process.teardown import Scope, mark_commands

Send = Callable[[object], None]


class _Raised(NamedTuple):
    error: str


class Supervised:
    def __init__(self, main: Callable[[Send], None], marker: str, since: float, latch: Latch) -> None:
        """`since` is the caller's own start. Raises OSError when there is no process to be had."""
        self._latch = latch
        self._scope = Scope(marker, since=since, detaches=True)
        parent, elsewhere = os.getpid(), other_sessions()
        self._pid, self._receiver = fork.fork_reporting(lambda fd: self._serve(main, parent, fd))
        # Most of the machine's processes are in these, and looking at each would slow every start.
        self._elsewhere = elsewhere - {self._pid}
        self.identity = identify(self._pid) or Identity(self._pid, -1)
        self._scope = self._scope._replace(leader=self.identity)
        self.code: int | None = None
        self.error = ""

    def _serve(self, main: Callable[[Send], None], parent: int, fd: int) -> None:
        os.setsid()
        fork.end_with(parent, self._scope)

        def send(value: object) -> None:
            try:
                fork.send(fd, value)
            except BrokenPipeError:
                fork.abandon(self._scope)

        try:
            main(send)
        except Exception as error:
            send(_Raised(fork.describe_error(error)))
            raise

    def receive(self, seconds: float) -> list[Any]:
        """What the child has sent, waiting up to `seconds` for that, for its end or for a signal."""
        fork.wait_readable([self._latch.fd, *([self._receiver.fd] if self._receiver.open else [])], seconds)
        self._latch.clear()
        # Reaped before reading, so that nothing sent before the end can be missed.
        if self.code is None:
            self.code = fork.reap(self._pid)
        values = self._receiver.receive()
        if values and isinstance(values[-1], _Raised):
            self.error = values.pop().error
        return values

    def census(self) -> frozenset[Identity]:
        """The run's processes now. They are remembered, in case they later lose every other tie to it."""
        # Not those in the child's own group: detached work passes through it on its way out.
        if not (survey := teardown.Survey(self._elsewhere)).table:
            return self._scope.known
        found = survey.find(self._scope)
        known = frozenset(entry.identity for entry in found if entry.group != self._pid)
        self._scope = self._scope._replace(known=known)
        return known

    def end(self) -> None:
        """Leave nothing of the run but its detached work."""
        teardown.end(self._scope, self._elsewhere)
        if self.code is None:
            fork.reap(self._pid)
        self._receiver.close()


_SLACK = 1.0


def run_command(argv: Sequence[str], env: Mapping[str, str], seconds: float) -> Outcome:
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
