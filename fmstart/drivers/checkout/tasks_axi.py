"""tasks-axi, firstmate's backlog tool: listing through it, and whether the checkout accepts its version."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile

from fmstart.home import files
from fmstart.home.layout import Layout
from fmstart.home.store import NewerFormatError, Store
from fmstart.model import Finding
from fmstart.pending.script import Script, ScriptResult
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Pool
from fmstart_backends.programs import find

_FIELDS = ("--fields", "blocked_by,hold_kind,hold_reason")
_GROUPS = {
    "in flight": ("list", "--state", "in_flight", *_FIELDS),
    "held": ("list", "--state", "held", *_FIELDS),
    "blocked": ("list", "--state", "queued", "--blocked", *_FIELDS),
    "ready": ("ready",),
}
_LIBRARY = "fm-tasks-axi-lib.sh"
_ANSWER = "FM_TASKS_AXI_COMPATIBLE"
_RECORD = "tasks-axi.json"
_ASK = (
    '. "$0" && if fm_tasks_axi_compatible; then echo 1; else echo $((1 - $?)); fi'
    " && if declare -F fm_tasks_axi_check_reason >/dev/null; then fm_tasks_axi_check_reason; fi"
)
_IN_ONE_PROCESS = """
const { main } = await import((await import("node:url")).pathToFileURL(process.argv[1]));
for (const argv of JSON.parse(process.argv[2])) {
  let text = "";
  await main({ argv, stdout: { write: (part) => (text += part) } });
  if (!text) process.exit(1);
  console.log(JSON.stringify(text));
}
"""
"""Calls tasks-axi's own `main` for each listing, and prints each output as a line of JSON."""


class ListingError(Exception):
    pass


class Listings:
    """The four listings that a digest script makes in turn, started early.

    Nearly all of a listing's time goes to loading Node, so they share one process where that is possible.
    """

    def __init__(self, layout: Layout, pool: Pool, deadline: Deadline) -> None:
        self._path = path = os.path.join(layout.data, "backlog.md")
        self._version = self._version_now()
        backend = files.read(os.path.join(layout.config, "backlog-backend")).text.strip()
        wanted = (
            _GROUPS.values() if self._version and backend in ("", "tasks-axi") and find("tasks-axi") else ()
        )
        self.calls = [[verb, "--file", path, *rest] for verb, *rest in wanted]
        module = os.path.normpath(os.path.join(_real_path("tasks-axi"), "../../src/cli.js"))
        self._shared = bool(self.calls) and "node_modules" in module and os.path.isfile(module)
        together = ["node", "--input-type=module", "-e", _IN_ONE_PROCESS, module, json.dumps(self.calls)]
        commands = [together] if self._shared else [["tasks-axi", *call] for call in self.calls]
        self._started = [Script(pool, argv, {}, deadline.share(0.3, 60)) for argv in commands]

    def _version_now(self) -> tuple[int, ...]:
        """Empty when there is no backlog."""
        with suppress(OSError):
            if (file := os.stat(self._path)).st_size:
                return file.st_ino, file.st_size, file.st_ctime_ns
        return ()

    def result(self, arguments: list[str]) -> ScriptResult | None:
        """None for another call, one that failed by itself, or a backlog that has changed since."""
        if arguments not in self.calls or self._version_now() != self._version:
            return None
        number = self.calls.index(arguments)
        result = self._started[0 if self._shared else number].wait()._replace(name="tasks-axi")
        if result.status:
            return None
        if not self._shared:
            return result
        if result.trouble:
            return result._replace(lines=[])
        # Any other line is a warning of Node's, and could belong to any of the listings.
        if len(result.lines) != len(self.calls):
            return None
        return result._replace(lines=files.split_lines(json.loads(result.lines[number])))


def listing(pool: Pool, store: str, path: str, ready_limit: int, seconds: float) -> list[str]:
    env = {"TASKS_AXI_BACKEND": store}
    calls = {
        group: Script(pool, ["tasks-axi", verb, "--file", path, *rest], env, seconds)
        for group, (verb, *rest) in _GROUPS.items()
    }
    lines = []
    for group, call in calls.items():
        result = call.wait()
        if result.trouble:
            raise ListingError(" ".join([f"tasks-axi {result.trouble}:", *result.lines[:3]]).rstrip(":"))
        body = list(takewhile(lambda line: not line.startswith("help["), result.lines))
        lines += [f"{group}:", *(_bound_ready(body, ready_limit) if group == "ready" else body)]
    return lines


def _bound_ready(lines: list[str], limit: int) -> list[str]:
    first = next((index + 1 for index, line in enumerate(lines) if line.startswith("ready[")), len(lines))
    count = len(list(takewhile(lambda line: line.startswith(" "), lines[first:])))
    if count <= limit:
        return lines
    return [
        *lines[: first + limit],
        f"({count - limit} more ready: tasks-axi ready)",
        *lines[first + count :],
    ]


class Probe:
    """Asking starts Node three times, so a yes is remembered until one of the files behind it changes."""

    def __init__(self, layout: Layout, private: Store, start: Callable[[str, list[str]], Script]) -> None:
        library = layout.script(_LIBRARY)
        self._store = private
        self._identity = _identity(library)
        self._answer = self._remembered()
        self._call = None
        if os.path.exists(library) and not self._answer:
            self._call = start("tasks-axi probe", ["bash", "-c", _ASK, library])

    def variables(self, remember: bool) -> dict[str, str]:
        """For bootstrap. Without them it asks by itself, and reports what it finds."""
        answer = self._call.wait().lines if self._call else self._answer
        if answer[:1] not in (["0"], ["1"]):
            return {}
        if remember and self._call and self._identity and answer[0] == "1":
            with suppress(OSError, NewerFormatError):
                self._store.load(_RECORD, {})
                self._store.save(_RECORD, {"files": self._identity, "answer": answer})
        return dict(zip((_ANSWER, "FM_TASKS_AXI_CHECK_REASON"), answer, strict=False))

    @property
    def findings(self) -> list[Finding]:
        return self._call.wait().findings if self._call else []

    def _remembered(self) -> list[str]:
        with suppress(NewerFormatError):
            record = self._store.load(_RECORD, {"files": list, "answer": list})
            if record and self._identity and record["files"] == self._identity:
                return [str(line) for line in record["answer"]]
        return []


def _real_path(program: str) -> str:
    return os.path.realpath(find(program) or program)


def _identity(library: str) -> list[str]:
    """Empty unless tasks-axi is an npm package's own file: a version manager's shim stays the same."""
    program, node = _real_path("tasks-axi"), _real_path("node")
    if "node_modules" not in program.split(os.sep):
        return []
    try:
        stats = {path: os.stat(path) for path in (library, program, node)}
    except OSError:
        return []
    stamps = [f"{path} {each.st_ino} {each.st_size} {each.st_ctime_ns}" for path, each in stats.items()]
    # Given an answer in this variable, the library repeats it.
    return [*stamps, *filter(None, [os.environ.get(_ANSWER)])]
