"""A companion that crashes or hangs costs its own lines and a notice, and nothing else."""

import pytest

from tests.support.faults import with_fault
from tests.support.reading import is_whole, part
from tests.support.stand_ins import (
    ACK,
    BOOTSTRAP,
    CLEANUP,
    DRAIN,
    GUARD,
    HANG,
    HARNESS,
    LEASE,
    LOCK,
    NETWORK,
    OUTCOME,
    PUBLIC,
    SUPERVISION,
    owe_public_reply,
    queue_wake,
)
from tests.support.world import running

SHORT = {"FM_SESSION_START_TIMEOUT": "10", "FM_SESSION_START_DRAIN_TIMEOUT": "5"}
READ_ONLY = "READ-ONLY SESSION - FLEET LOCK OWNERSHIP WAS NOT VERIFIED"
SECTIONS = {
    CLEANUP: "BOOTSTRAP",
    BOOTSTRAP: "BOOTSTRAP",
    GUARD: "WAKE QUEUE",
    SUPERVISION: "SUPERVISION OPERATING",
    PUBLIC: "Public commitments",
    NETWORK: "NETWORK CHECKS",
}


@pytest.fixture(autouse=True)
def later_sections(world):
    world.write("data/learnings.md", "the last file\n")
    owe_public_reply(world)


def assert_survived(digest):
    assert is_whole(digest)
    assert part(digest, "data/learnings.md") == ["the last file"]


def notices(digest, title, script):
    return [line for line in part(digest, title) if f"COMPANION_FAILED: {script} " in line]


@pytest.mark.parametrize(("ending", "words"), [("exit 7", "exited 7"), ("kill -9 $$", "killed by signal 9")])
def test_every_companion_may_crash_after_printing(world, checkout, ending, words):
    for script in SECTIONS:
        checkout.script(script, f"printf 'from {script}'; {ending}")
    digest = world.digest()
    assert_survived(digest)
    for script, title in SECTIONS.items():
        assert f"from {script}" in part(digest, title)
        assert words in notices(digest, title, script)[-1]
    assert (world.state / ".session-start-complete").exists()


def test_a_silent_crash_is_not_reported_as_all_clear(world, checkout):
    for script in (BOOTSTRAP, DRAIN):
        checkout.script(script, "exit 1")
    digest = world.digest(env={"FM_SESSION_START_WAKES": "drain"})
    assert "(silent - all good)" not in digest.out
    assert "(no queued wakes)" not in digest.out
    assert notices(digest, "WAKE QUEUE", DRAIN)


def test_a_script_that_cannot_be_executed_is_named(world, august):
    (world.home / "bin" / BOOTSTRAP).chmod(0o644)
    assert "could not be started" in notices(world.digest(), "BOOTSTRAP", BOOTSTRAP)[0]


@pytest.mark.parametrize("script", SECTIONS)
def test_a_companion_that_prints_and_then_hangs_is_ended_and_heard(world, september, script):
    september.script(script, f'[ "$1" = start ] && exit; echo "before the hang"; {HANG}')
    digest = world.digest(env=SHORT)
    assert_survived(digest)
    assert "before the hang" in part(digest, SECTIONS[script])
    assert "bound and was ended" in notices(digest, SECTIONS[script], script)[0]
    assert not any(running(call.pid) for call in september.calls(script) if call.args != "by-the-drain")
    september.settle()


def test_a_bootstrap_that_hangs_silently_and_ignores_term_is_ended(world, august):
    august.script(BOOTSTRAP, f"trap '' TERM; {HANG}")
    digest = world.digest(env=SHORT)
    assert_survived(digest)
    assert part(digest, "BOOTSTRAP") == notices(digest, "BOOTSTRAP", BOOTSTRAP) != []
    august.settle()


