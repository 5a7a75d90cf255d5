"""Work that outlives the run: in a session of its own, with no marker, so that no teardown takes it."""

import os
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from fmstart.process import fork, table
from fmstart.process.deadline import Deadline
from fmstart.process.teardown import MARKER, keep_across_exec

_READY_WITHIN = 5.0


class Detached:
    """Not daemonised: it stays our child while we live, so that it can find our ancestors among its own."""

    def __init__(self, prepare: Callable[[], object], main: Callable[[], object], *keep: int) -> None:
        """Run `prepare` and then `main` in a new process, which inherits the descriptors in `keep`.

        Returns only after `prepare`, which can record the process. Raises OSError if either step fails.
        """

        def serve(fd: int) -> None:
            os.setsid()
            try:
                prepare()
            except OSError as error:
                fork.send(fd, error)
                raise
            os.close(fd)
            main()

        self.pid, receiver = fork.fork(serve, *keep)
        self._code: int | None = None
        deadline = Deadline(_READY_WITHIN)
        while not (errors := receiver.receive()) and receiver.open and not deadline.passed:
            fork.wait_readable([receiver.fd], deadline.left)
        if errors or receiver.open:
            receiver.close()
            self.abort()
            raise errors[0] if errors else OSError("its process did not come up")

    @classmethod
    def command(
        cls,
        argv: Sequence[str],
        env: Mapping[str, str],
        output: int | None = None,
        *inherited: int,
        announce_to: int | None = None,
    ) -> "Detached":
        """Run a program, with both of its streams on the descriptor `output`, or discarded.

        The new process first writes its pid and start time to `announce_to`, so that whoever reads that pipe
        learns of it even if the caller is killed meanwhile.
        """

        def execute() -> None:
            if announce_to is not None:
                pid, started = table.identify(os.getpid()) or (os.getpid(), -1)
                os.write(announce_to, f"{pid} {started}".encode())
            if output is not None:
                os.dup2(output, 1)
                os.dup2(output, 2)
            for fd in inherited:
                keep_across_exec(fd)
            for number in fork.IGNORED_BY_PYTHON:
                signal.signal(number, signal.SIG_DFL)
            try:
                # Success closes the pipe, which is what the caller waits for.
                os.execve(argv[0], list(argv), {name: value for name, value in env.items() if name != MARKER})
            except OSError as error:
                raise OSError(error.errno, error.strerror, argv[0]) from None

        return cls(execute, lambda: None, *(fd for fd in (output, announce_to, *inherited) if fd is not None))

    @property
    def code(self) -> int | None:
        """The exit code, negative for a signal; None while it runs."""
        if self._code is None:
            self._code = fork.reap(self.pid)
        return self._code

    def abort(self) -> None:
        """Kill this process only: it may by now have started a server that the user needs."""
        if self.code is None:
            with suppress(OSError):
                os.kill(self.pid, signal.SIGKILL)
