"""The Python API, the pytest plug-in and the snapshot's flags. Names may be added, and defaults for them."""

import inspect
from importlib.metadata import entry_points
from importlib.resources import files

import pytest

from fmstart import api, model, testing
from fmstart_backends import contract

Home = testing.Home
CALLS = [
    (api.collect, "home", "env"),
    (api.snapshot, "home", "harness today probe env"),
    (api.render, "digest", "max_bytes color"),
    (api.to_json, "digest", ""),
    (api.hook_budget, "harness", ""),
    (Home, "folder", ""),
    (Home.task, "self task", "endpoint"),
    (Home.endpoint, "self task answer", ""),
    (Home.status, "self task", ""),
    (Home.wake, "self key", "payload kind"),
    (Home.backlog, "self text", ""),
    (Home.context, "self name text", ""),
    (Home.write, "self name content", ""),
    (Home.copy, "self home", ""),
    (Home.digest, "self", ""),
    (Home.json, "self", ""),
    (Home.start, "self", "harness"),
    (contract.BackendContract.probe, "self call", ""),
]
"""Each with the parameters that it needs, in order, and those that it also takes."""
RECORDS = {
    "Fleet": "tasks counts findings backlog orphans afk",
    "Task": "id meta endpoint status_tail open_decisions concern",
    "Endpoint": "state backend window note",
    "Finding": "kind severity subject text",
    "Backlog": "state cause groups",
    "Groups": "in_flight held blocked ready",
    "Row": "id title kind repo",
    "Orphan": "id status_tail",
    "Wakes": "queued decisions unread",
    "Wake": "epoch seq kind key payload",
    "Decision": "task key verb note",
    "Unread": "task line",
    "Waiting": "kind id text",
    "Context": "files",
    "Document": "name state lines",
    "Lock": "held harness cause",
    "Truncation": "reason stage missing",
}


@pytest.mark.parametrize(("function", "needed", "optional"), CALLS, ids=[c[0].__qualname__ for c in CALLS])
def test_a_function_takes_its_arguments(function, needed, optional):
    signature = inspect.signature(function)
    assert list(signature.parameters)[: len(needed.split())] == needed.split()
    assert set(optional.split()) <= set(signature.parameters)
    signature.bind(*needed.split())


@pytest.mark.parametrize("name", RECORDS)
def test_a_record_has_its_fields(name):
    assert set(RECORDS[name].split()) <= set(dir(getattr(model, name)))


def test_a_digest_has_its_records(fm_home):
    fm_home.task("t1", "needs-decision: which?")
    digest = api.snapshot(fm_home.path)
    assert isinstance(digest, api.Digest) and issubclass(api.CollectError, Exception)
    assert (digest.home, digest.mode, digest.truncation, digest.failures) == (".", "read-only", None, {})
    records = digest.fleet, digest.wakes, digest.context, digest.lock, *digest.waiting_on_captain
    assert [type(record).__name__ for record in records] == ["Fleet", "Wakes", "Context", "Lock", "Waiting"]


def test_the_snapshots_flags_and_the_fixtures_answers(fm_home):
    for answer in ("alive", "shell only", "dead", "error", "unknown", "hang", "crash"):
        fm_home.task("t1", endpoint=answer)
    assert fm_home.env["PATH"]
    assert fm_home.json("--snapshot", "--probe", "--harness", "claude", "--today", "2026-01-31")["complete"]


def test_the_plugin_the_contract_and_the_types_are_installed():
    assert "fmstart" in entry_points(group="pytest11").names
    assert {"backend", "meta", "alive", "dead"} <= set(contract.BackendContract.__annotations__)
    assert contract.Replies().calls == []
    assert files("fmstart").joinpath("py.typed").is_file()
