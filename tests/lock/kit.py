"""Sessions of any shape, and what their digests say of the lock."""

import json
import os
import shlex
import shutil
import signal
import time

from tests.support.reading import part
from tests.support.world import running, wait_for

BANNER = "●  READ-ONLY SESSION - FLEET LOCK OWNERSHIP WAS NOT VERIFIED"
WHOLE = {"FM_SESSION_START_MAX_BYTES": "0"}


def lock_text(digest):
    return "\n".join(part(digest, "LOCK"))


def holder(world):
    return int((world.state / ".lock").read_text())


def dead_pid(world):
    return int(world.call("/bin/sh", "-c", "echo $$"))


def harness_of(digest):
    (title,) = (line for line in digest.lines if line.startswith("SUPERVISION OPERATING INSTRUCTIONS"))
    return title.rpartition(" ")[2]


def program(world, path):
    """bash, under another path and name."""
    (link := world.dir / path).parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(shutil.which("bash"))
    return link


def session(world, *argv, under=None, before="", env=None):
    """A process with that command line, which starts the digest and stays. Returns its start.

    argv[0] is made to be bash, and the first argument that is no option to be its script.
    """
    done = world.dir / f"done-{time.monotonic_ns()}"
    start = shlex.quote(str(world.commands / "fm-session-start"))
    script = next(word for word in argv[1:] if not word.startswith("-"))
    world.write(world.dir / script, f"{before}\n{start}\ntouch {done}\nsleep 1000\nexit\n")
    shell, env = under or world.shell(), {**WHOLE, "FM_HOME": world.home, **(env or {})}
    started = shell.start(program(world, argv[0]), *argv[1:], env=env, cwd=world.dir)
    wait_for(done.exists, "the session's start")
    wait_for(lambda: "NEXT STEP" in started.lines, "its digest")
    return started


def edit_record(world, **fields):
    """A value of None removes the field."""
    path = world.state / ".fmstart/holder.json"
    record = json.loads(path.read_text()) | fields
    path.write_text(json.dumps({name: value for name, value in record.items() if value is not None}))


def take_mutex(world, name, pid, age=0):
    """As firstmate's scripts leave it, `age` seconds ago."""
    path = world.state / name
    file = world.write(f"{path}.owner.x/pid", f"{pid}\n")
    path.symlink_to(file.parent)
    for made in (file, file.parent, path):
        os.utime(made, (time.time() - age,) * 2, follow_symlinks=False)
    return path


def said(done):
    """A command's output, unwrapped."""
    return " ".join((done.out + done.err).split())


class Daemon:
    """Codex's shared daemon: it runs the hooks and tools of its clients, and none of them is its parent."""

    def __init__(self, world, holding=None):
        """`holding` is a file for it to keep open, as it does each conversation's transcript."""
        self.world = world
        self.shell = world.shell("codex", arguments=["app-server", "--managed-daemon"])
        if holding:
            self.shell.source(f"exec 9<{holding}")
        self._codex = program(world, "client/codex")

    def open(self, folder=None, *words, terminal=None, draws_every=1000, **env):
        """A client's process. `words` are its arguments."""
        body = f"while echo; do sleep {draws_every} >&- & wait; done"
        client = self.world.shell().start(
            self._codex, "-c", body, *words, cwd=folder, env=env, stdin=terminal
        )
        wait_for(lambda: client.out, "the client")
        return client.pid

    def quit(self, client):
        os.kill(client, signal.SIGKILL)
        wait_for(lambda: not running(client), "the client to end")
