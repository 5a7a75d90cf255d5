"""Listing the backlog through tasks-axi: for a store other than the markdown file, or for a digest script."""

import os
from contextlib import suppress
from itertools import takewhile

from fmstart.home import files
from fmstart.home.layout import Layout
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


class ListingError(Exception):
    pass


class Listings:
    """The four listings that a digest script makes in turn, started early and side by side."""

    def __init__(self, layout: Layout, pool: Pool, deadline: Deadline) -> None:
        self._path = path = os.path.join(layout.data, "backlog.md")
        self._version = self._version_now()
        backend = files.read(os.path.join(layout.config, "backlog-backend")).text.strip()
        wanted = (
            _GROUPS.values() if self._version and backend in ("", "tasks-axi") and find("tasks-axi") else ()
        )
        calls = [(verb, "--file", path, *rest) for verb, *rest in wanted]
        self.started = {
            call: Script(pool, ["tasks-axi", *call], {}, deadline.share(0.3, 60)) for call in calls
        }

    def _version_now(self) -> tuple[int, ...]:
        """Empty when there is no backlog."""
        with suppress(OSError):
            if (file := os.stat(self._path)).st_size:
                return file.st_ino, file.st_size, file.st_ctime_ns
        return ()

    def result(self, arguments: list[str]) -> ScriptResult | None:
        """None for another call, one that failed by itself, or a backlog that has changed since."""
        if not (call := self.started.get(tuple(arguments))) or self._version_now() != self._version:
            return None
        return None if (result := call.wait()).status else result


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
