"""Ways to put a fault into a start from outside, and to see what it left."""

import contextlib
import json
import os
import signal

import psutil

from tests.support.faults import with_fault
from tests.support.world import running, wait_for

NO_BUDGET = {"FM_SESSION_START_MAX_BYTES": "0"}
COMPLETION = "state/.session-start-complete"
STAGES = [
    *("lock", "bootstrap", "wake-queue", "supervision-instructions", "read-once"),
    *("fleet-state", "network-checks", "context", "next-step"),
]
LONG_READS = {"FM_SESSION_START_ENDPOINT_TIMEOUT": "100"}


def in_bash(harness, script, env=None):
    """Start `script`, in which "$0" is the digest command."""
    command = harness.world.commands / "fm-session-start"
    bash = harness.world.call("sh", "-c", "command -v bash").strip()
    return harness.start(bash, "-c", script, command, env={**NO_BUDGET, **(env or {})})


def held_after(world, stage, fault=""):
    """A start that does `stage` and hangs before reporting it. Returns the start and its child's pid."""
    path = world.tmp / "held"
    path.unlink(missing_ok=True)
    start = with_fault(
        world, f"{fault}\nbefore_report({stage!r}, lambda: (note('{path}'), hang()))", env=LONG_READS
    )
    return start, *noted(world, "held")


def hang_next_read(world):
    """Add a task whose next read never ends. Returns a function that gives its job's and command's pids."""
    path = world.tmp / "reading"
    world.script("tmux", f"[ -e {path} ] && exit 1\necho $PPID $$ >{path}\nexec sleep 1000")
    world.task("hung")
    return lambda: noted(world, "reading", 2)


def held_by_a_read(world):
    """A start that waits for a read. Returns the start and the pids of its child, the job and the command."""
    reading = hang_next_read(world)
    start = world.start(env=LONG_READS)
    job, command = reading()
    return start, psutil.Process(job).ppid(), job, command


def noted(world, name, count=1):
    """The pids that scripts have written to a file in the world's tmp, once there are `count`."""
    path = world.tmp / name

    def read():
        words = path.read_text().split() if path.exists() else []
        return len(words) >= count and list(map(int, words))

    return wait_for(read, f"{count} pid(s) in {name}")


def kill_together(*pids):
    """All are stopped first, so that none can react to another's death."""
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
    wait_for(lambda: not any(map(running, pids)), "the killed processes to go")


def stop(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_for(lambda: psutil.Process(pid).status() == psutil.STATUS_STOPPED, "the process to stop")


def quiet(world):
    """Wait until the world has no process, the network worker included."""
    return wait_for(lambda: not world.processes(), "every process to end")


def journals(world):
    paths = sorted(world.state.glob(".fmstart/runs/*.json"))
    return [json.loads(path.read_text()) for path in paths]


def said(digest, prefix):
    return [line for line in digest.lines if line.startswith(prefix)]


def contents(folder):
    """Every name below a folder, with its bytes and when it was last changed."""
    paths = [folder, *folder.rglob("*")]
    return {path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}
