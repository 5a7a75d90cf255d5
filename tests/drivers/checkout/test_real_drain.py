"""firstmate's own drain as detached work. Skipped unless FM_PEER_CHECKOUT names a checkout."""

import re

from tests.support.reading import is_whole
from tests.support.world import wait_for


def append_wake(world, *row):
    world.call("bash", "-c", '. bin/fm-wake-lib.sh; fm_wake_append "$@"', "bash", *row)


def settle(world, seconds=120):
    wait_for(lambda: not world.processes(), "the detached work to end", seconds)


def queue(world):
    return (world.state / ".wake-queue").read_text()


def busy_home(world, tasks=12):
    for number in range(tasks):
        world.task(f"t{number}", "working: on", f"note: number {number}", window=None)
    world.task("asks", "needs-decision [key=k]: which?", "working: on", window=None)
    world.task("ready", "working: on", "done: PR https://example.invalid/pull/1 checks green", window=None)
    world.write("state/orphan.status", "blocked: whose?\nnote: left behind\n")
    append_wake(world, "signal", "ready.status", "signal: ready.status")
    append_wake(world, "check", "first", "check: the first wake")


def test_a_start_with_nothing_new_queues_no_wake(world, peer):
    busy_home(world)
    for _ in range(2):
        assert "\tcheck: the first wake\n" in world.digest().out
        settle(world)
        assert "fmstart-drain" not in queue(world)


def test_a_note_appended_while_the_drain_runs_reaches_the_agent(world, peer):
    busy_home(world)
    gate = world.dir / "gate"
    # Hold the drain where it first asks for a log's identity, which is after the wakes.
    wait = f"until [ -e {gate} ]; do sleep 0.01; done"
    world.script(
        "stat", f'[[ $* != *t0.status ]] || [ -z "$FM_GUARD_READ_ONLY" ] || {wait}; exec /usr/bin/stat "$@"'
    )
    assert "WAKE_ACK_REQUIRED:" in world.digest().out
    with open(world.state / "t9.status", "a") as log:
        print("note: written during the drain", file=log)
    gate.touch()
    settle(world)
    assert queue(world).count("\tcheck\tfmstart-drain\t") == 1
    assert "t9 note: written during the drain" in world.agent.run("fmstart", "report").lines


def test_the_agent_can_drain_and_acknowledge_at_once(world, peer):
    busy_home(world)
    digest = world.digest()
    (ours,) = re.findall(r"(?m)^WAKE_ACK_REQUIRED: .* run (.+)$", digest.out)
    own = world.agent.run(peer / "bin/fm-wake-drain.sh")
    assert (own.status, "the first wake" in own.out) == (0, True)
    (theirs,) = re.findall(r"(?m)^WAKE_ACK_REQUIRED: .* run (.+)$", own.out + own.err)
    assert [world.agent.run("/bin/sh", "-c", command).status for command in (ours, theirs)] == [0, 0]
    settle(world)
    assert "the first wake" not in queue(world)
    assert "fmstart-drain" not in queue(world)


def test_the_acknowledgement_works_while_the_drain_runs(world, peer):
    busy_home(world)
    (command,) = re.findall(r"(?m)^WAKE_ACK_REQUIRED: .* run (.+)$", world.digest().out)
    assert world.agent.run("/bin/sh", "-c", command).status == 0
    settle(world)
    assert "the first wake" not in queue(world)


def test_a_pending_recovery_is_acknowledged_with_our_command(world, peer):
    # The network checks' wake would rightly make the recovery pending again.
    (peer / "bin/fm-startup-network.sh").write_text("#!/bin/sh\n")
    world.write("state/.watcher-down", "pending:downtime:g7\n")
    digest = world.digest()
    assert is_whole(digest)
    (command,) = re.findall(r"(?m)^WAKE_ACK_REQUIRED: .* run (.+)$", digest.out)
    assert world.agent.run("/bin/sh", "-c", command).status == 0
    settle(world)
    assert re.fullmatch(r"acked:\w+:g7\n", (world.state / ".watcher-down").read_text())


def test_a_wake_that_comes_just_before_the_drain_is_still_announced(world, peer):
    """The drain marks the queue as being handled, and a watcher announces no such queue."""
    world.task("t1", backend="herdr", window="s:p1")
    gate = world.dir / "gate"
    world.script("herdr", f"until [ -e {gate} ]; do sleep 0.01; done")
    # With no network checks, whose own wake would be announced.
    (peer / "bin/fm-startup-network.sh").write_text("#!/bin/sh\n")
    start = world.start(env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "60"})
    wait_for(lambda: list(world.state.glob(".fmstart/drains/*.json")), "the drain to be made ready", 60)
    append_wake(world, "check", "between", "check: between the look and the drain")
    gate.touch()
    assert "between the look" not in start.finish().out
    settle(world)
    assert (world.state / ".watcher-down").read_text().startswith("pending:downtime:")
