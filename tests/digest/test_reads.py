"""Endpoint reads that hang, crash or lie cost their own task's verdict and nothing else."""

import pytest

from tests.support.reading import endpoint, entry, is_whole, part, verdicts
from tests.support.world import having, wait_for

QUICK = {"FM_SESSION_START_ENDPOINT_TIMEOUT": "3"}


def died(task, bound):
    return (
        f"endpoint: error (backend=herdr window=s:w1:{task} - the endpoint read died or hit its "
        f"{bound}s bound; the digest continued past it)"
    )


def test_a_hung_read_is_an_error_and_the_rest_still_prints(world, herdr, herdr_task, no_strays):
    herdr('[ "$pane" = w1:b ] && exec sleep 1000; alive')
    for task in "abc":
        herdr_task(task, f"working: on {task}")
    digest = world.digest(env=QUICK)
    assert endpoint(digest, "b") == [died("b", 3), "endpoint note: herdr did not answer in time"]
    assert entry(digest, "b")[-1] == "working: on b"
    assert list(verdicts(digest).items()) == [("a", "alive"), ("b", "error"), ("c", "alive")]
    assert {"NETWORK CHECKS", "CONTEXT"} <= set(digest.lines)
    assert is_whole(digest)
    no_strays()


def test_a_cli_that_kills_its_read_and_exits_0_is_an_error(world, herdr, herdr_task, no_strays):
    herdr("kill -KILL $PPID; alive; exit 0")
    herdr_task("a")
    digest = world.digest()
    assert endpoint(digest, "a") == [died("a", 10), "endpoint note: its process was killed by signal 9"]
    assert is_whole(digest)
    no_strays()


@pytest.mark.parametrize(
    ("body", "state"),
    [
        ("exit 4", "dead"),
        ("exit 123", "dead"),
        ("exit 124", "error"),
        ("kill -SEGV $$", "error"),
        ("exit 0", "error"),
    ],
)
def test_only_an_ordinary_silent_failure_is_dead(world, herdr, herdr_task, no_strays, body, state):
    herdr(body)
    herdr_task("a")
    assert verdicts(world.digest()) == {"a": state}
    no_strays()


def test_bounds_of_00_fall_back_and_still_bound_a_hung_read(world, herdr, herdr_task, no_strays):
    herdr("exec sleep 1000")
    herdr_task("a")
    digest = world.digest(env={"FM_SESSION_START_TIMEOUT": "00", "FM_SESSION_START_ENDPOINT_TIMEOUT": "00"})
    assert endpoint(digest, "a")[0] == died("a", 10)
    assert part(digest, "BOOTSTRAP") == [
        "CONFIG: ignored FM_SESSION_START_TIMEOUT=00 (using 120), "
        "FM_SESSION_START_ENDPOINT_TIMEOUT=00 (using 10)"
    ]
    no_strays()


def plug_in_task(world, task, code):
    """Returns the variable under which the plug-in is found."""
    site = world.dir / "site"
    world.write(site / "other.py", code)
    world.write(site / "other-1.dist-info/METADATA", "Name: other\nVersion: 1\n")
    world.write(site / "other-1.dist-info/entry_points.txt", "[fmstart.backends]\nother = other\n")
    world.task(task, backend="other")
    return {"PYTHONPATH": site}


def test_a_plug_in_can_use_threads_and_all_of_psutil(world):
    """The hook path imports both in a lighter way."""
    code = """
import concurrent.futures, psutil
from fmstart_backends import Verdict

def probe(target, call):
    with concurrent.futures.ThreadPoolExecutor() as threads:
        status = threads.submit(lambda: psutil.Popen(["false"]).wait()).result()
    (process := psutil.Process()).create_time()
    return Verdict("alive", f"{status} {'started=' in repr(process)}")
"""
    assert endpoint(world.digest(env=plug_in_task(world, "a", code)), "a")[1] == "endpoint note: 1 True"


