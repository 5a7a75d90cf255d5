"""Asking the checkout whether it accepts tasks-axi, and remembering a yes."""

import shutil

import pytest

from tests.support.stand_ins import BOOTSTRAP

LIBRARY = "bin/fm-tasks-axi-lib.sh"
ASKS = "fm_tasks_axi_compatible() { echo >>asked; tasks-axi; }\n"


@pytest.mark.parametrize(
    ("library", "verdict"), [("fm_tasks_axi_compatible() { return 1; }", "0"), ("", None), ("if", None)]
)
def test_bootstrap_gets_the_verdict_only_when_there_is_one(world, august, library, verdict):
    world.write(LIBRARY, library)
    world.digest()
    assert august.call(BOOTSTRAP).env.get("FM_TASKS_AXI_COMPATIBLE") == verdict


@pytest.fixture
def package(world, august):
    """tasks-axi as npm installs it."""
    world.write(LIBRARY, ASKS)
    shutil.copy(shutil.which("true"), world.bin / "node")
    program = world.script(world.dir / "node_modules/tasks-axi/cli", "exit 0")
    (world.bin / "tasks-axi").symlink_to(program)
    return program


def start(checkout, *args):
    """The verdict that bootstrap got, and how often tasks-axi has been asked so far."""
    checkout.world.digest(*args)
    verdict = checkout.calls(BOOTSTRAP)[-1].env["FM_TASKS_AXI_COMPATIBLE"]
    return verdict, len((checkout.world.home / "asked").read_text())


def test_a_yes_is_remembered_until_a_file_behind_it_changes(world, august, package):
    assert [start(august), start(august)] == [("1", 1)] * 2
    for asked, path in enumerate((world.home / LIBRARY, package, world.bin / "node"), 2):
        path.write_bytes(path.read_bytes() + b"\n")
        assert [start(august), start(august)] == [("1", asked)] * 2
    world.script(package, "exit 1")
    assert [start(august), start(august)] == [("0", 5), ("0", 6)]


def test_a_version_managers_shim_is_asked_every_time(world, august, package):
    world.script("tasks-axi", f"exec {package}")
    assert [start(august), start(august)] == [("1", 1), ("1", 2)]


def test_a_read_only_start_remembers_nothing(august, package):
    assert [start(august, "--read-only"), start(august)] == [("1", 1), ("1", 2)]


def test_a_damaged_record_is_asked_for_again(world, august, package):
    start(august)
    world.write("state/.fmstart/tasks-axi.json", "{")
    assert [start(august), start(august)] == [("1", 2)] * 2


def test_a_yes_that_the_environment_dictated_is_not_remembered_without_it(world, august, package):
    world.write(LIBRARY, ASKS.replace("tasks-axi;", '[ "$FM_TASKS_AXI_COMPATIBLE" = 1 ];'))
    world.digest(env={"FM_TASKS_AXI_COMPATIBLE": "1"})
    assert start(august) == ("0", 2)
