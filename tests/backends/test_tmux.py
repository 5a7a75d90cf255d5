import pytest

from fmstart_backends import CallError, Reply, Verdict
from fmstart_backends.tmux import FORMAT
from tests.backends.driver import run, summary, verdict
from tests.backends.replies import failed
from tests.backends.replies import tmux_row as row
from tests.backends.replies import tmux_rows as rows

NOT_FOUND = failed("can't find window: fm-a")
LIST_ALL = ["tmux", "-u", "list-panes", "-a", "-F", FORMAT]


@pytest.mark.parametrize(
    ("reply", "outcome", "why"),
    [
        (rows(row()), "alive", ""),
        (rows(row(dead=1), row()), "alive", ""),
        (rows(row("two\nlines"), row()), "alive", ""),
        (rows(row(dead=1), row(dead=1)), "dead", "has exited"),
        (rows(row("fm-a-2"), row("fm-a\tx"), row("two\nlines")), "dead", ""),
        (rows(row(session="renamed")), "dead", "session renamed has such a window"),
        (rows(), "error", "printed nothing"),
        (rows(row("fm-a\nmore"), row("fm-b")), "error", "ambiguous"),
        (rows(row("fm-b"), row(dead="?")), "error", "ambiguous"),
        (rows(row("fm-b"), row(command="a\tb")), "error", "ambiguous"),
        (rows(row("fm-b"), row("fm-a-2")[:-3]), "error", "cut short"),
        (Reply(4, "", ""), "error", "exited 4"),
    ],
)
def test_listing(reply, outcome, why):
    found, script = run("tmux", NOT_FOUND, reply)
    assert summary(found) == outcome
    assert why in found.why if why else not found.why
    assert script.calls[1:] == [LIST_ALL]


@pytest.mark.parametrize("window", ["firstmate:fm-a", "firstmate:fm-v1.2"])
@pytest.mark.parametrize(
    ("said", "outcome", "why"),
    [
        ("no server running on /t/default", "dead down refused", "/t/default"),
        ("error connecting to /t/default (No such file or directory)", "dead down", "/t/default"),
        ("no current target", "dead", "no sessions"),
        ("error connecting to /t/default (Permission denied)", "error down", "Permission denied"),
        ("directory /t has unsafe permissions", "error down", "unsafe permissions"),
        ("server exited unexpectedly", "error down", "exited unexpectedly"),
    ],
)
def test_one_call_settles_a_connection_error(window, said, outcome, why):
    found, script = run("tmux", failed(said), window=window)
    assert (summary(found), len(script.calls)) == (outcome, 1)
    assert why in found.why


def test_a_plain_name_is_asked_for_directly():
    script = run("tmux", rows(row()))[1]
    assert script.calls == [["tmux", "-u", "list-panes", "-t", "=firstmate:=fm-a", "-F", FORMAT]]


@pytest.mark.parametrize("name", ["fm-v1.2", "fm-a;", "a b", "a:b", "#{pid}", "fm-é"])
def test_any_other_name_stays_out_of_the_command(name):
    found, script = run("tmux", rows(row(name)), window=f"firstmate:{name}")
    assert (found.state, script.calls) == ("alive", [LIST_ALL])


@pytest.mark.parametrize("first", [rows(row("fm-other")), rows(row(dead=1))])
def test_an_answer_that_does_not_settle_it_is_followed_by_the_listing(first):
    assert verdict("tmux", first, rows(row())).state == "alive"
    with pytest.raises(CallError):
        verdict("tmux", first, CallError("out of time"))


@pytest.mark.parametrize(
    ("panes", "pids"),
    [
        ([row(command="-zsh", pid=5), row(command="bash", pid=6), row(dead=1, pid=7)], (5, 6)),
        ([row(command="bash"), row(command="node")], ()),
    ],
)
def test_shell_pids_are_given_only_when_every_live_pane_shows_a_shell(panes, pids):
    assert verdict("tmux", rows(*panes))._replace(pids=(), folder="") == Verdict("alive", shell_pids=pids)
