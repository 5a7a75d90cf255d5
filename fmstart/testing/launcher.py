"""Running `fm-session-start` on a test's home, cut off from the caller's settings and from the network."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from fmstart.digest.reproducible import check_harness
from fmstart.harnesses import named
from fmstart.home import settings

_MARKER = "FMSTART_TEST_HOME"
_NETWORK_PROGRAMS = ("gh", "git", "ssh")
"""Their stand-ins never finish, so that NETWORK CHECKS reads the same in every run."""


class Launcher:
    def __init__(self, folder: Path, home: Path) -> None:
        self._folder = folder
        self._home = home
        self.harness_pids: list[int] = []
        for name in ("bin", "harnesses", "user"):
            (folder / name).mkdir()
        for name in _NETWORK_PROGRAMS:
            (folder / "bin" / name).write_text("#!/bin/sh\nexec sleep 100000\n")
            (folder / "bin" / name).chmod(0o755)
        self.env = {
            # A new HOME would hide a `pip install --user`.
            "PYTHONPATH": os.pathsep.join(_import_roots()),
            "PYTHONUTF8": "1",
            "PATH": os.pathsep.join([str(folder / "bin"), *map(os.path.abspath, os.get_exec_path())]),
            "HOME": str(folder / "user"),
            "TMPDIR": str(folder / "user"),
            settings.PREFIX + "ENDPOINT_TIMEOUT": "2",
        }

    def run(self, flags: Sequence[str], answers: Mapping[str, object], harness: str = "") -> str:
        (path := self._folder / "answers.json").write_text(json.dumps(answers))
        argv = [sys.executable, "-P", "-m", "fmstart.testing", str(path), "--home", str(self._home), *flags]
        if harness:
            # `exit` keeps the shell from replacing itself with the command.
            argv = [self._stand_in(harness), "-c", '"$@"; exit $?', "sh", *argv]
        with subprocess.Popen(
            argv,
            env={**self.env, _MARKER: str(self._home)},
            cwd=self._home,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process:
            self.harness_pids += [process.pid] if harness else []
            out, err = process.communicate()
        if process.returncode:
            raise RuntimeError(f"exit {process.returncode}: {err.decode(errors='replace').strip()}")
        return out.decode()

    def _stand_in(self, harness: str) -> str:
        """A shell under the name of the harness's program."""
        if not (name := named(check_harness(harness)).signs.program):
            raise ValueError(f"no process can stand in for the harness {harness!r}")
        if not (link := self._folder / "harnesses" / name).exists():
            link.symlink_to(shutil.which("bash") or "/bin/sh")
        return str(link)

    def close(self) -> None:
        """End the network worker, which a start leaves running."""
        while self.harness_pids and (left := self._survivors()):
            for process in left:
                with suppress(psutil.Error):
                    process.kill()

    def _survivors(self) -> list[psutil.Process]:
        survivors = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.environ().get(_MARKER) == str(self._home):
                    # macOS hides the environment of its own programs, such as `sleep`.
                    survivors += [process, *process.children(recursive=True)]
        return survivors


def _import_roots() -> list[str]:
    """The folders from which this process imported the packages that a start needs."""
    modules = (sys.modules[name] for name in ("fmstart", "fmstart_backends", "psutil"))
    return list(dict.fromkeys(str(Path(module.__path__[0]).parent) for module in modules))
