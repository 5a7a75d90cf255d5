"""TERM, INT and HUP to the wrapper, and readers that go away or stall."""

import json
import os
import signal

import psutil
import pytest

from tests.process.kit import COMPLETION, held_by_a_read, in_bash, journals, noted, quiet, said
from tests.support.faults import with_fault
from tests.support.reading import is_whole
from tests.support.stand_ins import BOOTSTRAP, DRAIN, add_note, times_shown
from tests.support.world import running, wait_for

SIGNALS = [signal.SIGTERM, signal.SIGINT, signal.SIGHUP]


def assert_cancelled(world, start, number):
    start.finish()
    assert (start.status, start.err) == (0, "")
    assert said(start, "●  STARTUP TRUNCATED") == [
        f"●  STARTUP TRUNCATED - SESSION START DIED UNEXPECTEDLY (exit {128 + number}, not its runtime bound)"
    ]
    assert not (world.home / COMPLETION).exists()
    assert journals(world) == []


@pytest.mark.parametrize("number", SIGNALS)
def test_a_signal_prints_what_was_finished_and_leaves_nothing(world, number):
    start, *run = held_by_a_read(world)
    wait_for(lambda: "READ-ONCE CONTRACT" in start.lines)
    os.kill(start.pid, number)
    assert_cancelled(world, start, number)
    assert not any(map(running, run))
    assert 'stopped during the "fleet-state" stage' in start.out


def test_more_signals_during_the_clean_up_change_nothing(world, cli):
    cli("trap 'echo $$ >>terms' TERM\necho $$ >ready\nwhile :; do sleep 1000 & wait; done")
    start = with_fault(world, "from fmstart.process import teardown\nteardown.GRACE = 3")
    noted(world, "ready")
    os.kill(start.pid, signal.SIGHUP)
    (worker,) = noted(world, "terms")
    for number in SIGNALS:
        os.kill(start.pid, number)
    assert_cancelled(world, start, signal.SIGHUP)
    assert not running(worker)


@pytest.mark.parametrize("number", SIGNALS)
def test_a_signal_during_the_imports_ends_in_the_banner_and_starts_nothing(world, number):
    start = with_fault(
        world,
        f"""
        import sys

        def audit(event, args):
            if event == "import" and args[0].startswith("psutil."):
                os.kill(os.getpid(), {int(number)})

        sys.addaudithook(audit)
        os.register_at_fork(before=lambda: open("forked", "w"))  # may not run
        """,
    )
    assert_cancelled(world, start, number)
    assert not (world.home / "forked").exists()


@pytest.mark.parametrize("number", SIGNALS)
def test_a_signal_during_the_fork_ends_a_child_that_has_yet_to_run(world, number):
    start = with_fault(
        world,
        f"""
        def fork(real=os.fork):
            if not (pid := real()):
                time.sleep(1000)
            print(pid, file=open("{world.tmp}/child", "w"), flush=True)
            os.kill(os.getpid(), {int(number)})
            return pid

        os.fork = fork
        # Else the sleeping child would hold the test's pipe.
        os.register_at_fork(after_in_child=lambda: os.close(1))
        """,
    )
    assert_cancelled(world, start, number)
    assert not running(*noted(world, "child"))


def test_a_command_whose_pid_was_never_reported_is_ended(world, cli):
    cli("exec detach bash -c 'echo $$ >ready; exec sleep 1000'")
    start = with_fault(
        world,
        """
        def spawn(*args, real=os.posix_spawnp, **options):
            real(*args, **options)
            time.sleep(1000)

        os.posix_spawnp = spawn
        """,
        "--read-only",
    )
    (command,) = noted(world, "ready")
    os.kill(start.pid, signal.SIGTERM)
    assert_cancelled(world, start, signal.SIGTERM)
    assert not running(command)


def test_a_cancelled_start_prints_what_the_drain_had_consumed_and_the_next_does_not(world, checkout):
    add_note(world, "only-once")
    checkout.end_with(DRAIN, f"echo $$ >{world.tmp}/ready\nsleep 1000")
    start = world.start()
    noted(world, "ready")
    os.kill(start.pid, signal.SIGTERM)
    assert_cancelled(world, start, signal.SIGTERM)
    checkout.end_with(DRAIN, "")
    assert (times_shown(start, "only-once"), times_shown(world.digest(), "only-once")) == (1, 0)


def test_a_fault_in_the_wrapper_itself_still_gives_one_json_object(world):
    start = with_fault(world, "import signal\nsignal.set_wakeup_fd = None", "--format", "json")
    document = json.loads(start.finish().out)
    assert (start.status, document["complete"], document["truncation"]["reason"]) == (0, False, "died")


def test_head_ends_the_run_quietly(world, cli):
    cli("exec sleep 1000")
    script = 'set -o pipefail; "$0" | head -1'
    done = in_bash(world.agent, script, {"FM_SESSION_START_ENDPOINT_TIMEOUT": "100"}).finish()
    assert (done.status, done.err) == (0, "")
    assert quiet(world)
    assert not (world.home / COMPLETION).exists()


@pytest.mark.parametrize("redirection", [">&-", ">&- <&- 2>&-", ">/dev/full"])
def test_what_could_not_be_written_is_printed_by_the_next_start(world, checkout, redirection):
    if "full" in redirection and not os.path.exists("/dev/full"):
        pytest.skip("this system has no /dev/full")
    add_note(world, "only-once")
    done = in_bash(world.agent, f'"$0" --max-bytes 100000 {redirection}').finish()
    assert (done.status, done.err) == (0, "")
    assert not (world.home / COMPLETION).exists()
    assert times_shown(world.digest(), "only-once") >= 1
    assert times_shown(world.digest(), "only-once") == 0


@pytest.fixture
def stalled(world):
    """`stalled()` starts a digest into a FIFO that is too small. Returns the start and the FIFO."""
    os.mkfifo(world.tmp / "pipe")
    with open(os.open(world.tmp / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        os.set_blocking(reader.fileno(), True)
        yield lambda env=None: (in_bash(world.agent, f'exec "$0" >{world.tmp}/pipe', env), reader)


def wait_until_only_the_wrapper_is_left(world, start):
    wait_for(lambda: (world.state / ".lock").exists() and not psutil.Process(start.pid).children())


def test_completion_waits_for_a_stalled_reader(world, stalled):
    world.write("data/captain.md", "a line\n" * 100_000)
    start, reader = stalled()
    wait_until_only_the_wrapper_is_left(world, start)
    assert not (world.home / COMPLETION).exists()
    assert b"\nNEXT STEP\n" in reader.read()
    assert start.finish().status == 0
    assert (world.home / COMPLETION).exists()


def test_a_stalled_reader_holds_up_neither_the_bound_nor_a_signal(world, checkout, cli, stalled):
    checkout.end_with(BOOTSTRAP, "seq 100000")
    add_note(world, "only-once")
    cli("exec sleep 1000")
    start, _ = stalled({"FM_SESSION_START_TIMEOUT": "4", "FM_SESSION_START_ENDPOINT_TIMEOUT": "100"})
    wait_until_only_the_wrapper_is_left(world, start)
    os.kill(start.pid, signal.SIGTERM)
    assert (start.finish().status, start.err) == (0, "")
    assert not (world.home / COMPLETION).exists()
    cli("exit 1")
    assert is_whole(digest := world.digest())
    assert "crew note: only-once" in digest.lines
