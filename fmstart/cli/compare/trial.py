"""Starting a session twice in a throwaway copy of a checkout: with its own script, and with fmstart."""

import os
import shutil
import time
from pathlib import Path

import psutil

from fmstart.cli.compare import trial_home
from fmstart.cli.compare.differences import Start
from fmstart.drivers.checkout import detached_drain
from fmstart.drivers.script.fingerprint import ScriptCode
from fmstart.home import files, settings
from fmstart.home.fallback import without_hand_over
from fmstart.home.layout import DIGEST_SCRIPT
from fmstart.home.store import Store
from fmstart.install import commands
from fmstart.pending import spool
from fmstart.process import command
from fmstart.process.deadline import Deadline
from fmstart.process.fork import describe_exit
from fmstart.process.scope import MARKER
from fmstart.status.errors import OperatorError
from fmstart_backends import tmux

_PRIVATE = (
    ".git",
    ".env",
    ".fm-secondmate-home",
    ".fm-secondmate-parent",
    "state",
    "data",
    "config",
    "projects",
)
"""What makes the checkout somebody's home. It is not copied."""
_HELD = "digest-running"
_STAND_INS = {
    # The network checks finish after the digest in both starts, whichever of the two is faster.
    "gh": f'while [ "$FM_BOOTSTRAP_NETWORK" = only ] && [ -e "$TMPDIR/{_HELD}" ]; do sleep 0.2; done',
    **dict.fromkeys(("ssh", "curl", "wget"), "exit 1"),
}
_SETTLING = 60
_OF_A_START = "FMSTART_COMPARING"


class Trial:
    def __init__(self, folder: Path, harness: str, marker: str, deadline: Deadline) -> None:
        self._folder, self._deadline = folder, deadline
        self._home, self._model = folder / "home", folder / "model"
        self._store = Store.of(str(self._home / "state")).folder
        self._agent = folder / "agent" / harness
        # Nothing else is inherited, so nothing leads to the user's own fleet, keys or tmux server.
        self._env = {
            "PATH": os.pathsep.join([str(folder / "bin"), *map(os.path.abspath, os.get_exec_path())]),
            "HOME": str(folder / "user"),
            "TMPDIR": str(folder),
            "TMUX_TMPDIR": str(folder),
            "LANG": os.environ.get("LANG", "C"),
            "GIT_CONFIG_NOSYSTEM": "1",
            # The most that it allows. A scan that runs out of time leaves other files than one that ends.
            "FM_INACTIVE_RECONCILE_BUDGET_SECS": "30",
            MARKER: marker,
        }

    def prepare(self, root: str, source: ScriptCode, extra: str | None) -> None:
        for name in ("bin", "user", "agent"):
            (self._folder / name).mkdir()
        for name, body in _STAND_INS.items():
            (self._folder / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
            (self._folder / "bin" / name).chmod(0o755)
        self._agent.symlink_to(shutil.which("bash") or "/bin/sh")
        shutil.copytree(root, self._home, symlinks=True, ignore=lambda at, _: _PRIVATE if at == root else ())
        script = self._home / "bin" / DIGEST_SCRIPT
        if not script.resolve().is_relative_to(self._home):
            raise OperatorError(f"{root}/bin/{DIGEST_SCRIPT} is reached through a link out of the checkout")
        script.write_bytes(without_hand_over(script.read_bytes()))
        os.chdir(self._home)
        self._call("git", "init", "-q", "-b", "main")
        self._call("git", "add", "-A")
        self._call("git", "-c", "user.name=trial", "-c", "user.email=trial@invalid", "commit", "-qm", "trial")
        trial_home.write(self._home, source.code)
        if extra:
            shutil.copytree(extra, self._home, dirs_exist_ok=True)
        shutil.copytree(self._home, self._model, symlinks=True)
        self._open_windows()

    def _open_windows(self) -> None:
        if not (program := tmux.command()):
            return
        (sockets := self._folder / f"tmux-{os.getuid()}").mkdir(0o700)
        opening = ["new-session", "-d", "-s", trial_home.SESSION]
        for name in trial_home.WINDOWS:
            self._call(program, "-S", str(sockets / "default"), "-f", os.devnull, *opening, "-n", name, "cat")
            opening = ["new-window", "-d", "-t", f"={trial_home.SESSION}:"]

    def with_script(self) -> Start:
        return self._start({})

    def with_fmstart(self) -> Start:
        # At the same path, which both digests print.
        os.chdir(self._folder)
        self._home.rename(self._folder / "used")
        self._model.rename(self._home)
        os.chdir(self._home)
        self._call(os.path.join(commands.locate().folder, "fmstart"), "install", "--pages", "0")
        chosen = {"MAX_BYTES": "0", "ENGINE": os.environ.get(settings.ENGINE, "")}
        start = self._start({settings.PREFIX + name: value for name, value in chosen.items()})
        kept = spool.Spools(self._store, spool.UNDELIVERED).paths(detached_drain.TOPIC)
        return start._replace(late=tuple(line for path in kept for line in spool.read_lines(path)))

    def _start(self, variables: dict[str, str]) -> Start:
        before = self._files()
        (held := self._folder / _HELD).touch()
        env = {**self._env, **variables, _OF_A_START: str(self._folder)}
        argv = [str(self._agent), "-c", f"bin/{DIGEST_SCRIPT}; exit $?"]
        outcome = command.run(argv, env, self._deadline, merge=True)
        held.unlink()
        patience = Deadline(_SETTLING)
        while self._still_at_work() and not patience.passed:
            time.sleep(0.2)
        after = self._files()
        changed = {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
        return Start(files.decode(outcome.stdout), {name: after.get(name, "") for name in changed})

    def _still_at_work(self) -> bool:
        environments = (process.info["environ"] or {} for process in psutil.process_iter(["environ"]))
        return any(env.get(_OF_A_START) == str(self._folder) for env in environments)

    def _files(self) -> dict[str, str]:
        left_out = (str(self._home / ".git"), self._store)
        found = {}
        for folder, folders, names in os.walk(self._home):
            folders[:] = [name for name in folders if os.path.join(folder, name) not in left_out]
            for path in (os.path.join(folder, name) for name in names):
                found[os.path.relpath(path, self._home)] = files.read(path, files.MIB).text
        return found

    def _call(self, *argv: str) -> None:
        outcome = command.run(argv, self._env, self._deadline, merge=True)
        if not outcome.ok:
            ending = (
                outcome.failure.describe(self._deadline.seconds)
                if outcome.failure
                else describe_exit(outcome.status)
            )
            message = files.decode(outcome.stdout).strip() or ending
            raise OperatorError(f"{os.path.basename(argv[0])} failed in the copy: {message}")
