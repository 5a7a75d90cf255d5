"""JSON fields may be added, but none that a release had is lost, retyped or given another meaning."""

import json
import os
import signal

import pytest
from jsonschema import Draft202012Validator

from tests.support.stand_ins import DRAIN, HANG, queue_wake
from tests.support.world import wait_for


@pytest.fixture
def parse(release):
    """A release's schema requires each of its fields, and allows others."""
    schema = json.loads((release / "digest.schema.json").read_text())
    # A later release may add a stage, as it may add a field.
    schema["$defs"]["stage"] = {"type": "string"}

    def checked(done):
        Draft202012Validator(schema).validate(document := json.loads(done.raw.decode("ascii")))
        return document

    return checked


def test_a_full_start(world, fleet, parse):
    found = parse(world.digest("--format", "json"))
    assert None not in {key: value for key, value in found.items() if key != "truncation"}.values()
    assert (found["home"], found["mode"], found["complete"]) == (str(world.home), "full", True)
    lock = found["lock"]
    assert (lock["held"], lock["pid"], lock["harness"]) == (True, world.agent.pid, "claude")
    assert [(task["id"], task["endpoint"]["state"], task["concern"]) for task in found["tasks"]] == [
        ("live", "alive", ""),
        ("lost", "dead", "dead"),
        ("mute", "unknown", "unknown"),
        ("odd", "error", "error"),
    ]
    live, wakes, whole = found["tasks"][0], found["wakes"], found["fleet"]
    assert live["meta"] == {"window": "firstmate:fm-live", "kind": "ship", "pr": "none"}
    assert live["endpoint"]["line"] == "endpoint: alive (backend=tmux window=firstmate:fm-live)"
    assert live["status_tail"] == ["working: one", "needs-decision [key=k]: which?", "note: unread"]
    assert live["status_log"]["modified"] == pytest.approx(
        (world.state / "live.status").stat().st_mtime, abs=1
    )
    decision = {"task": "live", "key": "k", "verb": "needs-decision", "note": "which?"}
    assert decision.items() <= live["open_decisions"][0].items()
    assert [(wake["seq"], wake["key"]) for wake in wakes["queued"]] == [("1", "live.status")]
    assert [(unread["task"], unread["line"]) for unread in wakes["unread"]] == [("live", "note: unread")]
    assert dict.fromkeys(("alive", "dead", "error", "unknown"), 1).items() <= whole["counts"].items()
    assert any(line.startswith("IN FLIGHT WITHOUT A TASK: nobody") for line in whole["findings"])
    groups = whole["backlog"]["groups"]
    assert [[row["id"] for row in groups[name]] for name in ("in_flight", "held", "blocked", "ready")] == [
        ["live", "nobody"],
        ["held"],
        ["late"],
        ["first", "second"],
    ]
    assert ([orphan["id"] for orphan in whole["orphans"]], whole["afk"]["daemon"]) == (["orphan"], "away")
    assert [file["state"] for file in found["context"]["files"][:5]] == [
        "present",
        "absent",
        "empty",
        "absent",
        "unreadable",
    ]


def test_a_refused_lock(world, parse):
    world.digest()
    found = parse(world.shell("codex").run("fm-session-start", "--format=json"))
    assert (found["mode"], found["lock"]["holder"]["pid"]) == ("read-only", world.agent.pid)


def test_a_drain(world, checkout, parse):
    row = queue_wake(world)
    wakes = parse(world.digest("--format=json"))["wakes"]
    assert (wakes["via"], wakes["previewed"]) == ("drain", False)
    assert row in wakes["consumed"]


def test_a_truncation(world, checkout, parse):
    queue_wake(world)
    checkout.script(DRAIN, f"echo consumed; touch draining; exec {HANG}")
    start = world.start("--format=json")
    wait_for((world.home / "draining").exists)
    os.kill(start.pid, signal.SIGTERM)
    found = parse(start.finish())
    cut = found["truncation"]
    assert (found["complete"], found["wakes"]) == (False, None)
    assert (cut["reason"], cut["exit_status"], cut["stage"]) == ("died", 143, "wake-queue")
    assert "consumed" in cut["consumed"]


def test_doctor(world, fmstart):
    found = json.loads(fmstart("doctor", "--json", status=1).out)
    assert (found["schema"], found["home"], found["ok"]) == (1, str(world.home), False)
    assert ("hooks", "fail") in {(finding["section"], finding["level"]) for finding in found["findings"]}
    assert all({"subject", "detail", "remedy"} <= finding.keys() for finding in found["findings"])


def test_lock(world, fmstart):
    assert json.loads(fmstart("lock", "--json").out)["state"] == "free"
    world.digest()
    found = json.loads(fmstart("lock", "--json").out)
    assert (found["state"], found["holder"]["pid"], found["stuck"]) == ("held", world.agent.pid, [])
    assert {"path", "summary", "remedy", "script"} <= found.keys()


def test_status(world, fleet, parse, fmstart):
    found = parse(fmstart("status", "--json"))
    assert None not in (found["lock"], found["wakes"], found["fleet"])
    assert [task["id"] for task in found["tasks"]] == ["live", "lost", "mute", "odd"]
    assert [task["id"] for task in parse(fmstart("status", "lost", "--json"))["tasks"]] == ["lost"]
