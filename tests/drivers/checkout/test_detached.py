"""A checkout's slow work neither holds up the digest nor ends with it."""

import os
import sys

import pytest

from fmstart.process.detach import Detached
from tests.support.faults import with_fault
from tests.support.reading import is_whole, part
from tests.support.stand_ins import HANG, NETWORK, SCAN, SUMMARY
from tests.support.world import running, wait_for

FOUND = "inactive outcome reconciliation: t1 has finished"


def test_the_scan_runs_on_and_the_next_start_prints_its_output_once(world, august):
    august.script(SCAN, "until [ -e go ]; do sleep 0.02; done; echo 't1 has finished' >&2")
    assert is_whole(world.digest())
    scan = august.call(SCAN)
    assert FOUND not in world.digest().out
    assert august.calls(SCAN) == [scan]
    assert running(scan.pid)

    world.write("go", "")
    august.settle()
    august.script(SCAN, "")
    assert FOUND not in world.digest("--read-only").out
    assert part(world.digest(), "WAKE QUEUE") == [FOUND]
    assert part(world.digest(), "WAKE QUEUE") == ["(no queued wakes)"]


@pytest.mark.parametrize(("line", "scans"), [(f'"$here/{SCAN}" scan', 1), (f"  # {SCAN} has moved", 0)])
def test_a_checkout_between_the_generations_gets_the_scan_that_its_own_digest_ran(
    world, september, line, scans
):
    september.script(NETWORK, f"# Unlike {SCAN}, this is deferred.")
    september.script("fm-session-start.sh", line)
    world.digest()
    september.settle()
    assert len(september.calls(SCAN)) == scans


def test_the_home_summary_is_not_waited_for(world, september):
    september.script(SUMMARY, f"echo chatter; {HANG}")
    digest = world.digest()
    assert is_whole(digest)
    assert "chatter" not in digest.out
    assert running(september.call(SUMMARY).pid)


def test_a_digest_that_hits_its_bound_leaves_the_worker_and_its_tmux_server(world, checkout, tmux):
    worker = f"tmux -f /dev/null new-session -d -s crew {HANG}; echo $$ >worker; exec {HANG}"
    checkout.script(NETWORK, f"if [ $1 = start ]; then set -m; nohup bash -c '{worker}' >/dev/null 2>&1 & fi")
    world.script("herdr", f"echo $$ >read; exec {HANG}")
    world.task("t1", backend="herdr", window="s:p1")
    digest = world.digest(env={"FM_SESSION_START_TIMEOUT": "10", "FM_SESSION_START_ENDPOINT_TIMEOUT": "600"})
    assert "HIT ITS 10s RUNTIME BOUND" in digest.out
    assert not running(int((world.home / "read").read_text()))
    pid = world.home / "worker"
    assert running(int(wait_for(lambda: pid.exists() and pid.read_text(), "the worker")))
    assert tmux("list-sessions", "-F", "#{session_name}") == "crew\n"


def test_detaching_needs_no_setsid_in_posix_spawn(monkeypatch):
    """conda-forge's Python is built without it."""
    monkeypatch.setattr(os, "posix_spawnp", None)
    with open(os.devnull, "w") as null:
        leads = "import os, sys; sys.exit(7 if os.getsid(0) == os.getpid() else 1)"
        launcher = Detached.command([sys.executable, "-c", leads], {}, null.fileno())
    wait_for(lambda: launcher.code is not None)
    assert launcher.code == 7


@pytest.mark.parametrize(("look", "nth"), [("getsid", 1), ("getsid", 2), ("getpgid", 1)])
def test_work_that_detaches_while_the_census_looks_at_it_is_spared(world, look, nth):
    """Its group and its session are two looks, and it can leave both between them."""
    leaver = world.tmp / "leaver"
    code = f"""
        import itertools
        from pathlib import Path

        leaver, leave = Path({str(leaver)!r}), Path({str(world.tmp / "leave")!r})
        real_look, real_getsid = os.{look}, os.getsid
        looks = itertools.count(1)

        def look(pid):
            seen = real_look(pid)
            if leaver.exists() and leaver.read_text() == str(pid) and next(looks) == {nth}:
                leave.touch()
                until(lambda: real_getsid(pid) == pid)
            return seen

        def detach():
            if not (pid := os.fork()):
                until(leave.exists)
                os.setsid()
                os.execvp("sleep", ["sleep", "1000"])
            leaver.write_text(str(pid))
            until(lambda: real_getsid(pid) == pid)

        os.{look} = look
        before_report("context", detach)
    """
    assert is_whole(with_fault(world, code).finish())
    assert running(int(leaver.read_text()))


def test_housekeeping_that_gets_no_process_is_named(world, september):
    code = """
        def no_more_forks():
            os.fork = lambda: fail(BlockingIOError(11, "Resource temporarily unavailable"))

        before_report("fleet-state", no_more_forks)
    """
    lines = part(with_fault(world, code).finish(), "NETWORK CHECKS")
    assert [line for line in lines if f"{SUMMARY} could not be started: " in line], lines
