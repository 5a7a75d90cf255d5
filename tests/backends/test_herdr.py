import pytest

from fmstart_backends import CallError, Reply, Verdict
from tests.backends.driver import run, summary, verdict
from tests.backends.replies import failed, herdr_error, herdr_os_error, herdr_result
from tests.backends.replies import herdr_pane as pane
from tests.backends.replies import herdr_processes as processes
from tests.backends.replies import herdr_snapshot as snapshot

AGENT = processes("claude")
FAILURES = [
    CallError("out of time"),
    Reply(4, "", ""),
    failed("usage: herdr", 2),
    herdr_error("pane_not_found"),
    herdr_error("server_not_running"),
    herdr_result(snapshot=1, process_info=1),
]


@pytest.mark.parametrize(
    ("replies", "outcome", "why"),
    [
        ([pane(), snapshot(), AGENT], "alive", ""),
        ([pane(), snapshot("scratch"), AGENT], "unknown", "scratch"),
        ([pane(), snapshot("fm-a-2"), AGENT], "unknown", "fm-a-2"),
        ([pane(), snapshot("scratch", "w1:p6"), AGENT], "alive", ""),
        ([pane(), snapshot(None), AGENT], "alive", "label not checked"),
        ([pane("w2:p1"), AGENT], "alive", "moved to w2:p1"),
        ([herdr_error("pane_not_found")], "dead", ""),
        ([herdr_error("server_not_running")], "dead down refused", "not running"),
        ([herdr_os_error("NotFound")], "dead down", "not running"),
        ([herdr_os_error("ConnectionRefused")], "dead down refused", "not running"),
        ([herdr_os_error("PermissionDenied")], "error down", "PermissionDenied"),
        ([herdr_os_error("BrokenPipe")], "error", "BrokenPipe"),
        ([herdr_error("protocol_mismatch")], "error down", "protocol_mismatch: some words"),
        ([herdr_error("server_unavailable")], "error down", "server_unavailable"),
        ([herdr_error("brand_new")], "error", "brand_new"),
        ([failed("invalid session name", 2)], "error", "invalid session name"),
        ([herdr_result(pane={})], "error", "unrecognised"),
    ],
)
def test_verdicts(replies, outcome, why):
    found = verdict("herdr", *replies)
    assert summary(found) == outcome
    assert why in found.why if why else not found.why


def test_every_call_names_the_session():
    assert run("herdr", pane(), snapshot(), AGENT)[1].calls == [
        ["herdr", "pane", "get", "w1:p5", "--session", "default"],
        ["herdr", "api", "snapshot", "--session", "default"],
        ["herdr", "pane", "process-info", "--pane", "w1:p5", "--session", "default"],
    ]


@pytest.mark.parametrize(
    ("names", "shell_only"),
    [(["-zsh"], True), (["bash", "sh"], True), (["bash", "node"], False), ([], False)],
)
def test_shell_only(names, shell_only):
    assert verdict("herdr", pane(), snapshot(), processes(*names)) == Verdict(
        "alive", shell_only=shell_only, pids=(4242,), folder="/srv/elsewhere"
    )


def test_a_program_started_under_another_name_is_no_shell():
    info = {"foreground_processes": [{"name": "bash", "argv": ["/opt/bin/claude", "-c"], "pid": 7}]}
    assert not verdict("herdr", pane(), snapshot(), herdr_result(process_info=info)).shell_only


@pytest.mark.parametrize(
    ("label", "cwd", "state"),
    [
        ("fm-a", "/", "unknown"),
        ("2", "/trees/a/src", "unknown"),
        ("2", "/trees/a2", "dead"),
        ("2", None, "dead"),
    ],
)
def test_a_pane_whose_old_id_was_forgotten_is_not_dead(label, cwd, state):
    moved = {
        "panes": [{"pane_id": "w2:p1", "tab_id": "w2:t1", "cwd": cwd}],
        "tabs": [{"tab_id": "w2:t1", "label": label}],
    }
    found = verdict("herdr", herdr_error("pane_not_found"), herdr_result(snapshot=moved), worktree="/trees/a")
    assert (found.state, "w2:p1" in found.why) == (state, state == "unknown")


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failed_label_check_leaves_it_alive(failure):
    found = verdict("herdr", pane(), failure, processes("zsh"))
    assert summary(found) == "alive"
    assert found.shell_only
    assert found.why.startswith("label not checked: ")


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failed_shell_check_leaves_it_alive(failure):
    found = verdict("herdr", pane(), snapshot(), failure)
    assert summary(found) == "alive"
    assert found.why.startswith("processes not checked: ")
