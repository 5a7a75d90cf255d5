"""`fmstart demo`: the real digest of a throwaway fleet on a private tmux server."""

import os

from fmstart.cli import sandbox
from fmstart.cli.demo_fleet import SESSION, TASKS, write_home
from fmstart.cli.sandbox import Sandbox
from fmstart.home import layout, settings
from fmstart.install import commands
from fmstart.process import spawned
from fmstart.status import survey
from fmstart.status.records import Overview
from fmstart_backends import tmux

_BOUND = settings.PREFIX + "ENDPOINT_TIMEOUT"
_LIFETIME = 150
_PANES = {"agent": ("sleep", str(2 * _LIFETIME)), "shell": ("/bin/sh", "-i")}
_STAND_INS = {"herdr": f"exec sleep {_LIFETIME}", "gh": "exit 0"}


def digest_text(coloured: bool) -> str:
    """What `fm-session-start` prints."""
    argv = [os.path.join(commands.locate().folder, commands.DIGEST), "--max-bytes", "0"]

    def start(box: Sandbox) -> str:
        _build(box)
        return box.call(*box.as_agent(sandbox.USUAL_HARNESS, *argv, *["--color"] * coloured))

    return sandbox.run("demo", _LIFETIME, start)


def records() -> Overview:
    """What `fmstart status` shows."""

    def read(box: Sandbox) -> Overview:
        _build(box)
        arguments = layout.resolve(env=box.env), survey.Reach()
        return spawned.call(survey.read_in_subprocess, arguments, box.env, box.deadline.left)

    return sandbox.run("demo", _LIFETIME, read)


def missing_tmux() -> str:
    return (
        ""
        if tmux.command()
        else f"tmux is not installed, so its tasks show `error`. To get it: {tmux.INSTALL}."
    )


def _build(box: Sandbox) -> None:
    write_home(box.home)
    # In a checkout, the working directory would make that the root.
    os.chdir(box.home)
    box.env |= {"FM_HOME": str(box.home), _BOUND: os.environ.get(_BOUND) or "2"}
    box.add_stand_ins(_STAND_INS)
    panes = {f"fm-{task.id}": _PANES[task.window] for task in TASKS if task.window in _PANES}
    box.open_windows(SESSION, panes)
