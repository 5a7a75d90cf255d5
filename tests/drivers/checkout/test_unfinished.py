"""What a start in a checkout could not finish, the next one does."""

import pytest

from tests.support.reading import part
from tests.support.stand_ins import BOOTSTRAP, CLEANUP, HANG, NETWORK

SHORT = {"FM_SESSION_START_TIMEOUT": "8"}


def sweeps(checkout):
    """Whether the last start ran bootstrap's sweeps, herdr's cleanup and the network worker's sweeps."""
    checkout.settle()
    return (
        "FM_BOOTSTRAP_DETECT_ONLY" not in checkout.call(BOOTSTRAP).env,
        bool(checkout.calls(CLEANUP)),
        "--locked 1" in checkout.call(NETWORK, "start").args,
    )


def test_a_compaction_after_a_hung_bootstrap_is_a_full_start(world, september):
    september.commit().end_with(BOOTSTRAP, HANG)
    assert "SESSION_START_COMPLETION: not recorded - fm-bootstrap.sh " in world.digest(env=SHORT).out
    assert not (world.state / ".session-start-complete").exists()

    september.end_with(BOOTSTRAP, '[ -n "$FM_BOOTSTRAP_DETECT_ONLY" ] || echo swept')
    for expected in ("swept", "(silent - all good)"):
        compacted = world.agent.run("fm-sessionstart-run", "--source", "compact")
        assert expected in compacted.lines


@pytest.mark.parametrize(
    ("script", "ending"),
    [(BOOTSTRAP, "exit 3"), (BOOTSTRAP, "kill -9 $$"), (CLEANUP, HANG), (NETWORK, "exit 1")],
)
def test_a_re_emit_does_the_sweeps_that_failed_and_the_next_does_not(world, august, script, ending):
    august.end_with(script, ending)
    world.digest(env=SHORT)
    august.end_with(script, "")
    for owed in (True, False):
        august.forget()
        digest = world.digest("--reemit")
        assert sweeps(august) == (owed,) * 3
        assert ("did not finish" in part(digest, "BOOTSTRAP")[0]) == owed


def test_a_read_only_start_neither_does_them_nor_forgets_them(world, august):
    august.end_with(BOOTSTRAP, "exit 3")
    world.digest()
    august.end_with(BOOTSTRAP, "")
    world.digest("--read-only")
    assert len(august.calls(CLEANUP)) == 1
    world.digest("--reemit")
    assert len(august.calls(CLEANUP)) == 2
