"""A standalone home's wakes and notes repeat until the session runs the command that its digest gave."""

import re

import pytest

from tests.support.reading import part
from tests.support.stand_ins import add_note, times_shown

ROWS = [f"1700000000\t{seq}\tcheck\t{key}\tcheck: {key} {seq}" for seq, key in enumerate("abaca", 1)]


def command_of(digest):
    (command,) = re.findall(r"(?m)^WAKE_ACK_REQUIRED: after handling completes run (.+)$", digest.out)
    return "/bin/sh", "-c", command


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_only_what_was_shown_is_acknowledged(world, end):
    queue = world.write("state/.wake-queue", end.join(["\ufeff" + ROWS[0], *ROWS[1:3], "not a row", ""]))
    for number in range(25):
        add_note(world, f"early {number}.")
    first = world.digest()
    assert times_shown(first, "early") == times_shown(world.digest(), "early") == 25
    queue.write_bytes(queue.read_bytes() + end.join([*ROWS[3:], ""]).encode())
    add_note(world, "late")
    world.digest()
    for _ in range(2):
        assert world.agent.run(*command_of(first), cwd="/").status == 0
    assert queue.read_bytes().decode() == end.join(["not a row", *ROWS[3:], ""])
    second = world.digest()
    assert (times_shown(second, "early"), times_shown(second, "late")) == (0, 1)

    queue.write_text(f"{ROWS[4]}\n")
    world.agent.run(*command_of(second))
    assert part(world.digest(), "WAKE QUEUE") == ["(no queued wakes)"]
    log = (world.state / "crew.status").stat()
    cursor = f"crew\t{log.st_dev}:{log.st_ino}\t{log.st_size}\n"
    assert (world.state / ".status-presentation-cursor").read_text() == cursor


def test_only_the_session_that_holds_the_lock_may(world):
    add_note(world, "mine")
    command = command_of(world.digest())
    rival = world.shell("claude")
    assert "WAKE_ACK_REQUIRED" not in rival.run("fm-session-start").out
    for shell in (rival, world.shell()):
        refused = shell.run(*command)
        assert refused.status == 1 and "holds the lock" in refused.err
    unknown = world.agent.run("fmstart", "ack", "../holder")
    assert unknown.status == 1 and "no recent digest" in unknown.err
    assert times_shown(world.digest(), "mine") == 1


def test_a_log_that_was_written_anew_is_not_marked(world):
    add_note(world, "old")
    command = command_of(world.digest())
    world.write("state/crew.status", "note: new and longer\n")
    assert world.agent.run(*command).status == 0
    assert times_shown(world.digest(), "new") == 1


@pytest.mark.parametrize(("later", "state"), [("g1", "acked"), ("g2", "pending")])
def test_only_the_recovery_that_the_digest_saw_is_acknowledged(world, later, state):
    world.write("state/.wake-queue", f"{ROWS[0]}\n")
    marker = world.write("state/.watcher-down", "pending:downtime:g1\n")
    command = command_of(world.digest())
    marker.write_text(f"pending:downtime:{later}\n")
    world.agent.run(*command)
    assert marker.read_text() == f"{state}:downtime:{later}\n"


def test_notes_that_do_not_fit_must_be_read_first(world):
    for number in range(100):
        add_note(world, f"number {number} {'word ' * 20}")
    digest = world.digest("--max-bytes", "4000")
    assert command_of(digest) and "Before you act, read" in digest.out


@pytest.mark.parametrize(
    ("filler", "count"),
    [("note: number {}", 21_000), ("working: {} " + "and on " * 150, 2_500)],
    ids=["many notes", "a long log"],
)
def test_a_line_past_the_digests_limits_is_not_acknowledged(world, filler, count):
    lines = [filler.format(number) for number in range(count)]
    lines[count // 2] = "failed: in the middle"
    lines = ["failed: at the start", *lines, "note: at the end"]
    world.write("state/crew.status", "".join(f"{line}\n" for line in lines))
    shown = set()
    for _ in range(4):
        digest = world.digest("--max-bytes", "0")
        if "WAKE_ACK_REQUIRED" not in digest.out:
            break
        assert "crew note: at the end" in digest.lines
        shown.update(part(digest, "WAKE QUEUE"))
        assert world.agent.run(*command_of(digest)).status == 0
    assert "WAKE_ACK_REQUIRED" not in digest.out
    assert [line for line in lines if not line.startswith("working") and f"crew {line}" not in shown][
        :3
    ] == []


def test_wakes_that_do_not_fit_must_be_read_first(world):
    rows = (f"1700000000\t{seq}\tcheck\tkey{seq}\tcheck: {seq} {'word ' * 20}\n" for seq in range(1, 100))
    world.write("state/.wake-queue", "".join(rows))
    digest = world.digest("--max-bytes", "4000")
    assert command_of(digest) and "Before you act, read" in digest.out


def test_a_later_digest_does_not_widen_an_earlier_ones_command(world):
    world.write("state/.wake-queue", f"{ROWS[0]}\n")
    command = command_of(world.digest())
    marker = world.write("state/.watcher-down", "pending:downtime:g1\n")
    world.digest()
    world.agent.run(*command)
    assert marker.read_text() == "pending:downtime:g1\n"
