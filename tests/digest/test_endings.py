"""However the digest child ends, the reader gets what was finished, a banner, and status 0."""

import os
import signal

import psutil
import pytest

from tests.support.faults import with_fault
from tests.support.reading import is_whole, part
from tests.support.world import wait_for

LATER = "●  fleet-state network-checks context next-step"


def died(status):
    return f"●  STARTUP TRUNCATED - SESSION START DIED UNEXPECTEDLY (exit {status}, not its runtime bound)"


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("die(signal.SIGTERM)", 143),
        ("die(signal.SIGKILL)", 137),
        ("fail(KeyboardInterrupt)", 1),
        ("os._exit(124)", 124),
        ("sys.exit(124)", 124),
        ("os._exit(0)", 0),
    ],
)
def test_a_child_that_dies_is_bannered(world, herdr, herdr_task, no_strays, ending, status):
    asked = world.tmp / "asked"
    herdr(f"echo $PPID >{asked}; exec sleep 1000")
    herdr_task("a")
    # It ends itself on a signal, so that it does so while its read is still running.
    start = with_fault(world, f"signal.signal(signal.SIGUSR1, lambda *_: {ending})")
    job = int(wait_for(lambda: asked.exists() and asked.read_text(), "the read"))
    wait_for(lambda: "READ-ONCE CONTRACT" in start.lines)
    os.kill(psutil.Process(job).ppid(), signal.SIGUSR1)
    digest = start.finish()
    at = digest.lines.index(died(status))
    assert 'stopped during the "fleet-state" stage' in digest.lines[at + 1]
    assert digest.lines[at + 2] == LATER
    assert "FM_SESSION_START_TIMEOUT" not in digest.out
    assert "READ-ONCE CONTRACT" in digest.lines
    assert "FLEET STATE" not in digest.lines
    assert (digest.status, digest.err) == (0, "")
    assert not (world.state / ".session-start-complete").exists()
    no_strays()


def test_an_error_outside_a_stage_is_named(world):
    digest = with_fault(world, "before_report('fleet-state', lambda: fail(AttributeError))").finish()
    assert died(1) in digest.lines and LATER in digest.lines
    assert any(line.startswith("●  Cause: AttributeError") for line in digest.lines)


def test_a_child_that_dies_after_its_last_stage_is_not_complete(world):
    digest = with_fault(
        world, "os._exit = lambda status, real=os._exit: real(3 if in_child() else status)"
    ).finish()
    assert died(3) in digest.lines
    assert "●  next-step" in digest.lines
    assert "NEXT STEP" not in digest.lines
    assert not (world.state / ".session-start-complete").exists()


def test_the_runtime_bound(world, herdr, herdr_task, no_strays):
    herdr("exec sleep 1000")
    herdr_task("a")
    world.write("state/.session-start-complete", "1\n")
    digest = world.digest(env={"FM_SESSION_START_TIMEOUT": "03"})
    assert "●  STARTUP TRUNCATED - SESSION START HIT ITS 3s RUNTIME BOUND" in digest.lines
    assert LATER in digest.lines
    assert "raise FM_SESSION_START_TIMEOUT" in digest.out
    assert not (world.state / ".session-start-complete").exists()
    no_strays()


def test_a_stage_that_raises_costs_only_its_section(world):
    world.write("data/backlog.md", "# Backlog\n")
    digest = with_fault(world, "on_file('open', 'backlog.md', lambda: fail(ValueError('no luck')))").finish()
    [line] = part(digest, "FLEET STATE")
    assert line.startswith('●  STAGE FAILED: "fleet-state"')
    assert "ValueError: no luck" in line
    assert is_whole(digest)


def test_a_lock_stage_that_raises_leaves_the_session_read_only(world):
    digest = with_fault(world, "on_file('os.rename', 'holder.json', lambda: 1 / 0)").finish()
    assert "●  READ-ONLY SESSION - FLEET LOCK OWNERSHIP WAS NOT VERIFIED" in digest.lines
    assert part(digest, "NEXT STEP")[0].startswith("Stay read-only")
    assert not (world.state / ".session-start-complete").exists()


def test_a_fault_in_the_wrapper_still_ends_in_a_banner(world, no_strays):
    digest = with_fault(world, "import pickle\npickle.loads = None").finish()
    assert died(1) in digest.lines
    assert digest.status == 0
    no_strays()


@pytest.mark.parametrize("budget", ["0", "100000", "2000"], ids=["streamed", "whole", "compact"])
def test_a_section_that_cannot_be_rendered_costs_only_itself(world, budget):
    world.write("state/.wake-queue", "1787000000\t1\tsignal\tt1.status\ta queued wake\n")
    world.write("data/captain.md", "a preference\n" * 200)
    digest = with_fault(world, "break_code_that_says('Work under way')", "--max-bytes", budget).finish()
    (banner,) = (line for line in digest.lines if line.startswith("●  "))
    assert banner.startswith('●  STAGE FAILED: "fleet-state"') and "ValueError: no luck" in banner
    assert "lock acquired" in digest.out and "a queued wake" in digest.out
    assert budget == "2000" or (is_whole(digest) and "a preference" in digest.lines)
    assert (digest.status, digest.err) == (0, "")
