"""A child that leads a session of its own, watched from outside."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

from fmstart.process import channel, fork, teardown
from fmstart.process.scope import Scope
from fmstart.process.signals import Latch
from fmstart.process.table import Identity, identify, other_sessions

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
                channel.send(fd, value)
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
