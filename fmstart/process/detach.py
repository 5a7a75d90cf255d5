"""Work that outlives the run: in a session of its own, with no marker, so that no teardown takes it."""

import os
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from fmstart.process import command, fork
from fmstart.process.deadline import Deadline
from fmstart.process.scope import MARKER


def fork_detached(main: Callable[[], object], keep: int) -> None:
    """Run `main` in a process that is neither our child nor in our session."""

    def launch() -> None:
        os.setsid()
        fork.fork(main, keep)

    if os.waitpid(fork.fork(launch, keep), 0)[1]:
        raise OSError("its process could not be started")


class Launcher:
    """A detached command. It is our child while we live, since firstmate's scripts look at their ancestry."""

    def __init__(self, argv: Sequence[str], env: Mapping[str, str], output: int, seconds: float = 0) -> None:
        unmarked = {name: value for name, value in env.items() if name != MARKER}
        self._pid = command.spawn(argv, unmarked, output, output, session=True)
        self._deadline = Deadline(seconds)
        self.code: int | None = None

    def settled(self) -> bool:
        """Whether it has ended, or has had its time."""
        if self.code is None:
            self.code = fork.reap(self._pid)
        return self.code is not None or self._deadline.passed

    def abort(self) -> None:
        """Its own pid only: what it has started may by now include the user's multiplexer."""
        with suppress(OSError):
            os.kill(self._pid, signal.SIGKILL)
