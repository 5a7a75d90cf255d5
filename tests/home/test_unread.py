"""What could not be read does not pass for nothing."""

import json

import pytest

from tests.support.reading import entry, part
from tests.support.stand_ins import AUGUST, DRAIN, Checkout, queue_wake

WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]
LINK = "https://github.com/acme/shop/pull/412"


def says_how_to_save(line):
    return "UNREADABLE (" in line and "save it as UTF-8" in line


@pytest.mark.parametrize("encoding", WIDE)
def test_a_file_that_is_not_utf_8_says_how_to_save_it(world, encoding):
    for name, text in {
        "data/backlog.md": "## Queued\r\n- [ ] b - Next\r\n",
        "data/captain.md": "Prefers tea.\r\n",
        "state/a.meta": "window=firstmate:fm-a\r\n",
        "state/a.status": "needs-decision: tea or coffee?\r\n" + "working: on\r\n" * 2000,
        "state/orphan.status": "done: ok",
        "state/.wake-queue": "1\t1\tsignal\ta.status\tsignal\r\n",
    }.items():
        world.write(name, text.encode(encoding))
    digest = world.digest()
    for lines in (part(digest, "data/backlog.md"), part(digest, "data/captain.md"), entry(digest, "orphan")):
        assert list(map(says_how_to_save, lines)) == [True]
    assert says_how_to_save(entry(digest, "a")[0]) and says_how_to_save(entry(digest, "a")[-1])
    assert ["save it as UTF-8" in line for line in part(digest, "WAKE QUEUE")] == [True] * 3


def test_utf_16_with_no_latin_letter_is_known_by_its_mark(world):
    world.write("data/captain.md", "船長".encode("utf-16"))
    assert says_how_to_save(part(world.digest(), "data/captain.md")[0])


def test_utf_16_appended_to_a_log_is_named_and_the_rest_still_counts(world):
    """As PowerShell's `>>` appends."""
    world.task("a", window=None)
    middle = "blocked: unseen\r\n".encode("utf-16-le")
    world.write("state/a.status", b"blocked [key=k]: seen\n" + middle + b"\nworking: on" * 2000)
    wakes = part(world.digest(), "WAKE QUEUE")
    assert "a [key=k] blocked: seen" in wakes
    assert "save it as UTF-8" in wakes[-1]


@pytest.mark.parametrize(
    "content",
    [b"{\\rtf1\\ansi ## Queued\\par - [ ] a - x}", b"\x1f\x8b\x08\x00\xed\xa1", b"id,title\na,Next\n"],
    ids=["rtf", "gzip", "csv"],
)
def test_a_backlog_in_another_format_is_not_an_empty_one(world, content):
    world.write("data/backlog.md", content)
    assert 'no "## In flight" or "## Queued" heading' in part(world.digest(), "data/backlog.md")[0]


@pytest.mark.parametrize(
    "line",
    [
        f"done: {'é' * 8000} {LINK}",
        f"done: {'x' * 190} {LINK} checks green {'y' * 100}",
        f"done: {'x' * 300} ({LINK}), see " + " ".join(f"https://ci.invalid/run/{n}" for n in range(99)),
        f"needs-decision [key=merge]: {'x' * 8000} {LINK}",
        f"blocked: {'x ' * 300_000}{LINK}",
        f"done: {'x' * 300} **{LINK}**",
        f"done: {'x' * 300} {LINK}。{'完了' * 4000}",
    ],
    ids=["at the end", "across the cut", "among other links", "in a decision", "600 KB", "bold", "Japanese"],
)
def test_a_long_line_keeps_its_link(world, line):
    world.task("a", line, window=None)
    digest = world.digest()
    shown = [text for text in digest.lines if "[truncated]" in text]
    assert shown and all(LINK in text.split() and len(text) <= 220 for text in shown)
    [task] = json.loads(world.digest("--format", "json").out)["tasks"]
    texts = [task["status_log"]["last"], *task["status_tail"], *(d["note"] for d in task["open_decisions"])]
    assert all(LINK in text.split() for text in texts)


@pytest.mark.parametrize("mark", ["\x1b[32m", "\u200b", "\u200e", "\ufeff"], ids=ascii)
def test_a_pasted_row_that_starts_with_an_unseen_mark_is_named(world, mark):
    world.write("data/backlog.md", f"## Queued\n{mark}- [ ] a - Pasted\n")
    assert part(world.digest(), "data/backlog.md")[0].startswith("note: line 2: not a task row")


def test_a_note_that_is_cut_says_so(world):
    world.task("a", f"note: {'x' * 100_000} {LINK}", window=None)
    [note] = json.loads(world.digest("--format", "json").out)["wakes"]["unread"]
    assert note["line"].endswith(f"x [truncated] {LINK}")


def test_the_compact_text_keeps_a_link_too(world):
    world.task("a", f"done: {'é' * 8000} {LINK}", window=None)
    world.write("data/captain.md", "padding\n" * 900)
    assert LINK in world.digest("--max-bytes", "5000").out


def test_a_decision_keeps_the_link_that_the_drain_cuts(world):
    queue_wake(world)
    Checkout(world, AUGUST).script(DRAIN, "echo 'a [key=k] needs-decision: xxx [truncated]'")
    world.task("a", f"needs-decision [key=k]: {'x' * 8000} {LINK}", *["working: on"] * 6, window=None)
    digest = world.digest(env={"FM_SESSION_START_WAKES": "drain"})
    assert "a [key=k] needs-decision: xxx [truncated]" in digest.lines
    assert any(line.endswith(LINK) for line in part(digest, "WAKE QUEUE"))
