"""Homes for tests: build one, then take its digest. docs/testing.md is the manual."""

import json
import os
import re
import shutil
from pathlib import Path
from typing import Any, Literal, Self, get_args

from fmstart.home.layout import CONTEXT_FILES, LOCK_SCRIPT
from fmstart.testing.launcher import Launcher
from fmstart_backends import Verdict

__all__ = ["Answer", "Home"]

_Word = Literal["alive", "shell only", "dead", "error", "unknown", "hang", "crash"]
Answer = _Word | Verdict
_EPOCH = 1_787_000_000


class Home:
    """A standalone home, in a folder of its own below `folder`. Leaving its `with` ends what it started."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        folder = Path(folder).resolve()
        self.path = folder / "home"
        for name in ("state", "data"):
            (self.path / name).mkdir(parents=True)
        self._answers: dict[str, Answer] = {}
        self._launcher = Launcher(folder, self.path)
        self.env = self._launcher.env
        """The environment of each run. It has none of the caller's settings or secrets."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._launcher.close()

    def write(self, name: str, content: str | bytes) -> Path:
        """Write any file below the home."""
        path = self._file(name)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def copy(self, home: str | os.PathLike[str]) -> None:
        """Take over another home's state/, data/ and config/."""
        if not (names := [n for n in ("state", "data", "config") if os.path.isdir(os.path.join(home, n))]):
            raise FileNotFoundError(f"{os.path.abspath(home)} has no state/, data/ or config/")
        for name in names:
            shutil.copytree(os.path.join(home, name), self.path / name, dirs_exist_ok=True)

    def task(self, task: str, /, *status: str, endpoint: Answer = "alive", **meta: object) -> None:
        """Add a task. `meta` adds to its window and kind, or replaces them; None leaves a key out."""
        meta = {"window": f"firstmate:fm-{task}", "kind": "ship", **meta}
        lines = (f"{key}={value}\n" for key, value in meta.items() if value is not None)
        self.write(f"state/{_name(task)}.meta", "".join(lines))
        self.endpoint(task, endpoint)
        if status:
            self.status(task, *status)

    def endpoint(self, task: str, answer: Answer) -> None:
        """Set what a task's backend says."""
        if not (self.path / f"state/{_name(task)}.meta").exists():
            raise ValueError(f"there is no task {task!r}")
        if not isinstance(answer, Verdict) and answer not in (words := get_args(_Word)):
            raise ValueError(f"an endpoint takes a Verdict or one of {', '.join(words)}, not {answer!r}")
        self._answers[task] = answer

    def status(self, task: str, *lines: str) -> None:
        """Add to a status log. With no such task, it is an orphan log."""
        self._append(f"state/{_name(task)}.status", *lines)

    def wake(self, key: str, payload: str = "", *, kind: str = "signal") -> None:
        """Queue a wake. The payload is `<kind>: <key>` unless given."""
        queue = self._file("state/.wake-queue")
        number = queue.read_bytes().count(b"\n") + 1 if queue.exists() else 1
        self._append("state/.wake-queue", f"{_EPOCH}\t{number}\t{kind}\t{key}\t{payload or f'{kind}: {key}'}")

    def backlog(self, text: str) -> None:
        self.write("data/backlog.md", text)

    def context(self, name: str, text: str) -> None:
        """Write one of the context files, such as `captain.md`."""
        if name not in CONTEXT_FILES:
            raise ValueError(f"the context files are {', '.join(CONTEXT_FILES)}, not {name!r}")
        self.write(f"data/{name}", text)

    def digest(self, *flags: str) -> str:
        """What `fm-session-start --snapshot --probe` prints, given these further flags."""
        return self._launcher.run(["--snapshot", "--probe", *flags], self._answers)

    def json(self, *flags: str) -> dict[str, Any]:
        document: dict[str, Any] = json.loads(self.digest("--format", "json", *flags))
        return document

    def start(self, *flags: str, harness: str = "claude") -> str:
        """A real session start under a stand-in for the harness: it takes the lock and writes to the home.

        The home's path and the harness's pid are replaced by `<home>` and `<pid>`.
        The acknowledgement command loses the folder that fmstart is installed in.
        """
        if (self.path / "bin" / LOCK_SCRIPT).exists():
            raise ValueError("start() runs no checkout's scripts; use digest(), or remove bin/")
        text = self._launcher.run(
            ["--max-bytes", "0"] * ("--source" not in flags) + [*flags], self._answers, harness
        )
        text = re.sub(
            r"(?m)^(WAKE_ACK_REQUIRED: .*? run ).+ ack --home .+ ", r"\1fmstart ack --home <home> ", text
        )
        pids = "|".join(map(str, self._launcher.harness_pids))
        return re.sub(rf"\bpid ({pids})\b", "pid <pid>", text.replace(str(self.path), "<home>"))

    def _file(self, name: str) -> Path:
        path = Path(os.path.normpath(self.path / name))
        if not path.is_relative_to(self.path):
            raise ValueError(f"{name} is not below the home")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _append(self, name: str, *lines: str) -> None:
        with self._file(name).open("a", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)


def _name(task: str) -> str:
    if not task or task.startswith(".") or "/" in task:
        raise ValueError(f"{task!r} cannot be a task's id, which names its files in state/")
    return task
