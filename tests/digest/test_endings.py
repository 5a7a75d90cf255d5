"""However the digest child ends, the reader gets what was finished, a banner, and status 0."""

import pytest

from tests.support.reading import is_whole, part

LATER = "●  fleet-state network-checks context next-step"
IN_FLEET_STATE = "def end(start):\n    {}\nstages.STAGES['fleet-state'] = end"


def died(status):
    return f"●  STARTUP TRUNCATED - SESSION START DIED UNEXPECTEDLY (exit {status}, not its runtime bound)"


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("os.kill(os.getpid(), signal.SIGTERM)", 143),
        ("os.kill(os.getpid(), signal.SIGKILL)", 137),
        ("raise KeyboardInterrupt", 1),
        ("start.send = None", 1),
        ("os._exit(124)", 124),
        ("raise SystemExit(124)", 124),
        ("os._exit(0)", 0),
    ],
)
def test_a_child_that_dies_is_bannered(world, patched, herdr, herdr_task, no_strays, ending, status):
    herdr("exec sleep 1000")
    herdr_task("a")
    digest = patched(IN_FLEET_STATE.format(ending)).finish()
    at = digest.lines.index(died(status))
    assert 'stopped during the "fleet-state" stage' in digest.lines[at + 1]
    assert digest.lines[at + 2] == LATER
    assert "FM_SESSION_START_TIMEOUT" not in digest.out
    assert "READ-ONCE CONTRACT" in digest.lines
    assert "FLEET STATE" not in digest.lines
    assert (digest.status, digest.err) == (0, "")
    assert not (world.state / ".session-start-complete").exists()
    no_strays()


def test_an_error_outside_a_stage_is_named(patched):
    digest = patched(IN_FLEET_STATE.format("start.redactor = None")).finish()
    assert any(line.startswith("●  Cause: AttributeError") for line in digest.lines)


def test_a_child_that_dies_after_its_last_stage_is_not_complete(world, patched):
    digest = patched("from fmstart.process.jobs import Pool\nPool.settle = lambda pool: os._exit(3)").finish()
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


def test_a_stage_that_raises_costs_only_its_section(patched):
    digest = patched(IN_FLEET_STATE.format("raise ValueError('no luck')")).finish()
    [line] = part(digest, "FLEET STATE")
    assert line.startswith('●  STAGE FAILED: "fleet-state"')
    assert "ValueError: no luck" in line
    assert is_whole(digest)


def test_a_lock_stage_that_raises_leaves_the_session_read_only(world, patched):
    digest = patched("stages.STAGES['lock'] = lambda start: 1 / 0").finish()
    assert "●  READ-ONLY SESSION - FLEET LOCK OWNERSHIP WAS NOT VERIFIED" in digest.lines
    assert part(digest, "NEXT STEP")[0].startswith("Stay read-only")
    assert not (world.state / ".session-start-complete").exists()


def test_a_fault_in_the_wrapper_still_ends_in_a_banner(patched, no_strays):
    digest = patched("from fmstart.render import full\nfull.fleet_items = None").finish()
    assert died(1) in digest.lines
    assert digest.status == 0
    no_strays()
