import json
import os
import signal

from tests.support.world import wait_for


def test_before_any_start(fmstart):
    done = fmstart("report", "--wait")
    assert done.status == 0 and done.out.startswith("not started")


def test_a_late_result(world, person, fmstart):
    world.script("gh", f"until [ -e {world.dir}/release ]; do sleep 0.05; done; exit 4")
    world.digest()
    assert fmstart("report").out.startswith("IN PROGRESS")
    waiting = person.start("fmstart", "report", "--wait")
    (world.dir / "release").touch()
    assert waiting.finish().status == 0 and "NEEDS_GH_AUTH" in waiting.lines


def test_a_worker_that_was_killed(world, fmstart):
    world.script("gh", f"touch {world.dir}/asked; sleep 1000")
    world.digest()
    wait_for((world.dir / "asked").exists)
    [(worker, _)] = json.loads((world.state / ".fmstart/network.json").read_text())["worker"]
    os.kill(worker, signal.SIGKILL)
    done = fmstart("report", "--wait")
    assert done.status == 1 and "stopped early" in done.out


def checkout(world, body):
    world.script(world.home / "bin/fm-lock.sh", "exit 1")
    world.script(world.home / "bin/fm-startup-network.sh", body)
    world.write("state/.startup-network.status", "state=running\n")


def test_a_checkouts_script_is_asked(world, fmstart):
    checkout(world, 'echo "$1" >>"$FM_HOME/calls"; printf "%s \\033[2J $API_KEY\\n" "$1"')
    done = fmstart("report", "--wait", env={"API_KEY": "hunter2hunter2"})
    assert (done.status, done.out) == (0, "report \\x1b[2J [redacted]\n")
    assert (world.home / "calls").read_text() == "wait\nreport\n"


def test_the_scripts_timings_are_left_out(world, fmstart):
    checkout(world, "printf '%s\\n' 'found:' '  a drift' 'TIMINGS - in ms:' '  fetch 12' 'one more finding'")
    assert fmstart("report").out == "found:\n  a drift\none more finding\n"


def test_a_script_that_fails_keeps_its_output(world, fmstart):
    checkout(world, "echo half; exit 3")
    done = fmstart("report")
    assert (done.status, done.out) == (1, "half\n") and "exited 3" in done.err


def test_cancelling_ends_the_script(world, person):
    checkout(world, f"touch {world.dir}/asked; sleep 1000")
    waiting = person.start("fmstart", "report", "--wait")
    wait_for((world.dir / "asked").exists)
    os.kill(waiting.pid, signal.SIGTERM)
    assert (waiting.finish().status, waiting.err) == (143, "")
    wait_for(lambda: not world.processes(), "the script to end")


def test_a_real_checkout_with_no_checks_is_not_waited_for(peer, fmstart):
    done = fmstart("report", "--wait")
    assert done.status == 0 and "not started" in done.out
