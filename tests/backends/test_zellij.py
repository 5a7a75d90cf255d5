import pytest

from fmstart_backends import Reply, Verdict
from tests.backends.driver import run, summary, verdict
from tests.backends.replies import failed, title
from tests.backends.replies import zellij_pane as pane
from tests.backends.replies import zellij_panes as panes

NOT_FOUND = "Session 'firstmate' not found. The following sessions are active:"
EMPTY = Reply(0, "", "")


@pytest.fixture(autouse=True)
def no_sockets(monkeypatch, tmp_path):
    monkeypatch.setenv("ZELLIJ_SOCKET_DIR", str(tmp_path))


@pytest.mark.parametrize(
    ("reply", "outcome", "why"),
    [
        (panes(pane(is_plugin=True, exited=True), pane()), "alive", ""),
        (panes(pane(exited=True)), "dead", "has exited"),
        (panes(pane(is_plugin=True), pane(id=70)), "dead", ""),
        (panes(), "dead", ""),
        (panes(pane(tab_name=title("b"))), "dead", title("b")),
        (panes(pane(tab_name=title("b-a"))), "dead", title("b-a")),
        (panes(pane(tab_name="fm-b")), "dead", "fm-b"),
        (panes(pane(tab_name="Tab #1")), "unknown", "Tab #1"),
        (panes(pane(tab_name="fm-a (urgent)")), "unknown", "renamed"),
        (panes(pane(tab_name=title(root="/elsewhere"))), "unknown", "the checkout has moved"),
        (panes(pane(tab_name="fm-a"), pane(id=8, tab_name="fm-a")), "alive", ""),
        (panes(pane(tab_name="fm-a"), pane(id=8, tab_id=4, tab_name="fm-a")), "unknown", "several tabs"),
        (panes(pane(id="7")), "error", "unrecognised"),
        (panes(pane(exited=None)), "error", "unrecognised"),
        (failed("There is no active session!"), "dead down refused", "not running"),
        (failed(NOT_FOUND), "dead down refused", "not running"),
        (Reply(0, "\x1b[32;1mone\x1b[m\ntwo\n", NOT_FOUND), "dead down refused", "not running"),
        (failed("Session 'other' not found."), "error", "other"),
        (failed("error: The subcommand 'list-panes' wasn't recognized", 2), "error down", "too old"),
        (failed("Timeout listing panes", 2), "error", "Timeout listing panes"),
        (failed("Error occurred: PermissionDenied"), "error down", "PermissionDenied"),
        (failed("thread 'main' panicked at logging.rs", 101), "error", "panicked"),
    ],
)
def test_verdicts(reply, outcome, why):
    found, script = run("zellij", reply)
    assert summary(found) == outcome
    assert why in found.why if why else not found.why
    tries = 3 if found.refused else 1
    assert script.calls == [["zellij", "--session", "firstmate", "action", "list-panes", "--json"]] * tries


@pytest.mark.parametrize(
    ("later", "state", "calls"),
    [(panes(pane()), "alive", 3), (EMPTY, "error", 9), (Reply(1, "", ""), "error", 3)],
)
def test_an_empty_answer_or_a_missed_session_is_retried(later, state, calls):
    found, script = run("zellij", EMPTY, failed("There is no active session!"), later)
    assert (found.state, len(script.calls)) == (state, calls)


@pytest.mark.parametrize(
    ("command", "shell_only"),
    [
        ("/bin/zsh", True),
        ("-bash -l", True),
        ("bash start-agent.sh", False),
        ("sh -c claude", False),
        ("treehouse get", False),
        (None, False),
    ],
)
def test_shell_only(command, shell_only):
    assert verdict("zellij", panes(pane(pane_command=command))) == Verdict("alive", shell_only=shell_only)
