"""Installed outside the source tree, the command still prints a real fleet's digest."""

import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.reading import verdicts

PROJECT = Path(__file__).parents[1]


def python(*args):
    subprocess.run([sys.executable, *map(str, args)], check=True, stdout=subprocess.DEVNULL)


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_install_from_a_wheel_or_a_git_url(world, tmux, real, route):
    source, venv = world.dir / "source", world.dir / "venv"
    for name in ("fmstart", "backends"):
        shutil.copytree(PROJECT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(PROJECT / name, source)
    if route == "git":
        real("git")
        for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "source"]):
            world.call("git", *command, cwd=source)
    # Built with the tools at hand and given our psutil, so that the test needs no network.
    wanted = f"git+file://{source}" if route == "git" else source
    python(
        "-m",
        "pip",
        "wheel",
        "-q",
        "--no-deps",
        "--no-build-isolation",
        "--no-cache-dir",
        "-w",
        world.tmp,
        wanted,
    )
    python("-m", "venv", "--without-pip", venv)
    python(
        "-m", "pip", "--python", venv / "bin/python", "install", "-q", "--no-deps", *world.tmp.glob("*.whl")
    )
    (next(venv.glob("lib/*/site-packages")) / "psutil").symlink_to(Path(psutil.__file__).parent)
    shutil.rmtree(source)

    world.commands = venv / "bin"
    tmux.task("live")
    world.task("gone")
    assert verdicts(world.digest()) == {"gone": "dead", "live": "alive"}
