import contextlib
import sys
from types import SimpleNamespace

import pytest

from fmstart_backends import CallError, Reply, Verdict, reading
from fmstart_backends.contract import Replies
from tests.backends.driver import target

SILENT = Reply(4, "", "")


def read(probe, *replies):
    return reading.read(SimpleNamespace(probe=probe), target("tmux"), Replies(*replies))


@pytest.mark.parametrize(
    "answer",
    [
        None,
        "alive",
        ("alive", ""),
        Verdict("ALIVE"),
        Verdict(["alive"]),
        Verdict("alive", None),
        Verdict("alive", shell_pids=7),
        Verdict("alive", shell_pids=("7",)),
    ],
)
def test_an_invalid_answer_is_error(answer):
    found = read(lambda target, call: answer)
    assert found.state == "error"
    assert found.why.startswith("the backend returned")


def test_an_exception_is_named():
    assert read(lambda target, call: {}["pane"])[:2] == ("error", "the backend raised KeyError: 'pane'")
    assert read(lambda target, call: sys.exit())[:2] == ("error", "the backend raised SystemExit")


def test_a_reason_is_one_line_and_never_missing():
    assert read(lambda target, call: Verdict("dead", "one\ntwo \ud800")).why == "one two ?"
    assert read(lambda target, call: Verdict("unknown")).why == "the backend gave no reason"


def test_a_probe_cannot_overrule_a_silent_first_call():
    def probe(target, call):
        with contextlib.suppress(BaseException):
            call(["/opt/x/ask"])
        return Verdict("alive")

    assert read(probe, SILENT)[:2] == ("dead", "ask exited 4 and printed nothing")


@pytest.mark.parametrize("first", [Reply(0, "", ""), CallError("not installed")])
def test_a_silent_later_call_settles_nothing(first):
    def probe(target, call):
        with contextlib.suppress(CallError):
            call(["ask"])
        return Verdict("alive", str(call(["ask"]).status))

    assert read(probe, first, SILENT)[:2] == ("alive", "4")