def test_a_drain_that_never_returns_loses_no_line_and_gains_the_preview(world, checkout):
    row = queue_wake(world)
    world.task("t1", "note: shown once", "needs-decision: which one?", window=None)
    checkout.script(GUARD, '[ "$1" ] || echo "WARNING: an alarm" >&2')
    checkout.extend(DRAIN, HANG)
    # The guard gets only 6% of it.
    digest = world.digest(env={"FM_SESSION_START_TIMEOUT": "20", "FM_SESSION_START_WAKES": "drain"})
    assert_survived(digest)
    lines = part(digest, "WAKE QUEUE")
    for line in (row, ACK, "t1 note: shown once", "t1 needs-decision: which one?", "WARNING: an alarm"):
        assert lines.count(line) == 1
    assert "bound and was ended" in notices(digest, "WAKE QUEUE", DRAIN)[0]
    checkout.settle()


def test_pis_calls_may_fail_without_costing_the_drain(world, september):
    row = queue_wake(world)
    september.script(LEASE, "echo swept; exit 3")
    september.script(OUTCOME, f'[ "$1" = seed-tail ] && exit; echo replayed; {HANG}')
    digest = world.shell("pi").run("fm-session-start", env=SHORT)
    assert part(digest, "WAKE QUEUE")[:4] == ["swept", "replayed", row, ACK]
    assert notices(digest, "WAKE QUEUE", LEASE)
    assert notices(digest, "WAKE QUEUE", OUTCOME)


def test_a_network_start_that_hangs_is_ended_and_its_result_doubted(world, august):
    august.extend(NETWORK, f'if [ "$1" = start ]; then exec {HANG}; fi')
    digest = world.digest(env=SHORT)
    assert_survived(digest)
    assert "from an earlier start" in notices(digest, "NETWORK CHECKS", NETWORK)[0]
    august.settle()


def test_a_failed_harness_script_is_named_and_the_harness_still_found(world, august):
    august.script(HARNESS, "echo codex; exit 3")
    digest = world.shell().run("fm-session-start", "--max-bytes", "0", env={"CLAUDECODE": "1"})
    assert "primary harness: claude" in digest.out
    assert any(f"COMPANION_FAILED: {HARNESS}" in line for line in digest.lines)


def test_a_hung_tasks_axi_probe_is_named(world, august):
    world.write("bin/fm-tasks-axi-lib.sh", f"fm_tasks_axi_compatible() {{ {HANG}; }}")
    digest = world.digest(env=SHORT)
    assert notices(digest, "BOOTSTRAP", "tasks-axi probe")
    assert "FM_TASKS_AXI_COMPATIBLE" not in august.call(BOOTSTRAP).env


@pytest.mark.parametrize(
    ("body", "cause"), [(HANG, "hit its"), ("exit 9", "exited 9"), ("exit 0", "left no pid in the lock")]
)
def test_a_lock_script_that_fails_gives_the_whole_read_only_digest(world, august, body, cause):
    august.script(LOCK, f"echo 'some words'; {body}")
    digest = world.digest(env=SHORT)
    assert_survived(digest)
    for words in (READ_ONLY, "some words", f"{LOCK} {cause}"):
        assert words in digest.out
    assert not august.calls(NETWORK)


def test_the_holder_stays_locked_when_the_lock_script_waits_for_its_own_worker(world, september):
    world.digest()
    september.script(LOCK, HANG)
    digest = world.digest("--reemit", env=SHORT)
    assert READ_ONLY not in digest.out
    assert notices(digest, "LOCK", LOCK)
    assert READ_ONLY in world.shell("codex").run("fm-session-start", "--reemit", env=SHORT).out


def test_a_companion_that_floods_is_ended_and_its_output_kept(world, august):
    august.script(BOOTSTRAP, f"echo first; yes {'x' * 4000}")
    digest = world.digest()
    assert_survived(digest)
    assert part(digest, "BOOTSTRAP")[0] == "first"
    assert "more than 8 MiB" in notices(digest, "BOOTSTRAP", BOOTSTRAP)[0]


def test_a_job_that_gets_its_first_turn_late_still_reports_what_it_heard(world, august):
    august.script(GUARD, f'echo "WARNING: an alarm"; {HANG}')
    late = "instead_of_adopting(lambda: time.sleep(0.4))"
    digest = with_fault(world, late, env={"FM_SESSION_START_TIMEOUT": "20"}).finish()
    assert "WARNING: an alarm" in part(digest, "WAKE QUEUE")
