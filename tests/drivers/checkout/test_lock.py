"""The checkout's lock: whom it names, and how a refusal is explained."""

import os
import re
import signal
import sys
import time

import psutil
import pytest

from tests.support.installs import copy_install
from tests.support.reading import is_whole
from tests.support.stand_ins import AUGUST, LOCK, Checkout
from tests.support.world import wait_for

NAMES = [".claude/tools", "my-codex-env", "pi/tools"]
READ_ONLY = "READ-ONLY SESSION - FLEET LOCK OWNERSHIP WAS NOT VERIFIED"


def refusal(world, cause="another live firstmate session holds the lock"):
    before = (world.state / ".lock").read_text()
    digest = world.digest()
    assert is_whole(digest)
    assert (world.state / ".lock").read_text() == before
    banner = "\n".join(line for line in digest.lines if line.startswith("●"))
    assert READ_ONLY in banner
    assert cause in banner
    return banner


@pytest.fixture
def holder(world, august):
    codex = world.shell("codex")
    world.write("state/.lock", f"{codex.pid}\n")
    return codex


def test_a_refusal_gives_the_holders_age_directory_and_command_and_the_way_out(world, holder):
    banner = refusal(world)
    assert re.search(rf"Holder: pid {holder.pid}, running for \d+[sm], in /: \S+/codex\n", banner)
    assert "Work in that session" in banner


def test_a_suspended_holder_is_called_so(world, holder):
    os.kill(holder.pid, signal.SIGSTOP)
    wait_for(lambda: psutil.Process(holder.pid).status() == psutil.STATUS_STOPPED)
    assert "suspended" in refusal(world)


def test_a_holder_much_younger_than_the_lock_may_be_a_reused_pid(world, holder):
    os.utime(world.state / ".lock", (time.time() - 3600,) * 2)
    banner = refusal(world, "cannot tell whether the lock's holder")
    assert "reused pid" in banner
    assert "fmstart lock release --force" in banner


def test_a_session_that_cannot_be_identified_is_told_that_and_not_of_a_holder(world, holder):
    digest = world.shell().run("fm-session-start")
    assert READ_ONLY in digest.out
    assert "Cannot identify this session" in digest.out
    assert "Holder:" not in digest.out
    assert "primary harness: unknown" in digest.out


def test_a_lock_that_names_fmstart_itself_is_removed(world, august):
    august.script(LOCK, 'echo $PPID >"$state/.lock"')
    assert READ_ONLY in world.digest().out
    assert not (world.state / ".lock").exists()


@pytest.fixture
def omp(world):
    return world.shell("omp")


def assert_locked_by(omp, home, *args, **options):
    digest = omp.run(*args, **options)
    assert is_whole(digest)
    assert f"SESSION START - {home}" in digest.lines
    assert "SUPERVISION OPERATING INSTRUCTIONS - primary harness: omp" in digest.lines
    assert (home / "state/.lock").read_text() == f"{omp.pid}\n"
    (home / "state/.lock").unlink()


@pytest.mark.parametrize("name", NAMES)
def test_an_install_under_a_harnesss_name_is_not_taken_for_the_harness(world, august, omp, name):
    august.commit()
    world.commands = copy_install(world.dir / name, os.path.realpath(sys.executable))
    assert_locked_by(omp, world.home, "fm-session-start")
    assert_locked_by(omp, world.home, "fm-sessionstart-run", stdin='{"source": "startup"}')
    assert {call.cwd for call in august.calls()} == {str(world.home)}
    assert READ_ONLY in world.shell().run("fm-session-start").out


@pytest.mark.parametrize("name", NAMES)
def test_nor_is_a_home_with_such_a_name(world, omp, name):
    home = Checkout(world, AUGUST, world.dir / name).root
    (home / "state").mkdir()
    assert_locked_by(omp, home, "fm-session-start", "--home", home, cwd="/")
    assert_locked_by(omp, home, "fm-session-start", cwd=home)
