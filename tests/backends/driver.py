"""Running a backend through its interface, and reading its verdict from a digest."""

import json
from types import SimpleNamespace

from fmstart_backends import Target, reading, registry
from fmstart_backends.contract import Replies
from tests.backends.replies import ROOT, SAMPLES


def target(backend, home=ROOT, root=ROOT, **meta):
    meta = SAMPLES[backend].meta | meta
    return Target("a", meta["window"], meta, str(home), str(root), f"{home}/config")


def run(backend, *replies, **options):
    """The verdict, and the script with the calls that were made."""
    script = Replies(*replies)
    return reading.read(registry.built_in(backend), target(backend, **options), script), script


def verdict(backend, *replies, **options):
    return run(backend, *replies, **options)[0]


def summary(found):
    """The state and the flags that are set, such as `dead down refused`."""
    return " ".join([found.state, *(flag for flag in ("down", "refused") if getattr(found, flag))])


def endpoints(digest):
    """Each task's `endpoint` lines."""
    found, task = {}, None
    for line in digest.lines:
        if line.startswith("--- ") and line.endswith(" ---"):
            task = line[4:-4]
        elif line.startswith(("endpoint: ", "endpoint note: ")):
            found.setdefault(task, []).append(line)
    return found


def expected(state, backend, window, why=""):
    """The lines that a digest prints for a verdict."""
    where = f"backend={backend} window={window}"
    if state == "error":
        return [f"endpoint: error ({where} - {why}; the digest continued past it)"]
    if state == "unknown":
        return [f"endpoint: unknown ({where} - {why})"]
    return [f"endpoint: {state} ({where})", *([f"endpoint note: {why}"] if why else [])]


def facts(world, **options):
    """Each task's endpoint, as the JSON digest gives it."""
    out = world.digest("--format", "json", **options).out
    return {
        task.id: task.endpoint for task in json.loads(out, object_hook=lambda d: SimpleNamespace(**d)).tasks
    }
