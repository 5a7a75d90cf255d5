"""Which of a checkout's scripts run, with what, and in which order."""

import re

import pytest

from tests.support.reading import is_whole, part
from tests.support.stand_ins import (
    AUGUST,
    BOOTSTRAP,
    CLEANUP,
    DRAIN,
    GUARD,
    LEASE,
    LOCK,
    NETWORK,
    OUTCOME,
    PUBLIC,
    SCAN,
    SEPTEMBER,
    SUMMARY,
    SUPERVISION,
    Checkout,
    owe_public_reply,
    queue_wake,
)

MODES = ("full", "re-emit", "read-only")
STATUS = "state/.startup-network.status"
WHOLE_DRAIN = {"FM_SESSION_START_WAKES": "drain"}


def start_in(mode, checkout, harness="pi"):
    """A start that has a reason for every call."""
    world = checkout.world
    queue_wake(world)
    owe_public_reply(world)
    world.write("state/.session-start-complete", "7\n")
    if mode == "read-only":
        world.write("state/.lock", f"{world.shell('codex').pid}\n")
    args = ["--reemit"] if mode == "re-emit" else []
    done = world.shell(harness).run("fm-session-start", "--max-bytes", "0", *args)
    checkout.settle()
    assert is_whole(done)
    assert "COMPANION_FAILED" not in done.out
    return done


def expected_calls(mode, checkout):
    """Each call, and the variables that it is given."""
    home = {"FM_HOME": str(checkout.world.home), "FM_STATE_OVERRIDE": str(checkout.world.state)}
    bootstrap = {"FM_BOOTSTRAP_NETWORK": "skip", "FM_TASKS_AXI_COMPATIBLE": "1"}
    if mode != "full":
        bootstrap |= {"FM_BOOTSTRAP_DETECT_ONLY": "1", "FM_BOOTSTRAP_LOCKED": str(int(mode == "re-emit"))}
    supervision = f"{SUPERVISION} --harness pi --read-only {int(mode == 'read-only')} --afk 0"
    supervision += "" if checkout.generation == AUGUST else " --afk-mode away"
    calls = {LOCK: {}, BOOTSTRAP: bootstrap, f"{supervision} --x-mode 0": {}}
    if mode == "read-only":
        return calls | {GUARD: {"FM_GUARD_READ_ONLY": "1"}}

    calls |= {
        f"{NETWORK} start --locked {int(mode == 'full')} --harvest-pid <pid>": {},
        GUARD: {},
        DRAIN: {"FM_GUARD_READ_ONLY": "1"},
        f"{GUARD} by-the-drain": {"FM_GUARD_READ_ONLY": "1"},
        f"{PUBLIC} pending": {},
        f"{NETWORK} harvest --pid <pid>": {},
    }
    if mode == "full":
        calls[CLEANUP] = {}
    if checkout.generation == AUGUST:
        return calls | {f"{SCAN} scan --startup": home}
    calls |= {f"{OUTCOME} seed-tail": home, f"{LEASE} sweep": home, f"{OUTCOME} startup-replay": home}
    return calls | ({f"{SUMMARY} --best-effort": {}} if mode == "full" else {})


@pytest.mark.parametrize("mode", MODES)
def test_each_mode_makes_its_calls_once_with_their_arguments_and_variables(world, checkout, mode):
    start_in(mode, checkout)
    calls = checkout.calls()
    made = {re.sub(r"pid \d+", "pid <pid>", f"{c.script} {c.args}".strip()): c.env for c in calls}
    assert made == expected_calls(mode, checkout)
    assert len(calls) == len(made)
    assert {call.cwd for call in calls} == {str(world.home)}


def test_calls_keep_the_order_that_their_files_need(checkout):
    start_in("full", checkout)
    lock, bootstrap, drain = map(checkout.call, (LOCK, BOOTSTRAP, DRAIN))
    start, harvest = checkout.call(NETWORK, "start"), checkout.call(NETWORK, "harvest")
    assert all(call.began > lock.ended for call in checkout.calls() if call.script != LOCK)
    assert start.marks == [".lock", ".trace-context-effective"]
    assert bootstrap.ended < min(drain.began, checkout.calls(SUPERVISION)[0].began), "with the relay on"
    assert all(call.ended < drain.began for call in checkout.calls(OUTCOME) + checkout.calls(LEASE))
    awaited = [call for call in checkout.calls() if call.script not in (NETWORK, SCAN, SUMMARY, DRAIN)]
    assert all(call.ended < harvest.began for call in awaited if call.args != "by-the-drain")
    assert start.ended < harvest.began
    assert ".session-start-complete" not in harvest.marks


def test_the_harvest_pid_is_the_same_in_both_calls_and_still_alive(world, checkout):
    checkout.extend(NETWORK, 'if [ "$1" = harvest ]; then kill -0 "$3" && echo alive; fi')
    assert part(world.digest(), "NETWORK CHECKS") == ["the network result", "alive"]
    assert len({call.args.split()[-1] for call in checkout.calls(NETWORK)}) == 1


def test_a_result_that_is_ready_is_harvested_during_the_drain_and_printed_in_its_place(world, checkout):
    queue_wake(world)
    checkout.extend(
        DRAIN, f'echo state=done >{STATUS}; until grep -q "harvest --pid" "$calls"; do sleep 0.02; done'
    )
    digest = world.digest(env={"FM_SESSION_START_TIMEOUT": "30", **WHOLE_DRAIN})
    assert "COMPANION_FAILED" not in digest.out
    assert part(digest, "NETWORK CHECKS") == ["the network result"]
    assert len(checkout.calls(NETWORK, "harvest")) == 1


