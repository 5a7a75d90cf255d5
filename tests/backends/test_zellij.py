import pytest

from fmstart_backends import SHELL_ONLY, Reply
from tests.backends.driver import run, summary, verdict
from tests.backends.replies import failed, title
from tests.backends.replies import zellij_pane as pane
from tests.backends.replies import zellij_panes as panes

NOT_FOUND = "Session 'firstmate' not found. The following sessions are active:"
EMPTY = Reply(0, "", "")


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
    assert script.calls == [["zellij", "--session", "firstmate", "action", "list-panes", "--json"]]


@pytest.mark.parametrize(
    ("second", "state"), [(panes(pane()), "alive"), (EMPTY, "error"), (Reply(1, "", ""), "error")]
)
def test_an_empty_answer_is_retried_once(second, state):
    found, script = run("zellij", EMPTY, second)
    assert (found.state, len(script.calls)) == (state, 2)


@pytest.mark.parametrize(
    ("command", "note"),
    [
        ("/bin/zsh", SHELL_ONLY),
        ("-bash -l", SHELL_ONLY),
        ("bash start-agent.sh", ""),
        ("sh -c claude", ""),
        ("treehouse get", ""),
        (None, ""),
    ],
)
def test_shell_only(command, note):
    assert verdict("zellij", panes(pane(pane_command=command)))[:2] == ("alive", note)
