"""The start after one that was killed, and starts that overlap."""

import json
import os
import signal

import pytest

from fmstart.home.store import Store
from fmstart.pending.journal import Journal
from fmstart.process import kernel, table
from tests.process.kit import (
    COMPLETION,
    STAGES,
    contents,
    hang_next_read,
    held_after,
    held_by_a_read,
    journals,
    kill_together,
    noted,
    quiet,
    said,
    stop,
)
from tests.support.faults import with_fault
from tests.support.reading import is_whole
from tests.support.stand_ins import BOOTSTRAP, NETWORK, add_note, times_shown
from tests.support.world import running, wait_for

KILLED = "RECOVERY: an earlier start"


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("victims", ["wrapper", "child", "both and the job"])
def test_the_start_after_a_kill_runs_in_full(world, stage, victims):
    # After fleet-state, no read is left to be running.
    reading = hang_next_read(world) if stage in STAGES[: STAGES.index("fleet-state") + 1] else None
    start, child = held_by_a_read(world)[:2] if stage == "fleet-state" else held_after(world, stage)
    jobs, commands = ([pid] for pid in reading()) if reading else ([], [])
    if victims == "both and the job":
        kill_together(*jobs, child, start.pid)
        assert all(map(running, commands))
    else:
        os.kill(child if victims == "child" else start.pid, signal.SIGKILL)
        quiet(world)
    assert ("(exit 137, not its runtime bound)" in start.finish().out) == (victims == "child")
    assert not (world.home / COMPLETION).exists()

    digest = world.digest()
    assert is_whole(digest) and (world.home / COMPLETION).exists()
    assert not any(map(running, commands))
    endings = [line.rpartition("; ")[2] for line in said(digest, KILLED)]
    ended = {"wrapper": [0], "child": [], "both and the job": [len(commands)]}[victims]
    assert endings == [f"ended {count} surviving process(es)" for count in ended]
    # A kill in mid-write leaves a temporary file, which is kept for an hour.
    assert list(world.state.glob(".fmstart/runs/[!.]*")) == []


def test_reads_end_by_themselves_when_wrapper_and_child_are_killed(world):
    start, child, *_ = held_by_a_read(world)
    kill_together(child, start.pid)
    assert quiet(world)


NO_CENSUS = "on_file('os.rename', '.json', lambda: in_wrapper() and fail(OSError()))"


@pytest.mark.parametrize("driver", ["", NO_CENSUS], ids=["after a census", "before any"])
def test_a_stopped_child_is_ended_but_not_its_detached_work(world, checkout, driver):
    checkout.end_with(NETWORK, f"sleep 1000 &\necho $PPID $$ $! >{world.tmp}/pids\nwait", when="start")
    checkout.end_with(BOOTSTRAP, f"echo $$ >{world.tmp}/ready\nexec sleep 1000")
    start = with_fault(world, driver)
    (child, *detached), (companion,) = noted(world, "pids", 3), noted(world, "ready")
    wait_for(lambda: driver or companion in dict(journals(world)[0]["processes"]), "a census")
    stop(child)
    kill_together(start.pid)
    checkout.end_with(NETWORK, "", when="start")
    checkout.end_with(BOOTSTRAP, "")
    assert said(world.digest(), KILLED)
    assert not running(child) and not running(companion)
    assert all(map(running, detached))


def test_lines_that_a_killed_bootstrap_printed_and_the_next_repeats_are_printed_once(world, checkout):
    """So many, that comparing each with each would use up the bound."""
    checkout.end_with(BOOTSTRAP, f"seq 90000\necho swept\necho $$ >{world.tmp}/ready\nexec sleep 1000")
    start = world.start()
    noted(world, "ready")
    kill_together(start.pid)
    assert quiet(world)
    checkout.end_with(BOOTSTRAP, "seq 90000")
    digest = world.digest(env={"FM_SESSION_START_TIMEOUT": "40"})
    assert is_whole(digest)
    assert (digest.lines.count("54321"), digest.lines.count("swept")) == (1, 1)


