"""A mutex whose holder will not let go is named at once, and cleared when it is provably stale."""

import json
import os
import signal

import psutil
import pytest

from tests.lock.kit import BANNER, dead_pid, lock_text, said, take_mutex
from tests.support.reading import is_whole
from tests.support.world import wait_for

MUTEXES = [".lock.acquire", ".wake-queue.lock", ".status-presentation-lock", ".lock.acquire.steal"]


@pytest.fixture
def stopped(world):
    pid = world.shell().pid
    os.kill(pid, signal.SIGSTOP)
    wait_for(lambda: psutil.Process(pid).status() == psutil.STATUS_STOPPED)
    return pid


@pytest.fixture(params=["stopped", "reused pid"])
def stick(request, world):
    """Makes a mutex stuck, and returns the pid in it."""
    stopped = request.param == "stopped"
    pid = request.getfixturevalue("stopped") if stopped else world.shell().pid
    return lambda name: take_mutex(world, name, pid, age=0 if stopped else 3600) and pid


def test_the_digest_names_the_locks_mutex_without_waiting_out_its_bound(world, any_home, stick):
    pid = stick(".lock.acquire")
    digest = world.digest(env={"FM_SESSION_START_TIMEOUT": "1000"})
    text = lock_text(digest)
    assert BANNER in text and "state/.lock.acquire" in text and f"pid {pid}" in text
    assert "bound" not in text and "stayed busy" not in text
    assert is_whole(digest)


def test_a_session_that_has_the_lock_keeps_it_meanwhile(world, stopped):
    world.digest()
    take_mutex(world, ".lock.acquire", stopped)
    text = lock_text(world.digest("--reemit"))
    assert BANNER not in text and f"pid {stopped}" in text


@pytest.mark.parametrize("name", MUTEXES[1:3])
def test_the_digest_names_a_lock_of_the_real_drain_and_still_shows_the_wakes(world, peer, stick, name):
    world.write("state/.wake-queue", "1700000000\t1\tsignal\tcrew\ta queued wake\n")
    pid = stick(name)
    digest = world.digest(env={"FM_SESSION_START_TIMEOUT": "1000"})
    assert any(f"state/{name}" in line and f"pid {pid}" in line for line in digest.lines)
    assert "a queued wake" in digest.out and is_whole(digest)


def test_doctor_fails_and_names_each(world, stick, fmstart):
    (pid,) = {stick(name) for name in MUTEXES}
    doctor = fmstart("doctor", env={"COLUMNS": 500})
    assert doctor.status == 1
    for name in MUTEXES:
        assert any(f"state/{name} " in line and f"pid {pid}" in line for line in doctor.lines)


@pytest.mark.parametrize("held", [False, True])
def test_release_clears_those_of_a_reused_pid_and_leaves_a_live_session_its_lock(world, fmstart, held):
    if held:
        world.digest()
    paths = [take_mutex(world, name, world.shell().pid, age=3600) for name in MUTEXES]
    done = fmstart("lock", "release")
    assert done.status == held
    assert all(path.name in said(done) and not os.path.lexists(path) for path in paths)
    assert not list(world.state.glob("*.owner.*"))
    assert (world.state / ".lock").exists() == held


def test_release_never_clears_that_of_a_stopped_process(world, stopped, fmstart):
    path = take_mutex(world, ".wake-queue.lock", stopped)
    for args in ((), ("--force",)):
        done = fmstart("lock", "release", *args, stdin="y\n")
        assert done.status == 1 and f"kill -CONT {stopped}" in said(done)
    assert path.exists()


def test_one_that_names_a_program_which_takes_no_mutex_needs_force(world, fmstart):
    sleeper = world.shell().start("/bin/sleep", "1000")
    wait_for(lambda: psutil.Process(sleeper.pid).name() == "sleep")
    path = take_mutex(world, ".wake-queue.lock", sleeper.pid)
    wait_for(lambda: json.loads(fmstart("lock", "--json").out)["stuck"])
    assert fmstart("lock", "release").status == 1 and path.exists()
    assert fmstart("lock", "release", "--force", stdin="y\n").status == 0 and not path.exists()


def test_one_in_ordinary_use_or_of_a_dead_process_is_no_trouble(world, fmstart):
    busy = take_mutex(world, ".wake-queue.lock", world.shell().pid)
    take_mutex(world, ".status-presentation-lock", dead_pid(world))
    assert json.loads(fmstart("lock", "--json").out)["stuck"] == []
    assert fmstart("lock", "release").status == 0 and busy.exists()
    assert lock_text(world.digest()) == f"lock acquired: harness pid {world.agent.pid}"


def test_json(world, stopped, fmstart):
    world.digest()
    path = take_mutex(world, ".wake-queue.lock", stopped)
    shown = json.loads(fmstart("lock", "--json").out)
    assert (shown["state"], shown["path"]) == ("held", str(world.state / ".lock"))
    assert (shown["holder"]["pid"], shown["holder"]["standing"]) == (world.agent.pid, "live")
    assert [(m["path"], m["pid"], m["trouble"]) for m in shown["stuck"]] == [(str(path), stopped, "stopped")]


def test_the_view_and_a_refused_release_name_it_beside_a_live_holder(world, stopped, fmstart):
    world.digest()
    path = take_mutex(world, ".wake-queue.lock", stopped)
    assert any(line.startswith(str(path)) for line in fmstart("lock", env={"COLUMNS": 500}).lines)
    assert f"kill -CONT {stopped}" in said(fmstart("lock", "release"))


def test_clearing_one_does_not_tell_the_holder_to_end_its_session(world):
    world.digest()
    take_mutex(world, ".wake-queue.lock", world.shell().pid, age=3600)
    text = said(world.agent.run("fmstart", "lock", "release"))
    assert "Cleared" in text and "End that session" not in text and "--force" not in text


def test_a_program_that_takes_no_mutex_and_began_after_it_is_a_reused_pid(world, fmstart):
    sleeper = world.shell().start("/bin/sleep", "1000")
    wait_for(lambda: psutil.Process(sleeper.pid).name() == "sleep")
    path = take_mutex(world, ".wake-queue.lock", sleeper.pid, age=40)
    assert fmstart("lock", "release").status == 0 and not path.exists()


def test_a_running_script_that_has_had_it_for_too_long_is_named_and_never_robbed(world, fmstart):
    script = world.shell()
    path = take_mutex(world, ".wake-queue.lock", script.pid)
    an_hour_on = (
        "import time; now, clock = time.time, time.clock_gettime\n"
        "time.time, time.clock_gettime = lambda: now() + 3600, lambda which: clock(which) + 3600"
    )
    later = {"PYTHONPATH": world.write(world.dir / "clock/sitecustomize.py", an_hour_on).parent}
    (shown,) = json.loads(fmstart("lock", "--json", env=later).out)["stuck"]
    assert (shown["pid"], shown["trouble"]) == (script.pid, "overdue")
    assert fmstart("lock", "release", "--force", stdin="y\n", env=later).status == 1 and path.exists()
