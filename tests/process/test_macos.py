"""macOS, imitated: hidden environments, start times that shift, and a sandbox with no process list."""

import os
import signal
import sys

import psutil
import pytest

from tests.process.kit import LONG_READS, held_after, kill_together, noted, quiet, said
from tests.process.test_teardown import STAY, STRAYS, leaving
from tests.support import macos
from tests.support.faults import with_fault
from tests.support.reading import endpoint, is_whole, verdicts
from tests.support.stand_ins import NETWORK
from tests.support.world import running, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the imitations are made for Linux")
HIDDEN = macos.NO_ADOPTION + macos.HIDDEN_ENVIRONMENTS
SANDBOXES = pytest.mark.parametrize(
    "sandbox", [macos.NO_PROCESS_LIST, macos.NO_PROCESSES], ids=["no list", "no processes"]
)


def test_a_system_program_that_left_its_session_is_ended(world, cli):
    cli(f"{leaving(*STRAYS.values())}\nexit 1")
    assert verdicts(with_fault(world, HIDDEN).finish()) == {"t0": "dead"}
    assert not any(map(running, noted(world, "strays", len(STRAYS))))
    assert not [name for name in os.listdir(world.tmp) if name.startswith("fmstart-run")]


def test_one_that_outlived_a_killed_start_is_ended_by_the_next(world, cli):
    cli(f"[ -e strays ] && exit 1\n{leaving(STRAYS['orphaned in another session'])}\nexit 1")
    # No census may be taken, since that would know it by its pid.
    start, child = held_after(world, "fleet-state", macos.NO_ADOPTION + macos.NO_PROCESS_LIST)
    kill_together(start.pid, child)
    [stray] = noted(world, "strays")
    assert running(stray)
    assert said(with_fault(world, HIDDEN).finish(), "RECOVERY: an earlier start")
    assert not running(stray)


def test_detached_work_is_still_left_alone(world, checkout):
    checkout.script(NETWORK, f'cd {world.tmp}; [ "$1" = start ] && ({STAY} &); true')
    assert is_whole(with_fault(world, HIDDEN).finish())
    assert running(*noted(world, "strays"))


def test_the_tests_own_leak_check_sees_a_system_program(world, monkeypatch):
    world.agent.run("/bin/sh", "-c", f"cd {world.tmp}; ({STAY} >/dev/null &)")
    [stray] = noted(world, "strays")
    monkeypatch.setattr(psutil.Process, "environ", lambda _: {})
    assert stray in [process.pid for process in world.processes()]


def test_a_step_of_the_clock_does_not_free_the_lock(world):
    world.digest()
    for record in ("kept", "lost"):
        rival = with_fault(world, macos.STEPPING_CLOCK, shell=world.shell("codex")).finish()
        assert "another live firstmate session holds the lock" in rival.out, record
        (world.state / ".fmstart/holder.json").unlink(missing_ok=True)


def test_a_step_of_the_clock_does_not_spare_a_stray(world, cli):
    cli(f"{leaving(*STRAYS.values())}\nexit 1")
    assert is_whole(with_fault(world, macos.NO_ADOPTION + macos.STEPPING_CLOCK).finish())
    assert not any(map(running, noted(world, "strays", len(STRAYS))))


@SANDBOXES
@pytest.mark.parametrize("args", [(), ("--read-only",)])
@pytest.mark.parametrize("home", ["standalone", "checkout"])
def test_a_sandbox_gets_the_whole_digest(world, tmux, request, sandbox, args, home):
    if home == "checkout":
        request.getfixturevalue("checkout")
    tmux.task("here")
    world.task("gone", worktree=world.tmp)
    digest = with_fault(world, sandbox, *args).finish()
    assert (digest.status, digest.err) == (0, "")
    assert is_whole(digest) and "STAGE FAILED" not in digest.out and "stopped early" not in digest.out
    # An agent could be at work in its worktree, unseen.
    assert verdicts(digest) == {"here": "alive", "gone": "unknown"}
    assert "Error" not in endpoint(digest, "gone")[0]


@SANDBOXES
def test_a_sandbox_does_not_take_a_live_sessions_lock(world, sandbox):
    world.digest()
    with_fault(world, sandbox, shell=world.shell("codex")).finish()
    assert (world.state / ".lock").read_text() == f"{world.agent.pid}\n"


@SANDBOXES
def test_in_a_sandbox_a_hung_read_gets_term_and_then_kill(world, cli, sandbox):
    cli(f"{leaving(STRAYS['ignoring TERM'])}\ntrap 'echo $$ >termed; exit' TERM\nsleep 1000 & wait")
    digest = with_fault(world, sandbox, env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "2"}).finish()
    assert verdicts(digest) == {"t0": "error"}
    assert (world.tmp / "termed").exists() and quiet(world)


@SANDBOXES
def test_in_a_sandbox_a_cancelled_start_leaves_nothing(world, cli, sandbox):
    cli(f"exec {STAY}")
    start = with_fault(world, sandbox, env=LONG_READS)
    [read] = noted(world, "strays")
    os.kill(start.pid, signal.SIGTERM)
    assert said(start.finish(), "●  STARTUP TRUNCATED")
    wait_for(lambda: not running(read), "the read to end")
