"""Ways to put a fault into a start from outside, and to see what it left."""

import contextlib
import json
import os
import signal
import sys
import textwrap

import psutil

from tests.support.world import running, wait_for

NO_BUDGET = {"FM_SESSION_START_MAX_BYTES": "0"}
COMPLETION = "state/.session-start-complete"
NO_ADOPTION = "from fmstart.process import kernel\nkernel.adopt_orphans = lambda: None"
"""As on macOS."""


def patched(world, code, *args, env=None):
    """Start the digest with `code` run first, in the same interpreter."""
    lines = ["import os, signal, time", textwrap.dedent(code), "from fmstart.cli import entry"]
    driver = world.write(world.dir / f"fm-session-start-{os.urandom(4).hex()}", "\n".join(lines))
    driver.write_text(f"{driver.read_text()}\nentry.session_start()\n")
    return world.agent.start(sys.executable, driver, *args, env={**NO_BUDGET, **(env or {})})


def in_bash(harness, script, env=None):
    """Start `script`, in which "$0" is the digest command."""
    command = harness.world.commands / "fm-session-start"
    bash = harness.world.call("sh", "-c", "command -v bash").strip()
    return harness.start(bash, "-c", script, command, env={**NO_BUDGET, **(env or {})})


def held_after(world, stage):
    """A start that does `stage` and then, before reporting it, waits for a command that never ends.

    Returns the start and the pids of its digest child, the job and the command.
    """
    world.script("forever", f"echo $PPID $$ >{world.tmp}/held\nexec sleep 1000")
    start = patched(
        world,
        f"""
        from fmstart.process import command
        from fmstart.stages import STAGES

        def held(start, run=STAGES[{stage!r}]):
            run(start)
            job = start.pool.submit(lambda deadline, env: command.run(["forever"], env, deadline), 1000)
            start.pool.wait(job)

        STAGES[{stage!r}] = held
        """,
    )
    job, command = noted(world, "held", 2)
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
