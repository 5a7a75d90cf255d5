"""Starting a session twice in a throwaway copy of a checkout: with its own script, and with fmstart."""

import os
import re
import shutil
import time

import psutil

from fmstart.cli.compare import trial_home
from fmstart.cli.compare.differences import Start
from fmstart.cli.sandbox import Sandbox
from fmstart.drivers.script.fingerprint import ScriptCode
from fmstart.home import files, settings
from fmstart.home.fallback import without_hand_over
from fmstart.home.layout import DIGEST_SCRIPT
from fmstart.home.store import Store
from fmstart.install import commands
from fmstart.pending import spool
from fmstart.process import command
from fmstart.process.deadline import Deadline
from fmstart.status.errors import OperatorError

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
"""The user's own data in a checkout, which is not copied."""
_RUNNING_FLAG = "digest-running"
_STAND_INS = {
    # The network checks finish after the digest in both starts, whichever of the two is faster.
    "gh": f'while [ "$FM_BOOTSTRAP_NETWORK" = only ] && [ -e "$TMPDIR/{_RUNNING_FLAG}" ]; do sleep 0.2; done',
    **dict.fromkeys(("ssh", "curl", "wget"), "exit 1"),
}
TIMEOUT = settings.PREFIX + "TIMEOUT"
_CUT_SHORT = r"(?m)^●  ((?:STARTUP TRUNCATED|STAGE FAILED).*)"
_START_MARKER = "FMSTART_COMPARING"


class Trial:
    def __init__(self, box: Sandbox, harness: str) -> None:
        self._box, self._harness = box, harness
        self._folder, self._home, self._pristine = box.folder, box.home, box.folder / "pristine"
        self._store = Store.of(str(self._home / "state")).folder
        # The most that firstmate allows. A scan that times out leaves other files than one that ends.
        box.env["FM_INACTIVE_RECONCILE_BUDGET_SECS"] = "30"
        box.env |= {name: os.environ[name] for name in (TIMEOUT,) if name in os.environ}

    def prepare(self, root: str, source: ScriptCode, extra: str | None) -> None:
        self._box.add_stand_ins(_STAND_INS)
        shutil.copytree(root, self._home, symlinks=True, ignore=lambda at, _: _PRIVATE if at == root else ())
        script = self._home / "bin" / DIGEST_SCRIPT
        if not script.resolve().is_relative_to(self._home):
            raise OperatorError(f"{root}/bin/{DIGEST_SCRIPT} is reached through a link out of the checkout")
        script.write_bytes(without_hand_over(script.read_bytes()))
        os.chdir(self._home)
        self._box.call("git", "init", "-q", "-b", "main")
        self._box.call("git", "add", "-A")
        author = "-c", "user.name=trial", "-c", "user.email=trial@invalid"
        self._box.call("git", *author, "commit", "-qm", "trial")
        trial_home.write(self._home, source.code)
        if extra:
            shutil.copytree(extra, self._home, dirs_exist_ok=True)
        shutil.copytree(self._home, self._pristine, symlinks=True)
        self._box.open_windows(trial_home.SESSION, dict.fromkeys(trial_home.WINDOWS, ("cat",)))

    def with_script(self) -> Start:
        return self._start({})

    def with_fmstart(self) -> Start:
        # Both digests print the home's path, so the unused copy takes the used one's place.
        os.chdir(self._folder)
        self._home.rename(self._folder / "used")
        self._pristine.rename(self._home)
        os.chdir(self._home)
        self._box.call(os.path.join(commands.locate().folder, "fmstart"), "install", "--pages", "0")
        chosen = {"MAX_BYTES": "0", "ENGINE": os.environ.get(settings.ENGINE, "")}
        start = self._start({settings.PREFIX + name: value for name, value in chosen.items()})
        kept = spool.Spools(self._store, spool.UNDELIVERED).paths(spool.WAKES)
        return start._replace(late=tuple(line for path in kept for line in spool.read_lines(path)))

    def _start(self, variables: dict[str, str]) -> Start:
        before = self._files()
        (running := self._folder / _RUNNING_FLAG).touch()
        env = {**self._box.env, **variables, _START_MARKER: str(self._folder)}
        first_pid = self._next_pid()
        argv = self._box.as_agent(self._harness, f"bin/{DIGEST_SCRIPT}")
        outcome = command.run(argv, env, self._box.deadline, merge=True)
        running.unlink()
        deadline = Deadline(settings.load().timeout)
        while (at_work := self._still_at_work()) and not deadline.passed:
            time.sleep(0.2)
        after = self._files()
        changed = {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
        written = {name: after.get(name, "") for name in changed}
        text = files.decode(outcome.stdout)
        banner = re.search(_CUT_SHORT, text)
        cut_short = banner[1] if banner else "" if outcome.ok else self._box.ending(outcome)
        if at_work and not cut_short:
            # What that work writes later would be missed, or taken for the other start's.
            cut_short = f"its detached work was still running after {deadline.seconds:.0f} s"
        return Start(text, written, str(self._home), (first_pid, self._next_pid()), cut_short)

    def _next_pid(self) -> int:
        return int(self._box.call("/bin/sh", "-c", "echo $$"))

    def _still_at_work(self) -> bool:
        environments = (process.info["environ"] or {} for process in psutil.process_iter(["environ"]))
        return any(env.get(_START_MARKER) == str(self._folder) for env in environments)

    def _files(self) -> dict[str, str]:
        left_out = (str(self._home / ".git"), self._store)
        contents = {}
        for folder, folders, names in os.walk(self._home):
            folders[:] = [name for name in folders if os.path.join(folder, name) not in left_out]
            for path in (os.path.join(folder, name) for name in names):
                contents[os.path.relpath(path, self._home)] = files.read(path, files.MIB).text
        return contents
