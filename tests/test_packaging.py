"""Installed outside the source tree, the command still prints a real fleet's digest."""

import shutil
from pathlib import Path

import psutil
import pytest

from tests.support import wheel
from tests.support.reading import verdicts


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_install_from_a_wheel_or_a_git_url(world, tmux, real, route):
    source, venv = wheel.copy_source(world.dir / "source"), world.dir / "venv"
    if route == "git":
        real("git")
        for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "source"]):
            world.call("git", *command, cwd=source)
    site = wheel.install(f"git+file://{source}" if route == "git" else source, venv)
    (site / "psutil").symlink_to(Path(psutil.__file__).parent)
    shutil.rmtree(source)

    world.commands = venv / "bin"
    tmux.task("live")
    world.task("gone")
    assert verdicts(world.digest()) == {"gone": "dead", "live": "alive"}
