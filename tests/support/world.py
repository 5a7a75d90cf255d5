"""A throwaway home with a clean environment, private sockets and stand-in harnesses."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

from tests.support.needs import need

COMMANDS = Path(sys.executable).parent
PATIENCE = 60
# Never on a world's PATH unless a test asks for them.
HIDDEN = {"tmux", "zellij", "herdr", "cmux", "orca", "orca-ide", "gh", "tasks-axi", "claude", "codex", "ssh"}


def wait_for(condition, what="the condition", seconds=PATIENCE, every=0.01):
    """Poll until `condition()` is true, and return its value."""
    give_up_at = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up_at, f"gave up waiting for {what}"
        time.sleep(every)
    return value


def age(path, hours):
    """Make the file look as if it had been written that long ago."""
    os.utime(path, (time.time() - 3600 * hours,) * 2)


def running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def having(processes, quality):
    """Those for which `quality` is true. One that ends while it is being looked at is left out."""
    found = []
    for process in processes:
        with contextlib.suppress(psutil.Error, OSError):
            found += [process] if quality(process) else []
    return found


def link_system_programs(folder):
    """Fill `folder` with the system's programs, less those that a test must opt into."""
    folder.mkdir(exist_ok=True)
    found = {
        name: Path(source, name)
        for source in ("/sbin", "/usr/sbin", "/bin", "/usr/bin")
        if os.path.isdir(source)
        for name in os.listdir(source)
    }
    found |= {name: Path(path) for name in ("bash", "git", "jq", "node") if (path := shutil.which(name))}
    for name in found.keys() - HIDDEN:
        (folder / name).symlink_to(found[name])
    folder.chmod(0o755)
    return folder


class Start:
    """One command that a shell is running. Its stdout is a pipe, read here to end of file."""

    def __init__(self, folder):
        self.folder = folder
        self._chunks = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with open(self.folder / "out", "rb", buffering=0) as pipe:
            while chunk := pipe.read(65536):
                self._chunks.append(chunk)

    def _number(self, name):
        path = self.folder / name
        return int(wait_for(lambda: path.exists() and path.read_text().strip(), f"the command's {name}"))

    @property
    def pid(self):
        return self._number("pid")

    @property
    def raw(self):
        return b"".join(self._chunks)

    @property
    def out(self):
        """What has been printed so far."""
        return self.raw.decode(errors="replace")

    @property
    def lines(self):
        return self.out.split("\n")

    @property
    def err(self):
        return (self.folder / "err").read_text()

    def finish(self, seconds=PATIENCE):
        self._reader.join(seconds)
        assert not self._reader.is_alive(), f"stdout never reached end of file:\n{self.out}"
        self.status = self._number("status")
        return self


