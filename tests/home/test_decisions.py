import os

import pytest

from fmstart.home import wakes
from fmstart.home.decisions import Rules, fold
from fmstart.model.lines import cap

USUAL = Rules()
CORRELATION = "corr=0123456789abcdef"


@pytest.fixture
def folded(tmp_path):
    def run(*lines, ending_closes=True, rules=USUAL, shown=0, identity=None):
        (path := tmp_path / "t.status").write_text("".join(f"{line}\n" for line in lines))
        found = os.stat(path)
        return fold(
            str(path),
            "t",
            rules,
            ending_closes,
            wakes.Cursor(identity or f"{found.st_dev}:{found.st_ino}", shown),
        )

    return run


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["needs-decision: a", "working: on"], ["t needs-decision: a"]),
        (["blocked: a", "resolved: ok"], []),
        (["blocked [key=a]: x", "resolved: other"], ["t [key=a] blocked: x"]),
        (["blocked: [key=a] x", "captain-held [key=a]: parked"], []),
        (["blocked [key=a]: [key=b] x"], ["t [key=a] blocked: [key=b] x"]),
        (["blocked: x [key=a]"], ["t blocked: x [key=a]"]),
        (["blocked [key=a b]: x", "blocked [key=]: x"], []),
        (
            ["blocked [key=a]: 1", "blocked: 2", "blocked [key=a]: 3"],
            ["t blocked: 2", "t [key=a] blocked: 3"],
        ),
        ([f"blocked {CORRELATION} [at=10:30] [key=a]: x"], ["t [key=a] blocked: x"]),
        (["blocked [at=10:30]", "blocked", "blocked by a thing: x"], []),
        (["blocked [key=a]: x", "resolved [key=a]"], []),
        (["blocked [key=pending-reply-1]: hijack"], []),
        (
            [
                "blocked [key=pending-reply-1]: pending-reply-missed: x",
                "resolved [key=pending-reply-1]: mine",
            ],
            ["t [key=pending-reply-1] blocked: pending-reply-missed: x"],
        ),
        (["blocked [key=a]: x", "blocked: y", "done: shipped"], []),
        (["blocked: y", "done", "done [at=10:30]"], ["t blocked: y"]),
    ],
)
def test_open_decisions(folded, lines, expected):
    assert [decision.line for decision in folded(*lines).open.values()] == expected


def test_an_ending_closes_nothing_where_the_rules_say_so(folded):
    assert list(folded("blocked: x", "failed: y", ending_closes=False).open) == ["default"]


def test_the_closing_verbs_can_be_renamed(folded):
    rules = Rules.of({"FM_CLASSIFY_RESOLVE_VERB": "answered"})
    assert list(
        folded("blocked [key=a]: x", "blocked: y", "resolved [key=a]: no", "answered: z", rules=rules).open
    ) == ["a"]


def test_only_notes_and_reply_resolutions_past_the_cursor_are_unread(folded):
    reply = "resolved [key=pending-reply-1]: pending-reply-resolved: yes"
    lines = ["note: old", "working: x", "note: new", "resolved: routine", reply]
    assert list(folded(*lines, shown=10).unread) == ["note: new", reply]
    assert len(folded(*lines, shown=10, identity="0:0").unread) == 3
    assert len(folded(*lines, shown=10_000).unread) == 3


@pytest.mark.parametrize(("length", "shown"), [(220, "é" * 220), (221, "é" * 208 + " [truncated]")])
def test_the_line_cap_counts_characters(length, shown):
    assert cap("é" * length) == shown


def test_wakes_keep_the_last_text_in_the_first_place():
    rows = [
        "1\t1\tsignal\ta\told",
        "1\t2\theartbeat\tx\tone",
        "1\t3\tstale\ta\tother",
        "1\t4\tsignal\ta\tnew",
    ]
    queue = wakes.parse_queue("\n".join([*rows, "1\t5\theartbeat\ty\ttwo"]))
    assert [wake.payload for wake in queue.wakes] == ["new", "two", "other"]
