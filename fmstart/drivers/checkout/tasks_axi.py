"""Listing a backlog that tasks-axi keeps somewhere other than the markdown file."""

from itertools import takewhile

from fmstart.pending.script import Script
from fmstart.process.jobs import Pool

_FIELDS = ("--fields", "blocked_by,hold_kind,hold_reason")
_GROUPS = {
    "in flight": ("list", "--state", "in_flight", *_FIELDS),
    "held": ("list", "--state", "held", *_FIELDS),
    "blocked": ("list", "--state", "queued", "--blocked", *_FIELDS),
    "ready": ("ready",),
}


class ListingError(Exception):
    pass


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
