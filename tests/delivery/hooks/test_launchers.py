"""The launchers in bin/."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.world import COMMANDS

NAMES = ("fm-session-start", "fm-sessionstart-run", "fm-sessionstart-nudge", "fm-sessionstart-cursor")


@pytest.fixture
def launchers(world):
    return shutil.copytree(Path(__file__).parents[3] / "bin", world.dir / "a project/bin", symlinks=True)


def fake(world, folder, name):
    world.script(
        folder / name, f'printf "%s|" {folder.parent.name} "${{FM_SCRIPT_DIR-unset}}" "$@"; cat; exit 3'
    )


@pytest.mark.parametrize("name", NAMES)
def test_the_projects_own_install_comes_before_path(world, launchers, name):
    def launch():
        done = world.agent.run(launchers / f"{name}.sh", "a b", "", stdin="in")
        assert done.status == 3
        return done.out

    venv = launchers.parent / ".venv/bin"
    fake(world, world.bin, name)
    fake(world, venv, name)
    assert launch() == f"{world.dir.name}|unset|a b||in", "that environment has lost its Python"
    world.script(venv / "python", "")
    assert launch() == ".venv|unset|a b||in"


@pytest.mark.parametrize("name", NAMES)
def test_a_missing_install_is_said_where_the_model_hears_it(world, launchers, name):
    done = world.agent.run(launchers / f"{name}.sh")
    assert (done.status, done.err) == (0, "")
    text = json.loads(done.out)["additional_context"] if name.endswith("cursor") else done.out
    assert f"fmstart is not installed: {name} " in text


def test_a_link_among_a_checkouts_scripts_finds_both_the_project_and_the_scripts(world, checkout, launchers):
    (launchers.parent / ".venv").symlink_to(COMMANDS.parent)
    (link := world.home / "bin/fm-sessionstart-run.sh").symlink_to(launchers / link.name)
    for args, cwd in (([link], "/"), (["/bin/sh", link.name], link.parent)):
        checkout.forget()
        assert f"SESSION START - {world.home}" in world.agent.run(*args, cwd=cwd).lines
        assert checkout.calls("fm-lock.sh")
