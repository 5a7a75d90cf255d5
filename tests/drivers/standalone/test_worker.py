"""The worker's life: never waited for, one to a home, its result delivered once."""

import json
import os
import signal

import psutil

from tests.process.kit import held_after, held_by_a_read, kill_together, noted, quiet, said, stop
from tests.support.faults import with_fault
from tests.support.reading import is_whole, part
from tests.support.world import running, wait_for

RESTARTED = "RECOVERY: the last network checks never finished; they were started again"
DRIFT = "FLEET_SYNC: app: main is 0 ahead, 1 behind origin/main"


def section(digest):
    return part(digest, "NETWORK CHECKS")


def held_worker(world, network):
    """The pids of a worker that is waiting for `gh`, of its job and of `gh`."""
    network.hold()
    world.digest()
    (gh,) = noted(world, "gh")
    return network.record["worker"][0][0], psutil.Process(gh).ppid(), gh


def test_it_is_never_waited_for_and_only_one_runs(world, network):
    network.hold()
    for start in [world.start() for _ in range(4)]:
        assert is_whole(start.finish())
        assert section(start)[0].startswith("IN PROGRESS")
    (gh,) = noted(world, "gh")
    assert section(world.digest())[0].startswith("IN PROGRESS")
    assert running(gh)
    network.release()
    assert noted(world, "gh") == [gh]


def test_a_start_that_finds_a_worker_coming_up_says_in_progress(world, network):
    network.hold()
    slow = f"""
        import fcntl

        def flock(fd, how, real=fcntl.flock, lock="{world.state}/.fmstart/network.lock"):
            real(fd, how)
            if os.path.exists(lock) and os.path.samestat(os.fstat(fd), os.stat(lock)):
                note("{world.tmp}/forking")
                time.sleep(1)

        fcntl.flock = flock
    """
    first = with_fault(world, slow)
    noted(world, "forking")
    assert section(world.digest())[0].startswith("IN PROGRESS")
    assert is_whole(first.finish())


def test_a_late_result_is_delivered_once_and_only_to_a_locked_start(world, network):
    network.gh("exit 4")
    held_worker(world, network)
    network.release()
    network.hold()
    digests = [world.digest("--read-only"), world.digest(), world.digest()]
    assert [section(digest).count("NEEDS_GH_AUTH") for digest in digests] == [0, 1, 0]


def test_a_result_that_a_killed_start_had_claimed_is_delivered_once(world, network):
    network.gh("exit 4")
    held_worker(world, network)
    network.release()
    network.hold()
    start, child = held_after(world, "network-checks")
    kill_together(child, start.pid)
    assert "NEEDS_GH_AUTH" not in start.finish().out
    assert [world.digest().out.count("NEEDS_GH_AUTH") for _ in range(2)] == [1, 0]


def test_a_result_that_lands_while_the_stage_runs_is_delivered_once(world, network):
    network.gh("exit 4")
    driver = f"""
        from pathlib import Path

        gate, record = Path("{world.tmp}/gate"), Path("{world.state}/.fmstart/network.json")

        def finish():
            if in_child() and gate.exists() and record.exists():
                gate.unlink()
                until(lambda: '"result"' in record.read_text())

        on_file("open", "network.json", finish)
    """
    network.hold()
    first = with_fault(world, driver).finish()
    quiet(world)
    network.hold()
    assert [digest.out.count("NEEDS_GH_AUTH") for digest in (first, world.digest())] == [1, 0]


def test_it_outlives_a_cancelled_start(world, network):
    network.hold()
    start, *_ = held_by_a_read(world)
    noted(world, "gh")
    os.kill(start.pid, signal.SIGTERM)
    start.finish()
    network.release()
    assert network.record["result"][1:] == ["(no problems found)"]


def test_unfinished_work_restarts_in_full_once_its_commands_have_ended(world, network):
    network.clone("app", behind=1)
    worker, job, gh = held_worker(world, network)
    kill_together(job, worker)
    # As on a Mac that has joined another network, the host's name has changed.
    renamed = f"elsewhere.local {network.record['machine'].partition(' ')[2]}"
    world.write("state/.fmstart/network.json", json.dumps(network.record | {"machine": renamed}))
    assert said(world.digest("--reemit"), "RECOVERY") == [RESTARTED]
    assert not running(gh)
    network.release()
    assert network.record["result"][1:] == [DRIFT]


def test_a_stopped_worker_is_replaced_once_it_is_overdue(world, network):
    worker, *_ = held_worker(world, network)
    stop(worker)
    assert said(world.digest(), "RECOVERY") == []
    world.write("state/.fmstart/network.json", json.dumps(network.record | {"started": 1.0}))
    assert said(world.digest(), "RECOVERY") == [RESTARTED]
    assert not running(worker)


def test_a_worker_that_hangs_before_it_is_recorded_does_not_keep_the_place(world, network):
    driver = "on_file('os.rename', 'network.json', hang)"
    assert section(with_fault(world, driver).finish())[0].startswith("NETWORK_CHECKS: not started")
    quiet(world)
    assert network.findings() == ["(no problems found)"]


def test_a_read_only_start_starts_none(world, network):
    assert section(world.digest("--read-only"))[0].startswith("skipped")
    assert quiet(world) and not (world.tmp / "gh").exists()


def test_report_follows_the_worker(world, network):
    def report(*args):
        return world.agent.start("fmstart", "report", *args)

    network.clone("app", behind=1)
    assert report().finish().out.startswith("not started")
    held_worker(world, network)
    waiting = report("--wait")
    assert report().finish().out.startswith("IN PROGRESS")
    assert running(waiting.pid)
    network.release()
    for done in (waiting.finish(), report().finish()):
        assert (done.status, done.lines[1]) == (0, DRIFT)


def test_report_does_not_wait_for_a_worker_that_was_killed(world, network):
    worker, _, gh = held_worker(world, network)
    kill_together(worker)
    done = world.agent.run("fmstart", "report", "--wait")
    assert done.status and "stopped early" in done.out
    assert wait_for(lambda: not running(gh), "its commands to end by themselves")
