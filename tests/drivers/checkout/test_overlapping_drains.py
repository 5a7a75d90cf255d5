"""Starts that come while a drain is at work, with the stand-in drain and with firstmate's own."""

import os
import re
import shutil
import signal

import pytest

from tests.support.digest_script import write_digest_script
from tests.support.stand_ins import AUGUST, DRAIN, Checkout
from tests.support.world import having, wait_for

FAILED = "failed: the migration dropped a table"


class Drains:
    """Holds every drain after its wakes, by the mutex that guards the cursors."""

    def __init__(self, world):
        self.world = world
        self._held, self._free = world.dir / "held", world.dir / "free"

    def hold(self):
        mutex = '"$FM_STATE_OVERRIDE/.status-presentation-lock"'
        script = (
            f". bin/fm-wake-lib.sh; fm_lock_acquire_wait {mutex}; : >{self._held}; "
            f"until [ -e {self._free} ]; do sleep 0.05; done; fm_lock_release {mutex}"
        )
        self.world.shell().start(shutil.which("bash"), "-c", script, env=self.variables)
        wait_for(self._held.exists, "the mutex to be taken")

    @property
    def variables(self):
        return {"FM_STATE_OVERRIDE": self.world.state}

    def count(self):
        drains = having(self.world.processes(), lambda process: process.cmdline()[-1].endswith(DRAIN))
        return len(having(drains, lambda process: process.parent() not in drains))

    def free(self):
        self._free.touch()
        wait_for(lambda: not self.world.processes(), "the detached work to end", 120)

    def append(self, task, *lines):
        with open(self.world.state / f"{task}.status", "a") as log:
            print(*lines, sep="\n", file=log)

    def wake(self, *row):
        append = '. bin/fm-wake-lib.sh; fm_wake_append "$@"'
        self.world.agent.run(shutil.which("bash"), "-c", append, "bash", *row, env=self.variables)

    @property
    def late_wakes(self):
        queue = self.world.state / ".wake-queue"
        return queue.read_text().count("\tfmstart-drain\t") if queue.exists() else 0

    def report(self):
        return self.world.agent.run("fmstart", "report").lines


@pytest.fixture(params=["stand-in", "real"])
def drains(request, world):
    if request.param == "real":
        # With no network checks, whose result would be a wake of its own.
        (request.getfixturevalue("peer") / "bin/fm-startup-network.sh").write_text("#!/bin/sh\n")
    else:
        Checkout(world, AUGUST).serialise_drains()
    world.task("t1", "working: on", window=None)
    (drains := Drains(world)).hold()
    return drains


def test_every_line_but_a_routine_one_that_a_waiting_drain_passes_is_told(world, drains):
    world.digest()
    world.digest("--reemit")
    late = ["note: starting", FAILED, "Reason: no backup", "parked: a verb of a fork", "blocked: what now?"]
    drains.append("t1", "working: more", "Step: 2 of 3", *late, "paused: a while")
    drains.free()
    assert drains.late_wakes == 1
    assert [line for line in drains.report() if line.startswith("t1 ")] == [f"t1 {line}" for line in late]
    assert f"t1 {FAILED}" not in world.digest().lines


def test_a_failure_behind_an_unread_note_is_told_by_the_digest(world, drains):
    drains.append("t1", "note: starting", FAILED, *["working: on"] * 6)
    assert [world.digest().lines.count(f"t1 {FAILED}") for _ in range(2)] == [1, 0]
    drains.free()
    assert drains.late_wakes == 0


def test_three_starts_leave_two_drains_and_a_late_note_is_told_once(world, drains):
    drains.wake("check", "first", "check: the first wake")
    digests = [world.digest(), world.digest("--reemit")]
    drains.append("t1", "note: early")
    world.agent.close()
    world._agent = None
    digests.append(world.digest())
    for digest in digests:
        assert "WAKE_ACK_REQUIRED:" in digest.out and "check: the first wake" in digest.out
    assert drains.count() == 2
    drains.append("t1", "note: late")
    drains.free()
    lines = [*digests[2].lines, *drains.report(), *world.digest().lines]
    assert (drains.late_wakes, lines.count("t1 note: early"), lines.count("t1 note: late")) == (1, 1, 1)


def test_a_third_start_gives_no_acknowledgement_that_leaves_out_a_wake(world, drains):
    drains.wake("check", "first", "check: the first wake")
    for _ in range(2):
        world.digest()
    drains.wake("check", "second", "check: the second wake")
    third = world.digest().out
    assert "check: the second wake" in third and "WAKE_DRAIN_REQUIRED:" in third
    assert "WAKE_ACK_REQUIRED:" not in third


def test_routine_lines_queue_no_wake(world, drains):
    drains.wake("signal", "t1.status", "signal: t1.status")
    world.digest()
    drains.append("t1", "working: more", "paused: a while")
    drains.free()
    assert drains.late_wakes == 0


@pytest.mark.parametrize(
    ("lines", "signal", "times"),
    [([], "queued", 0), ([], "acknowledged", 0), (["note: so"], "queued", 0), (["note: so"], "", 1)],
)
def test_a_result_that_the_agents_own_drain_passed_is_told_only_if_that_one_did_not(
    world, peer, lines, signal, times
):
    (peer / "bin/fm-startup-network.sh").write_text("#!/bin/sh\n")
    drain, go, drains = peer / "bin" / DRAIN, world.dir / "go", Drains(world)
    real = drain.rename(drain.with_name("the-real-drain.sh"))
    world.script(drain, f"until [ -e {go} ]; do sleep 0.05; done; exec {real}")
    world.task("t1", "working: on", window=None)
    world.digest(env={"FM_SESSION_START_ENGINE": "native"})
    drains.append("t1", *lines, FAILED)
    if signal:
        drains.wake("signal", "t1.status", "signal: t1.status")
    own = world.agent.run(str(real), env=drains.variables)
    assert own.out.count(FAILED) == 1 - times
    if signal == "acknowledged":
        world.agent.run(str(real), *re.findall("--ack-through .*", own.err)[0].split(), env=drains.variables)
    go.touch()
    drains.free()
    assert "\n".join(drains.report()).count(FAILED) == times


def test_a_killed_script_start_does_not_hand_on_lines_that_were_told(world, drains):
    drains.append("t1", "note: starting", FAILED)
    first = world.digest()
    drains.append("t1", "note: new")
    reached = world.dir / "reached"
    script = write_digest_script(world, after_lock=f"touch {reached}; sleep 1000")
    killed = world.start()
    wait_for(reached.exists, "the script to begin")
    os.kill(killed.pid, signal.SIGKILL)
    killed.finish()
    script.unlink()
    lines = [*first.lines, *world.digest().lines]
    drains.free()
    assert [lines.count(f"t1 {line}") for line in ("note: starting", FAILED, "note: new")] == [1, 1, 1]
