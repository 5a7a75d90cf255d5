"""In a checkout, its script and our record are two witnesses to who holds the lock."""

import json
import os
import signal

import psutil
import pytest

from tests.lock.kit import BANNER, WHOLE, dead_pid, edit_record, holder, lock_text, program, said, take_mutex
from tests.support.stand_ins import LOCK
from tests.support.world import wait_for


@pytest.fixture
def reused(world, any_checkout):
    """The lock's pid is a live agent's, but our record shows that another process took the lock."""
    other = world.shell("codex")
    other.run("fm-session-start")
    wait_for(lambda: not world.processes(), "the detached work to end")
    edit_record(world, started=0.5)
    return other


def test_a_pid_that_our_record_proves_reused_is_reclaimed(world, reused):
    text = lock_text(world.digest())
    assert BANNER not in text and f"pid {reused.pid}" in text
    assert holder(world) == world.agent.pid


def test_but_only_under_the_mutex(world, reused):
    take_mutex(world, ".lock.acquire", os.getpid())
    assert BANNER in world.digest(env={"FM_SESSION_START_TIMEOUT": "10"}).lines
    assert holder(world) == reused.pid


def test_and_only_for_a_session(world, reused):
    assert BANNER in world.shell().run("fm-session-start", env=WHOLE).lines
    assert holder(world) == reused.pid


def test_a_record_that_is_older_than_the_lock_proves_nothing(world, reused):
    os.utime(world.state / ".fmstart/holder.json", (1, 1))
    assert BANNER in world.digest().lines


@pytest.fixture
def zombie(world):
    codex = program(world, "unreaped/codex")
    parent = world.shell().start("/bin/sh", "-c", f"{codex} -c 'sleep 1000; exit' & echo $!; exec sleep 1000")
    pid = int(wait_for(lambda: parent.out))
    wait_for(lambda: psutil.Process(pid).children())
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    return pid


def test_a_holder_that_has_exited_unreaped_is_reclaimed(world, any_checkout, zombie):
    world.write("state/.lock", f"{zombie}\n")
    assert BANNER not in world.digest().lines


@pytest.mark.parametrize("name", [".lock.acquire", ".wake-queue.lock"])
def test_and_so_is_its_mutex(world, any_checkout, zombie, name):
    take_mutex(world, name, zombie)
    assert lock_text(world.digest()) == f"lock acquired: harness pid {world.agent.pid}"


def test_a_holder_that_only_the_real_checkout_knows_needs_force(world, peer, fmstart):
    library = peer / "bin/fm-session-lock-lib.sh"
    library.write_text(library.read_text().replace("FM_HARNESS_RE='", "FM_HARNESS_RE='newcomer|"))
    newcomer = world.shell("newcomer")
    assert newcomer.run(peer / "bin" / LOCK).status == 0
    assert fmstart("lock").lines[0] == f"The lock is held by pid {newcomer.pid}"
    assert fmstart("lock", "release").status == 1
    text = lock_text(world.digest())
    assert "Work in that session" in text and "is stale" not in text
    assert fmstart("lock", "release", "--force", stdin="y\n").status == 0
    assert not (world.state / ".lock").exists()


@pytest.mark.parametrize(
    ("script", "state"),
    [
        ('echo "lock: held by live harness pid 7"', "held"),
        ('echo "lock: stale (pid 7 dead or not a harness)"', "stale"),
        ("echo broken >&2; exit 2", "unknown"),
        ("echo something new", "unknown"),
    ],
)
def test_release_goes_by_the_scripts_answer_too(world, checkout, fmstart, script, state):
    lock = world.write("state/.lock", f"{world.shell('newcomer').pid}\n")
    checkout.script(LOCK, script)
    assert json.loads(fmstart("lock", "--json").out)["state"] == state
    assert fmstart("lock", "release").status == (state != "stale")
    assert lock.exists() == (state != "stale")
    assert {call.args for call in checkout.calls(LOCK)} == {"status"}


def test_the_script_is_asked_at_every_start_and_all_that_it_says_arrives(world, checkout):
    checkout.extend(LOCK, "echo a word from a fork")
    for _ in range(2):
        assert "a word from a fork" in lock_text(world.digest())


def test_our_record_alone_is_enough_to_need_force(world, checkout, fmstart):
    world.digest()
    checkout.script(LOCK, 'echo "lock: stale (pid 7 dead or not a harness)"')
    refused = fmstart("lock", "release")
    assert refused.status == 1 and "--force" in said(refused)


def test_a_dead_holder_of_the_real_checkout_is_released_without_force(world, peer, fmstart):
    world.write("state/.lock", f"{dead_pid(world)}\n")
    assert fmstart("lock", "release").out == "Released the stale lock.\n"


def test_a_fork_whose_lock_holds_a_name_is_believed(world, checkout):
    checkout.script(LOCK, 'echo captain >"$state/.lock"; echo "lock acquired: captain"')
    assert lock_text(world.digest()) == "lock acquired: captain"