def test_the_last_workers_result_brings_no_harvest_forward(world, checkout):
    queue_wake(world)
    world.write(STATUS, "state=done\n")
    draining = f'until grep -q {DRAIN} "$calls"; do sleep 0.02; done'
    checkout.extend(NETWORK, f"if [ $1 = start ]; then {draining}; echo state=running >{STATUS}; fi")
    checkout.extend(DRAIN, f"until grep -q running {STATUS}; do sleep 0.02; done")
    world.digest(env=WHOLE_DRAIN)
    assert checkout.call(DRAIN).ended < checkout.call(NETWORK, "harvest").began


@pytest.mark.parametrize(
    ("meanwhile", "lines"),
    [(":", ["IN PROGRESS - wait"]), (f"echo state=done >{STATUS}", ["the network result"])],
)
def test_a_running_worker_is_reported_on_and_harvested_only_if_it_finishes(world, checkout, meanwhile, lines):
    checkout.extend(NETWORK, f"if [ $1 = start ]; then echo state=running >{STATUS}; fi")
    report = f"printf '%s\\n' 'IN PROGRESS - wait' 'TIMINGS - of the last worker' '  a phase'; {meanwhile}"
    checkout.extend(NETWORK, f"if [ $1 = report ]; then {report}; fi")
    assert part(world.digest(), "NETWORK CHECKS") == lines
    assert len(checkout.calls(NETWORK, "harvest")) == (meanwhile != ":")


def test_a_drain_that_the_digest_has_no_use_for_runs_after_it(world, checkout):
    world.digest()
    assert checkout.call(DRAIN).began > checkout.call(NETWORK, "harvest").ended


def test_independent_calls_overlap(world, checkout):
    for name, other in ((CLEANUP, BOOTSTRAP), (BOOTSTRAP, CLEANUP)):
        checkout.extend(name, f'until grep -q {other} "$calls"; do sleep 0.01; done')
    assert "COMPANION_FAILED" not in world.digest().out


def test_the_backlog_and_the_relay_files_are_read_after_bootstrap_has_changed_them(world, checkout):
    world.task("t1", "resolved [key=k1]: so the backlog is looked at early too", window=None)
    world.write("data/backlog.md", "## Queued\n- [ ] b1 - Before\n")
    rewrite = r"printf '## Queued\n- [ ] b1 - After\n' >data/backlog.md; mkdir config; : >config/x-mode.env"
    checkout.script(BOOTSTRAP, rewrite)
    digest = world.digest()
    assert "After" in digest.out
    assert "Before" not in digest.out
    assert checkout.calls(SUPERVISION)[-1].args.endswith("--x-mode 1")
    assert "X mode is active" in digest.out


def test_leases_and_the_replay_are_only_for_pi(september):
    start_in("full", september, harness="claude")
    assert [call.args for call in september.calls(OUTCOME) + september.calls(LEASE)] == ["seed-tail"]


def test_each_script_is_heard_in_its_own_section(world, september):
    september.script(CLEANUP, "echo closed a pane >&2")
    september.script(BOOTSTRAP, "echo 'MISSING: jq'; echo 'TANGLE: here' >&2")
    september.script(LEASE, "echo swept; echo not for the reader >&2")
    september.script(OUTCOME, 'echo "outcome $1"')
    september.script(PUBLIC, "echo 'r1 is owed'; echo not for the reader >&2")
    digest = start_in("full", september)
    assert part(digest, "BOOTSTRAP") == ["closed a pane", "MISSING: jq", "TANGLE: here"]
    assert part(digest, "WAKE QUEUE")[:2] == ["swept", "outcome startup-replay"]
    assert part(digest, "SUPERVISION OPERATING")[-1] == "the checkout's instructions"
    assert digest.out.count("SUPERVISION OPERATING INSTRUCTIONS - primary harness: pi\n") == 1
    assert part(digest, "Public commitments")[0] == "r1 is owed"
    assert "not for the reader" not in digest.out
    assert "seed-tail" not in digest.out


def test_the_read_only_option_asks_for_no_lock_and_changes_nothing(world, checkout):
    queue_wake(world)
    before = sorted(world.home.rglob("*"))
    assert is_whole(world.digest("--read-only"))
    assert {call.script for call in checkout.calls()} == {BOOTSTRAP, GUARD, SUPERVISION}
    assert sorted(world.home.rglob("*")) == before


def test_a_checkout_that_has_only_the_lock_script_gets_the_native_stages(world, august):
    for script in (world.home / "bin").iterdir():
        if script.name != LOCK:
            script.unlink()
    row = queue_wake(world)
    digest = world.digest()
    assert is_whole(digest)
    assert part(digest, "WAKE QUEUE") == [row]
    assert "primary harness: claude" in digest.out


def test_scripts_elsewhere_get_the_home_as_it_was_spelled(world):
    checkout = Checkout(world, SEPTEMBER, world.dir / "root")
    (link := world.dir / "link").symlink_to(world.home)
    world.digest("--home", link, env={"FM_SCRIPT_DIR": checkout.root / "bin"}, cwd="/")
    env = checkout.call(LOCK).env
    assert env["FM_HOME"] == str(link)
    assert "FM_SCRIPT_DIR" not in env
    assert (world.state / ".lock").read_text() == f"{world.agent.pid}\n"
