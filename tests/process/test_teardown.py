"""What a read or a companion starts is gone when the wrapper returns. Nothing else is."""

import os
import signal
import sys

import psutil
import pytest

from tests.process.kit import held_after, kill_together, noted, quiet, stop
from tests.support.faults import with_fault
from tests.support.macos import NO_ADOPTION
from tests.support.reading import endpoint, is_whole, verdicts
from tests.support.stand_ins import BOOTSTRAP, DRAIN, NETWORK
from tests.support.world import running, wait_for

STAY = "bash -c 'echo $$ >>strays; exec sleep 1000'"
STRAYS = {
    "in the background": f"{STAY} &",
    "in another group": f"set -m; {STAY} & set +m",
    "in another session": f"detach {STAY} &",
    "orphaned": f"({STAY} &)",
    "orphaned, with no environment": f"(env -i PATH=$PATH TEST_WORLD=$TEST_WORLD {STAY} &)",
    "orphaned in another session": f"(detach {STAY} &)",
    "stopped": "detach bash -c 'echo $$ >>strays; kill -STOP $$; exec sleep 1000' &",
    "ignoring TERM": f"(trap '' TERM HUP; {STAY} &)",
}
UNTIED = f"(env -i PATH=$PATH TEST_WORLD=$TEST_WORLD detach {STAY} &)"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt orphans")


def leaving(*strays):
    return "\n".join([*strays, f'until [ "$(wc -l <strays)" -ge {len(strays)} ]; do sleep 0.01; done 2>&-'])


@pytest.mark.parametrize("driver", ["", NO_ADOPTION], ids=["adopting", "not adopting"])
@pytest.mark.parametrize("ending", ["answers", "is cancelled", "is killed", "loses its job"])
def test_every_kind_of_descendant_ends_when_a_read(world, cli, ending, driver):
    last = {
        "answers": "exit 1",
        "is cancelled": "echo $$ >ready; sleep 1000",
        "is killed": "kill -9 $$",
        "loses its job": "kill -9 $PPID; sleep 1000",
    }
    cli(f"{leaving(*STRAYS.values())}\n{last[ending]}")
    start = with_fault(world, driver, env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "100"})
    if ending == "is cancelled":
        noted(world, "ready")
        os.kill(start.pid, signal.SIGTERM)
    start.finish()
    assert not any(map(running, noted(world, "strays", len(STRAYS))))
    assert is_whole(start) == (ending != "is cancelled")


@linux_only
def test_an_orphan_with_no_tie_left_ends_too(world, cli):
    cli(f"{leaving(UNTIED)}\nexit 1")
    assert verdicts(world.digest()) == {"t0": "dead"}
    assert not running(*noted(world, "strays"))


def test_without_adoption_an_orphan_has_ended_before_its_read_is_reported(world, cli):
    cli(f"{leaving(STRAYS['orphaned'])}\nexit 1")
    start, _ = held_after(world, "fleet-state", NO_ADOPTION)
    assert not running(*noted(world, "strays")) and running(start.pid)


# The clean-up outlasts several of the looks that a job takes at its parent. The grace allows for load.
TIDY = """
import os, signal, time
def tidy(*_):
    print("term", file=open("log", "a"), flush=True)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    time.sleep(0.7)
    print("clean", file=open("log", "a"), flush=True)
    os._exit(0)
signal.signal(signal.SIGTERM, tidy)
print(os.getpid(), file=open("ready", "w"), flush=True)
time.sleep(1000)
"""
LONG_GRACE = "from fmstart.process import teardown\nteardown.GRACE = 20"


@pytest.mark.parametrize("why", ["cancelled", "stopped, then cancelled", "child killed", "left behind"])
def test_a_worker_gets_one_term_and_time_to_clean_up(world, cli, why):
    tidy = f"detach {sys.executable} {world.write(world.tmp / 'tidy.py', TIDY)}"
    left_behind = f"{tidy} &\nuntil [ -s ready ]; do sleep 0.01; done\nexit 1"
    cli(f"echo $PPID >job\n{left_behind if why == 'left behind' else tidy}")
    start = with_fault(world, LONG_GRACE)
    (worker,) = noted(world, "ready")
    if why.startswith("stopped"):
        stop(worker)
    if why.endswith("cancelled"):
        os.kill(start.pid, signal.SIGTERM)
    elif why == "child killed":
        psutil.Process(*noted(world, "job")).parent().kill()
    start.finish()
    assert (world.tmp / "log").read_text() == "term\nclean\n"
    assert not running(worker)


def test_a_huge_tree_ends(world, cli):
    cli("trap '' TERM\nfor n in {1..300}; do sleep 1000 & echo $! >>strays; done\nexit 1")
    assert is_whole(world.digest(env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "100"}))
    assert not any(map(running, noted(world, "strays", 300)))


