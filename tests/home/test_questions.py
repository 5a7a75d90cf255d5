"""A line that reads as a question is never lost, whether or not firstmate can parse it."""

import json

import pytest

from tests.support.reading import part
from tests.support.stand_ins import SEPTEMBER, Checkout, queue_wake

ASKED = "needs-decision [key=cache size]: small or large"
ROUTINE = [f"working: step {number}" for number in range(6)]


def listed(digest):
    return [line for line in part(digest, "WAKE QUEUE") if "QUESTION NOT PARSED" in line]


def test_each_is_listed_with_what_is_wrong(world):
    faults = {
        ASKED: "its key must be made of",
        "needs-decision [key=]: which?": "its key must be made of",
        "blocked [key=größe]: no disk": "its key must be made of",
        "needs-decision: [key=a/b] which?": "its key must be made of",
        "needs-decision small or large": "no colon",
        "needs-decision - small or large": "no colon",
        "needs-decision [key=pending-reply-1]: which?": "reserved",
        "needs decision: small or large": 'must start with "needs-decision:"',
        "needs_decision: small or large": 'must start with "needs-decision:"',
        "needs-decision (key=size): small or large": 'must start with "needs-decision:"',
        "- needs-decision: small or large": 'must start with "needs-decision:"',
        "\u200eblocked: no disk": 'must start with "blocked:"',
        "**Blocked**: no disk": 'must start with "blocked:"',
        "2026-08-01T10:00:00Z blocked: no disk": 'must start with "blocked:"',
    }
    for number, line in enumerate(faults):
        world.task(f"t{number:02}", line, *ROUTINE, window=None)
    digest = world.digest()
    assert "(no queued wakes)" not in digest.lines
    for shown, (line, fault) in zip(listed(digest), faults.items(), strict=True):
        assert shown.endswith(line) and fault in shown


def test_one_in_a_terminals_colours_is_listed(world):
    world.task("a", "\x1b[1;31mblocked: no disk\x1b[0m", *ROUTINE, window=None)
    assert ["no disk" in line for line in listed(world.digest())] == [True]


@pytest.mark.parametrize(
    "later",
    ["resolved [key=cache size]: small", "needs-decision [key=cache-size]: small or large", "done: shipped"],
)
def test_it_goes_once_it_is_answered_asked_again_or_moot(world, later):
    world.task("a", ASKED, later, window=None)
    assert listed(world.digest()) == []


def test_a_routine_line_that_mentions_one_is_none(world):
    world.task("a", "working: was blocked: not now", "unblocked: yes", "note: needs-decision?", window=None)
    assert listed(world.digest()) == []


def test_it_is_listed_after_a_drain_in_compact_text_and_in_json(world):
    Checkout(world, SEPTEMBER)
    queue_wake(world)
    world.task("a", ASKED, *ROUTINE, window=None)
    world.write("data/captain.md", "padding\n" * 900)
    assert ASKED in world.digest("--max-bytes", "4000").out
    notices = json.loads(world.digest("--format", "json").out)["wakes"]["notices"]
    assert any(ASKED in notice for notice in notices)


def test_many_are_the_latest_few_and_a_count(world):
    world.task("a", *(f"blocked [key=no {number}]: x" for number in range(50)), window=None)
    digest = world.digest()
    assert [line.split()[-2] for line in listed(digest)] == [f"{number}]:" for number in range(40, 50)]
    assert "a: 40 earlier question(s) that do not parse omitted" in digest.out
