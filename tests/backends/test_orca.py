import sys

import pytest

from fmstart_backends import CallError, Reply, orca
from tests.backends.driver import run, summary, verdict
from tests.backends.replies import HANDLE
from tests.backends.replies import orca_error as error
from tests.backends.replies import orca_list as listing
from tests.backends.replies import orca_read as read
from tests.backends.replies import orca_terminal as terminal

pytestmark = pytest.mark.usefixtures("no_programs")

STALE = error("terminal_handle_stale")


@pytest.mark.parametrize(
    ("replies", "outcome", "why"),
    [
        ([read("running")], "alive", ""),
        ([read("exited")], "dead", "has exited"),
        ([read("unknown")], "unknown", "does not know"),
        ([read("paused")], "error", "unrecognised"),
        ([error("terminal_exited")], "dead", ""),
        ([error("terminal_gone")], "dead", ""),
        ([STALE, listing()], "dead", "no connected terminal"),
        ([STALE, listing(terminal(HANDLE, connected=False), terminal(worktree="b"))], "dead", "stale"),
        ([STALE, listing(hostScope={"hostIds": ["local"], "omittedHostIds": []})], "dead", "stale"),
        ([STALE, listing(terminal(HANDLE, orphaned=True))], "alive", ""),
        ([STALE, listing(terminal())], "unknown", "has a connected terminal"),
        ([STALE, listing(truncated=True)], "unknown", "incomplete"),
        ([STALE, listing(hostScope={"omittedHostIds": ["far"]})], "unknown", "incomplete"),
        ([STALE, listing(terminal(connected=None))], "unknown", "not listed"),
        ([STALE, error("runtime_timeout")], "unknown", "runtime_timeout"),
        ([STALE, Reply(4, "", "")], "unknown", "exited 4"),
        ([STALE, CallError("out of time")], "unknown", "out of time"),
        ([error("runtime_unavailable")], "unknown down", "closed"),
        ([error("unauthorized")], "error down", "unauthorized: some words"),
        ([error("runtime_timeout")], "error down", "runtime_timeout"),
        ([error("incompatible_runtime")], "error down", "incompatible_runtime"),
        ([error("invalid_runtime_response")], "error", "invalid_runtime_response"),
        ([error("runtime_error")], "error", "runtime_error"),
    ],
)
def test_verdicts(replies, outcome, why):
    found, script = run("orca", *replies)
    assert summary(found) == outcome
    assert why in found.why if why else not found.why
    assert (
        script.calls
        == [
            ["orca", "terminal", "read", "--terminal", HANDLE, "--json"],
            ["orca", "terminal", "list", "--limit", "1000", "--json"],
        ][: len(replies)]
    )


def test_a_stale_handle_with_no_worktree_recorded_is_unknown():
    assert verdict("orca", STALE, listing(), orca_worktree_id="").state == "unknown"


@pytest.mark.parametrize("place", ["bin/orca-ide", ".local/bin/orca-ide"])
def test_orca_ide_comes_first_only_on_linux(monkeypatch, install, place):
    plain, ide = install("bin/orca"), install(place)
    monkeypatch.setattr(sys, "platform", "linux")
    assert run("orca", read("running"))[1].calls[0][0] == ide
    monkeypatch.setattr(sys, "platform", "darwin")
    assert orca.command() == plain


def test_a_system_orca_is_not_run_on_linux(monkeypatch, tmp_path):
    (tmp_path / "bin" / "orca").symlink_to("/bin/sleep")
    monkeypatch.setattr(sys, "platform", "linux")
    found, script = run("orca", read("running"))
    assert (found.state, script.calls, orca.command()) == ("error", [], None)
    assert "screen reader" in found.why
