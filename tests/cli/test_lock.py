import os
import signal
import time

import psutil
import pytest

from fmstart.cli.lock import lock_view
from fmstart.model import Holder
from fmstart.status.lock_state import LockState
from tests.status.drawing import drawn
from tests.support.world import running, wait_for


@pytest.fixture
def held(world):
    world.digest()
    return world.state / ".lock"


@pytest.mark.parametrize("columns", [80, 160])
def test_views(snapshot, columns, monkeypatch):
    monkeypatch.setattr("time.localtime", time.gmtime)
    live = Holder(4242, "live", 0, "claude --resume [red]", 9000, "/srv/firstmate")
    path = "/srv/firstmate/state/.lock"
    states = [
        LockState("free", path),
        LockState("held", path, live),
        LockState("held", path, live._replace(suspended=True)),
        LockState("stale", path, Holder(4242, "gone", 0)),
        LockState("stale", path, live._replace(standing="reused pid", recorded=True)),
        LockState("unreadable", path, cause="Permission denied"),
    ]
    views = "\n".join(drawn(lock_view(state, 7200), columns) for state in states)
    assert views.replace("GMT", "UTC") == snapshot


def test_a_free_lock(world, fmstart):
    assert fmstart("lock").lines[0] == "The lock is free"
    assert fmstart("lock", "release").status == 0
    assert not list(world.state.iterdir())


def test_a_live_holder_needs_force_and_a_yes(world, held, fmstart):
    assert fmstart("lock").lines[0] == f"The lock is held by pid {world.agent.pid}"
    refused = fmstart("lock", "release", stdin="y\n")
    assert refused.status == 1 and "--force" in refused.err
    for answer in ("n\n", "\n", None):
        assert fmstart("lock", "release", "--force", stdin=answer).status == 1
    assert held.exists()
    done = fmstart("lock", "release", "--force", stdin="y\n")
    assert done.status == 0 and "[y/N]" in done.err
    assert not held.exists() and running(world.agent.pid)


def test_a_lock_that_changes_hands_during_the_question_stays(world, held, terminal):
    pane = terminal()
    pane.start("fmstart lock release --force")
    pane.wait_for("[y/N]")
    held.write_text(f"{world.shell('codex').pid}\n")
    pane.press("y", "Enter")
    screen, status = pane.finish()
    assert status == 1 and "changed hands" in screen and held.exists()


def test_ctrl_c_at_the_question(held, terminal):
    pane = terminal()
    pane.start("fmstart lock release --force")
    pane.wait_for("[y/N]")
    pane.press("C-c")
    screen, status = pane.finish()
    assert status == 130 and "Traceback" not in screen and held.exists()


def test_a_stale_lock_is_cleared_without_a_question(world, held, fmstart):
    world.agent.close()
    assert fmstart("lock").lines[0] == f"The lock is stale: pid {world.agent.pid} has exited"
    done = fmstart("lock", "--home", world.home, "release", cwd="/")
    assert (done.status, done.out) == (0, "Released the stale lock.\n")
    assert not held.exists()


def test_a_lock_that_names_nobody_is_stale(world, fmstart):
    lock = world.write("state/.lock", "rubbish\n")
    assert fmstart("lock").lines[0] == "The lock is stale: it names no process"
    assert fmstart("lock", "release").status == 0 and not lock.exists()


def test_an_unreadable_lock_needs_force(world, fmstart):
    os.mkfifo(world.state / ".lock")
    assert fmstart("lock").lines[0].startswith("The lock is unreadable: a FIFO")
    assert fmstart("lock", "release").status == 1
    assert fmstart("lock", "release", "--force", stdin="yes\n").status == 0


def test_a_suspended_holder(world, held, fmstart):
    os.kill(world.agent.pid, signal.SIGSTOP)
    wait_for(lambda: psutil.Process(world.agent.pid).status() == psutil.STATUS_STOPPED)
    assert "which is suspended" in fmstart("lock").out
    assert "Resume it with `fg`" in fmstart("doctor", env={"COLUMNS": 500}).out


def test_the_holders_command_is_redacted(world, fmstart):
    world.write("state/.lock", f"{world.shell('hunter2hunter2').pid}\n")
    out = fmstart("lock", env={"API_KEY": "hunter2hunter2", "COLUMNS": 200}).out
    assert "[redacted]" in out and "hunter2" not in out
