"""A backend that was written against a release keeps working."""

import json
from pathlib import Path

import pytest

from tests.support.reading import endpoint


@pytest.fixture
def tasks(world):
    site = world.dir / "site"
    world.env["PYTHONPATH"] = str(site)
    world.write(site / "oldmux.py", Path(__file__).with_name("plugin_0_1.py").read_text())
    world.write(site / "oldmux-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: oldmux\nVersion: 1\n")
    world.write(site / "oldmux-1.dist-info/entry_points.txt", "[fmstart.backends]\noldmux = oldmux\n")
    world.script("oldmux", '[ "$1" = silent ] && exit 1\necho "$1 $OLDMUX_KIND"; echo warning >&2; exit 7')

    def add(*windows):
        for window in windows:
            world.task(window, backend="OldMux", window=window)

    return add


def states(world):
    found = json.loads(world.digest("--format=json").out)["tasks"]
    return {task["id"]: (task["endpoint"]["state"], task["concern"]) for task in found}


def test_its_verdicts(world, tasks):
    tasks("paths", "shell", "follow-up", "gone", "silent", "refused")
    digest = world.digest()
    assert endpoint(digest, "paths") == [
        "endpoint: alive (backend=oldmux window=paths)",
        "endpoint note: paths ship home home config warning 7",
    ]
    assert endpoint(digest, "follow-up") == [
        "endpoint: unknown (backend=oldmux window=follow-up - the follow-up failed)"
    ]
    assert states(world) == {
        "paths": ("alive", ""),
        "shell": ("alive", "shell only"),
        "follow-up": ("unknown", "unknown"),
        "gone": ("dead", "dead"),
        "silent": ("dead", "dead"),
        "refused": ("error", "error"),
    }


def test_a_refusal_is_dead_when_no_read_was_answered(world, tasks):
    tasks("refused")
    assert states(world) == {"refused": ("dead", "dead")}