# One process at a time, each of which forks and exits. They all hold the FIFO, and none outlives the test.
CHAIN = """
import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
os.open("alive", os.O_WRONLY)
open("ready", "w").write("1")
for _ in range(20_000):
    if os.fork() or not os.path.exists("ready"):
        os._exit(0)
    if sys.argv[1] == "hopping":
        os.setsid()
    time.sleep(0.002)
"""


@pytest.fixture
def chain(world, cli):
    """`chain(kind)` has the read start one. It returns a function that says whether the chain has ended."""
    os.mkfifo(world.tmp / "alive")
    reader = os.open(world.tmp / "alive", os.O_RDONLY | os.O_NONBLOCK)

    def ended():
        try:
            return os.read(reader, 1) == b""
        except BlockingIOError:
            return False

    def start(kind):
        script = world.write(world.tmp / "chain.py", CHAIN)
        cli(f"{sys.executable} -S {script} {kind}\nexit 1")
        return ended

    yield start
    (world.tmp / "ready").unlink(missing_ok=True)
    wait_for(ended, "the chain to end")
    os.close(reader)


@pytest.mark.parametrize("driver", ["", NO_ADOPTION], ids=["adopting", "not adopting"])
def test_a_chain_that_keeps_forking_ends(world, chain, driver):
    ended = chain("staying")
    assert is_whole(with_fault(world, driver).finish())
    assert noted(world, "ready")
    assert wait_for(ended, "the chain to end", seconds=10)


def test_a_chain_that_changes_session_at_each_fork_cannot_hold_up_the_digest(world, chain):
    chain("hopping")
    assert is_whole(world.digest())


def test_a_read_that_prints_over_8_mib_is_ended(world, cli):
    cli("echo $$ >strays\nexec yes")
    digest = world.digest()
    assert verdicts(digest) == {"t0": "error"}
    assert "more than 8 MiB" in endpoint(digest, "t0")[0]
    assert not running(*noted(world, "strays"))


@pytest.mark.parametrize("script", [BOOTSTRAP, DRAIN])
def test_a_companion_that_prints_over_8_mib_is_ended_and_its_output_kept(world, checkout, script):
    flood = f"yes {'x' * 9999} | head -c 9000000"
    checkout.end_with(script, f"echo $$ >{world.tmp}/strays\necho first words\n{flood}\nsleep 1000")
    digest = world.digest(env={"FM_SESSION_START_WAKES": "drain"})
    assert is_whole(digest)
    assert "first words" in digest.lines
    assert "printed more than 8 MiB and was ended" in digest.out
    assert not running(*noted(world, "strays"))


def test_the_multiplexer_and_the_harness_are_left_alone(world, tmux):
    tmux.task("t0")
    users = [process.pid for process in world.processes()]
    server = tmux.wedge()
    assert verdicts(world.digest(env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "1"})) == {"t0": "error"}
    assert all(map(running, [world.agent.pid, *users]))
    assert psutil.Process(server).status() == psutil.STATUS_STOPPED


@pytest.mark.parametrize("victim", ["cancelled", "wrapper killed", "child killed"])
def test_what_the_checkouts_worker_started_is_left_alone(world, checkout, victim):
    checkout.end_with(NETWORK, f"cd {world.tmp}\n({STAY} &)\n{STAY} &\necho $PPID >child\nwait", when="start")
    checkout.end_with(BOOTSTRAP, f"echo $$ >{world.tmp}/ready\nsleep 1000")
    start = world.start()
    detached, (child,), (companion,) = noted(world, "strays", 2), noted(world, "child"), noted(world, "ready")
    pid = child if victim == "child killed" else start.pid
    os.kill(pid, signal.SIGTERM if victim == "cancelled" else signal.SIGKILL)
    start.finish()
    wait_for(lambda: not running(child) and not running(companion))
    assert all(map(running, detached))


def test_detached_work_that_a_census_saw_on_its_way_out_is_left_alone(world):
    start = with_fault(
        world,
        """
        from pathlib import Path

        def await_a_census():
            # The wrapper rewrites the journal after each.
            (journal,) = Path("state/.fmstart/runs").glob("[!.]*.json")
            written = journal.stat().st_mtime_ns
            until(lambda: journal.stat().st_mtime_ns != written)

        def linger():
            if not os.fork():
                os.closerange(0, 100)
                await_a_census()
                await_a_census()
                os.setsid()
                note("left")
                hang()
            until(Path("left").exists)

        before_report("next-step", linger)
        """,
    )
    assert is_whole(start.finish())
    assert running(*noted(world, world.home / "left"))


def test_a_read_ends_by_itself_after_the_hangup_that_an_orphaned_group_gets(world, cli):
    cli("trap '' HUP\necho $PPID >ready\nexec sleep 1000")
    start = world.start()
    (job,) = noted(world, "ready")
    child = psutil.Process(job).ppid()
    stop(child)
    os.killpg(job, signal.SIGHUP)
    kill_together(child, start.pid)
    assert quiet(world)
