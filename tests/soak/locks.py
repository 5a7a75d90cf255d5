"""Rounds in which one session takes the lock, something happens to it, and two more start at once."""

import os
import shutil
import signal
import sys
from typing import NamedTuple

from tests.clients.sandbox import UNSHARE, obstacle
from tests.lock.kit import BANNER, WHOLE, Daemon, edit_record, program, take_mutex
from tests.support.reading import is_whole
from tests.support.stand_ins import AUGUST, Checkout
from tests.support.world import COMMANDS, World, wait_for

RELAY = "import subprocess, sys; subprocess.run(sys.argv[1:])"
OPERATOR = COMMANDS / "fmstart"
"""The copy that a soak run by root uses has only the hook commands."""


class Outcome(NamedTuple):
    owners: int
    """The live sessions that were told that they hold the lock."""
    whole: bool
    digests: str


def owns(start):
    return "LOCK" in start.lines and "BOOTSTRAP" in start.lines and BANNER not in start.lines


def contest(programs, commands, fault, checkout):
    """In a home of its own, since the lane's session must keep its lock. None if it cannot be staged."""
    world = World(programs)
    world.commands = commands
    try:
        if checkout:
            Checkout(world, AUGUST)
        return (_share_a_daemon if "daemon" in fault else _play)(world, fault)
    finally:
        world.close()


def _share_a_daemon(world, fault):
    daemon = Daemon(world)

    def start(shell):
        return shell.start("fm-session-start", "--source", "startup", env=WHOLE)

    client = daemon.open()
    first = start(daemon.shell).finish()
    if outlived := "outlived" in fault:
        daemon.quit(client)
    daemon.open()
    rivals = [rival.finish() for rival in [start(daemon.shell), start(world.shell("claude"))]]
    return _outcome(int(owns(first) and not outlived), [first], rivals)


def _play(world, fault):
    command = [world.commands / "fm-session-start"]
    if fault == "hooks run through Python":
        command = [sys.executable, world.write(".codex/hooks/start.py", RELAY), *command]
    first = world.shell("codex")
    starts = [first.run(*command, env=WHOLE)]
    wait_for(lambda: not world.processes(), "the detached work to end")
    owners = int(owns(starts[0]))

    match fault:
        case "holder has exited":
            first.close()
            owners = 0
        case "holder's pid is reused":
            edit_record(world, started=0.5)
            owners = 0
        case "holder is stopped":
            os.kill(first.pid, signal.SIGSTOP)
        case "holder is on another machine":
            first.close()
            edit_record(world, boot="another", host="another")
        case "second session is sandboxed" | "second session is in a container":
            if obstacle(world):
                return None
            first_process = program(world, "codex-linux-sandbox" if "sandbox" in fault else "claude")
            inside = [shutil.which("unshare"), *UNSHARE[1:], first_process, "-c", '"$0" "$@"; exit']
            world.shell().run(*inside, OPERATOR, "lock", "release")
            command = [*inside, *command]
        case "mutex of a stopped process" | "mutex of a reused pid":
            first.close()
            owners, other = 0, world.shell()
            take_mutex(world, ".lock.acquire", other.pid, age=3600 * ("reused" in fault))
            if "stopped" in fault:
                os.kill(other.pid, signal.SIGSTOP)
            starts.append(world.shell("claude").run(*command, env=WHOLE))
            owners += owns(starts[-1])
            if "stopped" in fault:
                other.close()
            else:
                world.shell().run(OPERATOR, "lock", "release")

    rivals = [world.shell(name).start(*command, env=WHOLE) for name in ("claude", "codex")]
    return _outcome(owners, starts, [rival.finish() for rival in rivals])


def _outcome(owners, earlier, rivals):
    starts = [*earlier, *rivals]
    digests = "\n".join(start.out + start.err for start in starts)
    return Outcome(owners + sum(map(owns, rivals)), all(map(is_whole, starts)), digests)
