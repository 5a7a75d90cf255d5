"""A throwaway folder with its own home, tmux server and stand-in programs, for `demo` and `compare`.

This keeps a session away from the user's fleet, but does not confine a program that opens other paths.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from fmstart.harnesses import HARNESSES
from fmstart.home import files
from fmstart.process import command
from fmstart.process.deadline import Deadline
from fmstart.process.fork import describe_exit
from fmstart.process.jobs import Pool
from fmstart.process.teardown import MARKER
from fmstart.status.errors import OperatorError
from fmstart.status.running import cancellable, with_pool
from fmstart_backends import tmux

T = TypeVar("T")

USUAL_HARNESS = next(harness.name for harness in HARNESSES if harness.pages)
_LONGEST_TMPDIR = 55
"""The path of a socket is limited to about 100 bytes."""


class Sandbox:
    def __init__(self, folder: Path, marker: str, deadline: Deadline) -> None:
        self.folder, self.home, self.deadline = folder, folder / "home", deadline
        for name in ("bin", "user", "agent"):
            (folder / name).mkdir()
        # Nothing else is inherited, so nothing leads to the user's own fleet, keys or tmux server.
        self.env = {
            "PATH": os.pathsep.join([str(folder / "bin"), *map(os.path.abspath, os.get_exec_path())]),
            "HOME": str(folder / "user"),
            "TMPDIR": str(folder),
            "TMUX_TMPDIR": str(folder),
            "LANG": os.environ.get("LANG", "C"),
            "GIT_CONFIG_NOSYSTEM": "1",
            MARKER: marker,
        }

    def add_stand_ins(self, scripts: Mapping[str, str]) -> None:
        """Shell code, by the name of the program that it replaces."""
        for name, body in scripts.items():
            (self.folder / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
            (self.folder / "bin" / name).chmod(0o755)

    def open_windows(self, session: str, commands: Mapping[str, Sequence[str]]) -> None:
        """Start the tmux server, with a command in each named window. Without tmux, do nothing."""
        if not (program := tmux.command()):
            return
        (sockets := self.folder / f"tmux-{os.getuid()}").mkdir(0o700)
        # Name the socket: given a TMUX_TMPDIR that it cannot use, tmux falls back to the user's own server.
        server = [program, "-S", str(sockets / "default"), "-f", os.devnull]
        opening = ["new-session", "-d", "-s", session]
        for name, argv in commands.items():
            self.call(*server, *opening, "-n", name, *argv, trouble="tmux did not start")
            opening = ["new-window", "-d", "-t", f"={session}:"]

    def as_agent(self, harness: str, *argv: str) -> list[str]:
        """`argv`, run below a shell that has the harness's name: only an agent's child gets the lock."""
        if not (agent := self.folder / "agent" / harness).exists():
            agent.symlink_to(shutil.which("bash") or "/bin/sh")
        # The `exit` keeps the shell from replacing itself with the command.
        return [str(agent), "-c", '"$@"; exit $?', harness, *argv]

    def call(self, *argv: str, trouble: str = "") -> str:
        """What the command printed. If it fails, an OperatorError opens with `trouble`."""
        outcome = command.run(argv, self.env, self.deadline, merge=True)
        text = files.decode(outcome.stdout)
        if not outcome.ok:
            trouble = trouble or f"{os.path.basename(argv[0])} failed"
            raise OperatorError(f"{trouble}: {text.strip()[-500:] or self.ending(outcome)}")
        return text

    def ending(self, outcome: command.Outcome) -> str:
        failure = outcome.failure
        return failure.describe(self.deadline.seconds) if failure else describe_exit(outcome.status)


def run(name: str, seconds: int, work: Callable[[Sandbox], T]) -> T:
    """Run `work` as one job, whose teardown ends the tmux server and whatever else is left running."""
    base = tempfile.gettempdir() if len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TMPDIR else "/tmp"
    with cancellable() as latch, tempfile.TemporaryDirectory(prefix=f"fmstart-{name}-", dir=base) as folder:
        # A result comes back in a list, to tell it from an error's text.
        def job(deadline: Deadline, env: dict[str, str]) -> list[T] | str:
            try:
                return [work(Sandbox(Path(folder).resolve(), env[MARKER], deadline))]
            except (OperatorError, OSError) as error:
                return str(error)

        def wait(pool: Pool) -> list[T] | str:
            done = pool.wait(pool.submit(job, seconds))
            return done.value or (done.failure and done.failure.cause) or f"it was cut short at {seconds} s"

        result = with_pool(wait, seconds + 10, latch)
    if isinstance(result, str):
        raise OperatorError(f"`fmstart {name}` could not run: {result}")
    return result[0]