@pytest.mark.parametrize(
    ("code", "note"),
    [
        ("import ctypes\ndef probe(target, call): ctypes.string_at(0)", "killed by signal 11"),
        ("import time\ndef probe(target, call): time.sleep(1000)", "did not end in time"),
        ("import os\ndef probe(target, call): print('endpoint: alive'); os._exit(0)", "exited 0"),
        ("import no_such_module", "ModuleNotFoundError"),
    ],
)
def test_a_plug_in_that_crashes_or_hangs_costs_one_verdict(world, herdr, herdr_task, no_strays, code, note):
    herdr("alive")
    herdr_task("b")
    digest = world.digest(env={**QUICK, **plug_in_task(world, "a", code)})
    assert verdicts(digest) == {"a": "error", "b": "alive"}
    assert note in " ".join(endpoint(digest, "a"))
    no_strays()


def test_reads_run_at_once_each_in_its_own_process_and_group(world, real, herdr, herdr_task):
    real("ps")
    # None answers until all have started.
    herdr(
        f'echo "$PPID $(ps -o pgid= -p $$)" >> {world.tmp}/seen\n'
        f"until [ $(wc -l < {world.tmp}/seen) -ge 8 ]; do sleep 0.05; done; alive"
    )
    for number in range(8):
        herdr_task(f"t{number}")
    assert set(verdicts(world.digest(env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "50"})).values()) == {"alive"}
    pairs = {tuple(line.split()) for line in (world.tmp / "seen").read_text().splitlines()}
    assert len(pairs) == 8
    assert all(parent == group for parent, group in pairs)


def test_a_wedged_tmux_costs_one_set_of_reads_and_spares_other_backends(world, tmux, herdr, herdr_task):
    tmux.window("fm-t0")
    for number in range(100):
        world.task(f"t{number:03}")
    herdr("alive")
    herdr_task("zz")
    server = tmux.wedge()
    digest = world.digest(env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "5"})
    assert "fleet: 101 task(s): 1 alive, 0 dead, 100 error, 0 unknown" in digest.lines
    assert verdicts(digest)["zz"] == "alive"
    assert digest.out.count("hit its 5s bound") == 100
    assert is_whole(digest)
    wait_for(lambda: [p.pid for p in having(world.processes(), lambda p: p.name() != "sleep")] == [server])


def test_a_few_hung_reads_do_not_write_off_their_server(world, herdr, herdr_task):
    herdr("case $pane in w1:t00[0-4]) exec sleep 1000;; esac; alive")
    for number in range(80):
        herdr_task(f"t{number:03}")
    digest = world.digest(env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "8"})
    assert "fleet: 80 task(s): 75 alive, 0 dead, 5 error, 0 unknown" in digest.lines


@pytest.mark.parametrize(
    ("other", "state"), [("alive", "error"), ("exec sleep 1000", "error"), ("refuse", "dead")]
)
def test_a_refused_connection_is_dead_only_if_no_read_got_through(world, herdr, herdr_task, other, state):
    refuse = """refuse() { echo '{"error":{"code":"server_not_running","message":"no"}}' >&2; exit 1; }"""
    herdr(f'{refuse}\n[ "$pane" = w1:b ] && {{ {other}; exit; }}; refuse')
    herdr_task("a")
    herdr_task("b")
    herdr_task("elsewhere", session="another")
    found = verdicts(world.digest(env=QUICK))
    assert (found["a"], found["elsewhere"]) == (state, "dead")


def test_tasks_with_nothing_to_probe_are_unknown(world):
    world.script("tmux", f"touch {world.tmp}/called")
    world.task("bare", window=None)
    world.task("far", window="remote:far", remote_host="box")
    digest = world.digest()
    assert endpoint(digest, "bare") == ["endpoint: unknown (no window recorded)"]
    assert endpoint(digest, "far") == [
        "endpoint: unknown (backend=tmux window=remote:far - "
        "remote task on box, which is not probed from here)"
    ]
    assert not (world.tmp / "called").exists()


def test_an_unknown_backend_and_a_missing_cli_are_errors(world):
    world.task("a", backend="screen")
    world.task("b")
    digest = world.digest()
    assert "no such backend" in endpoint(digest, "a")[0]
    assert endpoint(digest, "b") == [
        "endpoint: error (backend=tmux window=firstmate:fm-b - tmux is not installed or not on PATH; "
        "the digest continued past it)"
    ]
    assert [line.split(" (")[0] for line in part(digest, "BOOTSTRAP")] == ["MISSING: tmux"]