class Shell:
    """A long-lived bash under another name. Named `claude`, it stands in for that harness.

    It is orphaned, so that a real coding agent running these tests is not among its ancestors.
    """

    def __init__(self, world, name, user=None, arguments=()):
        self.world = world
        self.user = user
        program = Path(tempfile.mkdtemp(prefix="shell-", dir=world.dir)) / name
        program.parent.chmod(0o755)
        program.symlink_to(shutil.which("bash"))
        commands, self._commands = os.pipe()
        loop = 'while IFS= read -r job; do . "$job"; done'
        orphan = 'exec 3<&0; "$0" -c "$@" <&3 3<&- >/dev/null 2>&1 & echo $!'
        launcher = subprocess.run(
            ["/bin/sh", "-c", orphan, program, loop, *arguments],
            stdin=commands,
            stdout=subprocess.PIPE,
            env=world.env,
            cwd="/",
            start_new_session=True,
            check=True,
            **({"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []} if user else {}),
        )
        os.close(commands)
        self.pid = int(launcher.stdout)

    def start(self, command, *args, env=None, stdin=None, cwd=None):
        """`command` is an installed command's name or a path; `stdin` is text, or a Path to open.

        A value of None in `env` removes the variable.
        """
        folder = Path(tempfile.mkdtemp(prefix="start-", dir=self.world.dir))
        os.mkfifo(folder / "out")
        for path in (folder, folder / "out"):
            path.chmod(0o777)
        if isinstance(stdin, str):
            (folder / "in").write_text(stdin)
            stdin = folder / "in"
        variables = {**self.world.env, **(env or {})}
        argv = ["/usr/bin/env", "-i", *(f"{k}={v}" for k, v in variables.items() if v is not None)]
        argv += [self.world.commands / command, *args]
        pid, out, err, status = (shlex.quote(str(folder / n)) for n in ("pid", "out", "err", "status"))
        # The harness is the command's parent. `sh` in between only notes the status.
        inner = f'echo $$ >{pid}; exec "$@" >{out} 2>{err} <{shlex.quote(str(stdin or os.devnull))}'
        outer = f'cd "$1"; shift; /bin/sh -c {shlex.quote(inner)} sh "$@"; echo $? >{status}'
        job = ["/bin/sh", "-c", outer, "sh", cwd or self.world.home, *argv]
        (folder / "job").write_bytes(os.fsencode(shlex.join(map(str, job)) + " </dev/null &\n"))
        os.write(self._commands, f"{folder / 'job'}\n".encode())
        return Start(folder)

    def source(self, code):
        """Run shell code in the long-lived process itself, before whatever is started next."""
        job = self.world.write(Path(tempfile.mkdtemp(dir=self.world.dir)) / "job", code)
        os.write(self._commands, f"{job}\n".encode())

    def run(self, *args, **options):
        return self.start(*args, **options).finish()

    def close(self):
        if self._commands is not None:
            os.close(self._commands)
            self._commands = None
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGCONT)
            wait_for(lambda: not running(self.pid), "the shell to end")


class World:
    def __init__(self, system_programs):
        # Short, because socket paths are limited to about 100 bytes.
        self.dir = Path(tempfile.mkdtemp(prefix="fmt-", dir="/tmp")).resolve()
        self.dir.chmod(0o755)
        self.home, self.bin, self.tmp = self.dir / "home", self.dir / "bin", self.dir / "tmp"
        self.state = self.home / "state"
        self.commands = COMMANDS
        for folder in (self.state, self.home / "data", self.bin, self.tmp, self.dir / "user"):
            folder.mkdir(parents=True)
        self.env = {
            "PATH": f"{self.bin}:{system_programs}",
            "HOME": str(self.dir / "user"),
            "TMPDIR": str(self.tmp),
            "TMUX_TMPDIR": str(self.tmp),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_AUTHOR_NAME": "test",
            "GIT_AUTHOR_EMAIL": "test@example.invalid",
            "GIT_COMMITTER_NAME": "test",
            "GIT_COMMITTER_EMAIL": "test@example.invalid",
            # Everything that this world starts inherits it, and so can be told from other processes.
            "TEST_WORLD": str(self.dir),
        }
        self._shells = []
        self.harness = "claude"
        self._agent = None

    def shell(self, name="bash", user=None, arguments=()):
        self._shells.append(Shell(self, name, user, arguments))
        return self._shells[-1]

    @property
    def agent(self):
        """The world's usual harness."""
        self._agent = self._agent or self.shell(self.harness)
        return self._agent

    def start(self, *args, env=None, **options):
        """Start the digest under the usual harness, with no budget unless `env` or `args` give one."""
        env = {"FM_SESSION_START_MAX_BYTES": "0", **(env or {})}
        return self.agent.start("fm-session-start", *args, env=env, **options)

    def digest(self, *args, **options):
        done = self.start(*args, **options).finish()
        assert (done.status, done.err) == (0, "")
        return done

    def write(self, name, content):
        """Write a file below the home, or at an absolute path."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def task(self, task_id, *status, **meta):
        meta = {"window": f"firstmate:fm-{task_id}", "kind": "ship", **meta}
        self.write(f"state/{task_id}.meta", "".join(f"{k}={v}\n" for k, v in meta.items() if v is not None))
        if status:
            self.write(f"state/{task_id}.status", "".join(f"{line}\n" for line in status))

    def script(self, name, body):
        """Write a bash script: a fake CLI on PATH, or at an absolute path."""
        (self.bin / name).unlink(missing_ok=True)
        path = self.write(self.bin / name, f"#!/usr/bin/env bash\n{body}\n")
        path.chmod(0o755)
        return path

    def call(self, *argv, cwd=None, check=True):
        """Run a program in the world's environment, with no harness, and return its stdout."""
        if argv[0] == "git":
            need("git")
        done = subprocess.run(
            list(map(str, argv)),
            env=self.env,
            cwd=cwd or self.home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert not check or done.returncode == 0, done.stderr
        return done.stdout

    def processes(self):
        """Every live process that this world started, less its idle shells."""
        shells = {shell.pid for shell in self._shells}
        others = (process for process in psutil.process_iter() if process.pid not in shells)
        return having(others, self._started)

    def _started(self, process):
        if env := process.environ():
            # `demo` and `compare` pass on no variable of ours, but their folder lies in the world's.
            in_sandbox = Path(env.get("TMPDIR", "/")).is_relative_to(self.dir)
            return in_sandbox or env.get("TEST_WORLD") == str(self.dir)
        # macOS hides the environment of its own programs.
        return Path(process.cwd()).is_relative_to(self.dir)

    def close(self):
        def end_all():
            left = self.processes()
            for process in left:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            return not left

        # Before the home goes: a checkout's network worker spins if it is deleted under it.
        wait_for(end_all, "the world's processes to end")
        for shell in self._shells:
            shell.close()
        subprocess.run(["chmod", "-R", "u+rwX", self.dir], stderr=subprocess.DEVNULL)
        shutil.rmtree(self.dir, ignore_errors=True)
