"""Work that outlives the run: in a session of its own, with no marker, so that no teardown takes it."""

import os
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from fmstart.process import channel, fork
from fmstart.process.deadline import Deadline
from fmstart.process.scope import MARKER

_LAUNCH_WITHIN = 5.0


def fork_detached(announce: Callable[[], object], main: Callable[[], object], keep: int) -> None:
    """Run `announce` and then `main` in a process that is neither our child nor in our session.

    Returns once `announce` has, so that no such process exists unrecorded. Else raises OSError.
    """

    def serve(fd: int) -> None:
        try:
            announce()
        except OSError as error:
            channel.send(fd, error)
            raise
        with suppress(BrokenPipeError):
            channel.send(fd, None)
        os.close(fd)
        main()

    def launch(fd: int) -> None:
        os.setsid()
        try:
            fork.fork(lambda: serve(fd), fd, keep)
        except OSError as error:
            channel.send(fd, error)

    pid, receiver = fork.fork_reporting(launch, keep)
    deadline = Deadline(_LAUNCH_WITHIN)
    while not (said := receiver.receive()) and receiver.open and not deadline.passed:
        fork.wait_readable([receiver.fd], deadline.left)
    receiver.close()
    error = said[0] if said else OSError("its process did not come up")
    # The go-between has done its part. It is unreaped, so its pid and group are still its own.
    for kill in (os.kill, os.killpg) if error else (os.kill,):
        with suppress(OSError):
            kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    if error:
        raise error


class Launcher:
    """A detached command. It is our child while we live, since firstmate's scripts look at their ancestry."""

    def __init__(self, argv: Sequence[str], env: Mapping[str, str], output: int, seconds: float = 0) -> None:
        import subprocess  # Slow to import, and only a checkout needs it.

        unmarked = {name: value for name, value in env.items() if name != MARKER}
        # Not posix_spawn, which some builds of Python have without setsid.
        self._process = subprocess.Popen(
            argv, env=unmarked, stdout=output, stderr=output, start_new_session=True
        )
        self._deadline = Deadline(seconds)
        self.code: int | None = None

    def settled(self) -> bool:
        """Whether it has ended, or has had its time."""
        self.code = self._process.poll()
        return self.code is not None or self._deadline.passed

    def abort(self) -> None:
        """Its own pid only: what it has started may by now include the user's multiplexer."""
        self._process.kill()
