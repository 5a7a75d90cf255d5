"""`fmstart demo`: the real digest of a throwaway fleet on a private tmux server.

All of it runs in one job, so the usual teardown ends the server however the demo ends.
"""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from fmstart.cli.demo_fleet import SESSION, TASKS, write_home
from fmstart.home import files, layout, settings
from fmstart.install import commands
from fmstart.process import command, spawned
from fmstart.process.deadline import Deadline
from fmstart.process.fork import describe_exit
from fmstart.process.jobs import Pool
from fmstart.status import survey
from fmstart.status.errors import OperatorError
from fmstart.status.records import Overview
from fmstart.status.running import cancellable, with_pool
from fmstart_backends import tmux

T = TypeVar("T")

_BOUND = settings.PREFIX + "ENDPOINT_TIMEOUT"
_LIFETIME = 150
_PANES = {"agent": ("sleep", str(2 * _LIFETIME)), "shell": ("/bin/sh", "-i")}
_STAND_INS = {"herdr": f"exec sleep {_LIFETIME}", "gh": "exit 0"}
_NOT_INHERITED = ("FM_", "TMUX", "CLAUDE", "HERDR", "ENV", "BASH_ENV")
_LONGEST_TMPDIR = 55
"""The path of a socket is limited to about 100 bytes."""


def digest_text(coloured: bool) -> str:
    """What `fm-session-start` prints, with a shell of the right name standing in for the agent."""
    program = os.path.join(commands.locate().folder, commands.DIGEST)

    def run(folder: Path, deadline: Deadline, env: dict[str, str]) -> command.Outcome:
        (agent := folder / "claude").symlink_to(shutil.which("bash") or "/bin/sh")
        argv = [str(agent), "-c", f'"$FMSTART_DEMO" --max-bytes 0 {"--color" * coloured}; exit $?']
        return command.run(argv, {**env, "FMSTART_DEMO": program}, deadline, merge=True)

    outcome = _in_demo_fleet(run)
    if not outcome.ok:
        raise OperatorError(f"the demo's {commands.DIGEST} failed: {_reason(outcome)}")
    return files.decode(outcome.stdout)


def records() -> Overview:
    """What `fmstart status` shows."""

    def read(_folder: Path, deadline: Deadline, env: dict[str, str]) -> Overview:
        return spawned.call(survey.alone, (layout.resolve(env=env), survey.Reach()), env, deadline.left)

    return _in_demo_fleet(read)


def missing_tmux() -> str:
    return (
        ""
        if tmux.command()
        else f"tmux is not installed, so its tasks show `error`. To get it: {tmux.INSTALL}."
    )


def _in_demo_fleet(look: Callable[[Path, Deadline, dict[str, str]], T]) -> T:
    base = tempfile.gettempdir() if len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TMPDIR else "/tmp"
    with cancellable() as latch, tempfile.TemporaryDirectory(prefix="fmstart-demo-", dir=base) as name:
        folder = Path(name)

        def work(deadline: Deadline, env: dict[str, str]) -> T | str:
            env = _build(folder, env)
            trouble = _start_tmux(folder, deadline, env)
            # In a checkout, the working directory would make that the root.
            os.chdir(folder / "home")
            return trouble or look(folder, deadline, env)

        def run(pool: Pool) -> T | str:
            job = pool.wait(pool.submit(work, _LIFETIME))
            return job.value or (job.failure and job.failure.cause) or "it ran out of time"

        found = with_pool(run, _LIFETIME + 10, latch)
    if isinstance(found, str):
        raise OperatorError(f"the demo could not run: {found}")
    return found


def _build(folder: Path, inherited: dict[str, str]) -> dict[str, str]:
    """Write the home, and return an environment that leads nowhere else."""
    write_home(folder / "home")
    (folder / "bin").mkdir()
    for name, body in _STAND_INS.items():
        (folder / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / "bin" / name).chmod(0o755)
    return {name: value for name, value in inherited.items() if not name.startswith(_NOT_INHERITED)} | {
        "PATH": os.pathsep.join([str(folder / "bin"), *map(os.path.abspath, os.get_exec_path())]),
        "FM_HOME": str(folder / "home"),
        _BOUND: inherited.get(_BOUND) or "2",
        "TMUX_TMPDIR": str(folder),
        "TMPDIR": str(folder),
    }


def _start_tmux(folder: Path, deadline: Deadline, env: dict[str, str]) -> str:
    """Returns why it failed."""
    if not (program := tmux.command()):
        return ""
    (sockets := folder / f"tmux-{os.getuid()}").mkdir(0o700)
    # Named outright: given a TMUX_TMPDIR that it cannot use, tmux falls back to the user's own server.
    argv = [program, "-S", str(sockets / "default"), "-f", os.devnull]
    opening = ["new-session", "-d", "-s", SESSION]
    for task in TASKS:
        if pane := _PANES.get(task.window):
            outcome = command.run([*argv, *opening, "-n", f"fm-{task.id}", *pane], env, deadline)
            if not outcome.ok:
                return f"tmux did not start: {_reason(outcome)}"
            opening = ["new-window", "-d", "-t", f"={SESSION}:"]
    return ""


def _reason(outcome: command.Outcome) -> str:
    message = files.decode(outcome.stderr or outcome.stdout).strip().rpartition("\n")[2]
    return (
        outcome.failure.describe(_LIFETIME) if outcome.failure else message or describe_exit(outcome.status)
    )
