"""A child that leads a session of its own, watched from outside.

Unlike a job, neither the child nor its watcher adopts orphans, so neither comes to own detached work.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any, NamedTuple, TypeVar

from fmstart.process import command, fork, table, teardown
from fmstart.process.command import Failure, Outcome
from fmstart.process.deadline import Deadline
from fmstart.process.signals import Latch
from fmstart.process.table import Identity, identify, other_sessions
from fmstart.process.teardown import Scope

T = TypeVar("T")
Send = Callable[[object], None]


class _Raised(NamedTuple):
    error: str


class Supervised:
    def __init__(self, main: Callable[[Send], None], marker: str, latch: Latch) -> None:
        """Raises OSError when no process can be started."""
        self._latch = latch
        self._scope = Scope(marker, since=table.own_start(), detaches=True)
        parent, older_sessions = os.getpid(), other_sessions()
        self._pid, self._receiver = fork.fork(lambda fd: self._serve(main, parent, fd))
        # Most of the machine's processes are in the older sessions, and reading each would slow every start.
        self._older_sessions = older_sessions - {self._pid}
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
        """What the child has sent, after waiting up to `seconds` for a value, the child's end or a signal."""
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
        """The run's processes now. They are remembered, in case they later lose every other tie."""
        if not (survey := teardown.Survey(self._older_sessions)).table:
            return self._scope.known
        # The child's own group is left out, because detached work passes through that group.
        known = frozenset(entry.identity for entry in survey.members(self._scope) if entry.group != self._pid)
        self._scope = self._scope._replace(known=known)
        return known

    def end(self) -> None:
        """Leave nothing of the run but its detached work."""
        teardown.end(self._scope, self._older_sessions)
        if self.code is None:
            fork.reap(self._pid)
        self._receiver.close()


@contextmanager
def computing(work: Callable[[str], T], seconds: float, latch: Latch) -> Iterator[Callable[[], T | Failure]]:
    """Start `work` in a supervised child, and at the block's end, end all that it started.

    `work` is given the marker for its commands. The block gets a function that waits for the result.
    """
    marker, deadline = f"call-{os.getpid()}-{os.urandom(4).hex()}/", Deadline(seconds)
    child = Supervised(lambda send: send(work(marker)), marker, latch)

    def result() -> T | Failure:
        values: list[T] = child.receive(0)
        while not values and child.code is None and not deadline.passed and not latch.caught:
            values = child.receive(0.1)
        if values:
            return values[0]
        if child.code is None and not child.error:
            return Failure("timeout", f"a process of fmstart took over {seconds:.0f}s")
        return Failure("died", child.error or f"a process of fmstart {fork.describe_exit(child.code or 0)}")

    try:
        yield result
    finally:
        child.end()


def run_command(argv: Sequence[str], env: Mapping[str, str], seconds: float) -> Outcome:
    """`command.run` outside a job. If the caller is killed, the command gets SIGTERM and can clean up."""
    deadline = Deadline(seconds)

    def work(marker: str) -> Outcome:
        teardown.mark_commands(marker, marked := dict(env))
        return command.run(argv, marked, deadline)

    try:
        # The child gets a second more than the command, to report a timeout.
        with closing(Latch()) as latch, computing(work, seconds + 1, latch) as result:
            outcome = result()
    except OSError as error:
        outcome = Failure.to_start(error)
    return Outcome(failure=outcome) if isinstance(outcome, Failure) else outcome