def test_a_survivor_with_no_tie_left_is_found_through_the_journal(world, cli):
    cli("echo $PPID $$ >ready\nexec env -i PATH=$PATH TEST_WORLD=$TEST_WORLD sleep 1000")
    start = world.start(env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "100"})
    job, command = noted(world, "ready", 2)
    wait_for(lambda: any(command in dict(journal["processes"]) for journal in journals(world)), "a census")
    kill_together(job, journals(world)[0]["child"][0], start.pid)
    cli("exit 1")
    assert running(command)
    assert said(world.digest(), KILLED)
    assert not running(command)


@pytest.mark.parametrize("difference", [None, "start time", "machine", "host name"])
def test_a_journal_ends_only_the_very_process_that_it_names(world, difference):
    pid = world.shell().pid
    named = [pid, table.identify(pid).started + (difference == "start time")]
    machine = "another host" if difference == "machine" else kernel.machine()
    if difference == "host name":
        machine = f"on-another-network.local {machine.partition(' ')[2]}"
    fields = {"format": 1, "machine": machine, "wrapper": [pid, -1], "child": named, "processes": [named]}
    world.write("state/.fmstart/runs/old.json", json.dumps(fields))
    assert said(world.digest(), KILLED)
    assert running(pid) == (difference in ("start time", "machine"))


def test_what_a_killed_start_had_consumed_is_printed_once_even_after_a_second_kill(world, checkout):
    add_note(world, "only-once")
    for _ in range(2):
        start, child = held_after(world, "wake-queue")
        kill_together(child, start.pid)
        assert "only-once" not in start.finish().out
    assert [times_shown(world.digest(), "only-once") for _ in range(2)] == [1, 0]


def test_a_start_that_turns_read_only_keeps_the_spools_it_took_over(world, checkout):
    add_note(world, "only-once")
    start, child = held_after(world, "wake-queue")
    kill_together(child, start.pid)
    # Runs are recovered in the order of their names.
    world.write("state/.fmstart/runs/zz.lock", "")
    failing = "on_file('open', 'runs/zz.lock', lambda: fail(OSError('no luck')))"
    assert "READ-ONLY SESSION" in with_fault(world, failing).finish().out
    assert times_shown(world.digest(), "only-once") == 1


@pytest.mark.parametrize("stage", ["lock", "fleet-state", "context"])
def test_a_start_leaves_one_that_is_under_way_alone(world, stage):
    first, *run = held_by_a_read(world) if stage == "fleet-state" else held_after(world, stage)
    assert is_whole(second := world.digest())
    assert said(second, KILLED) == []
    assert all(map(running, [first.pid, *run]))
    assert len(journals(world)) == 1


def test_a_start_that_finishes_while_its_journal_is_being_read_was_not_killed(tmp_path, monkeypatch):
    own = Store(str(tmp_path))
    other = Journal(own, table.Identity(1, 0))
    other.write(())
    monkeypatch.setattr(table, "is_live", lambda _identity: other.close())
    assert Journal(own, table.Identity(2, 0)).recover() == []


def test_many_starts_at_once_all_finish_and_end_none_of_each_other(world, cli):
    cli("exit 1", tasks=3)
    starts = [world.start() for _ in range(6)]
    for start in starts:
        assert is_whole(start.finish())
        assert "fleet: 3 task(s): 0 alive, 3 dead, 0 error, 0 unknown" in start.lines
        assert said(start, "RECOVERY") == said(start, "DAMAGED") == said(start, "●") == []
    assert list(world.state.glob(".fmstart/runs/*")) == []


@pytest.mark.parametrize("why", ["asked for", "another session"])
def test_a_read_only_start_changes_nothing_and_ends_nothing(world, why):
    start, child, job, command = held_by_a_read(world)
    kill_together(job, child, start.pid)
    start.finish()
    wait_for(lambda: [process.pid for process in world.processes()] == [command])
    world.write("state/.fmstart/network.json", "damaged")
    before = contents(world.home)
    if why == "asked for":
        digest = world.digest("--read-only", "--max-bytes", "2000")
    else:
        digest = world.shell("claude").run("fm-session-start", "--max-bytes", "2000")
    assert "READ-ONLY SESSION" in digest.out
    assert contents(world.home) == before
    assert [process.pid for process in world.processes()] == [command]
