"""Every reader, given junk that is just under its limit, with little memory to spend on it."""

import itertools

import pytest

from tests.support.reading import is_whole, part
from tests.support.stand_ins import AUGUST, BOOTSTRAP, DRAIN, Checkout, queue_wake

KIB, MIB = 1024, 1024 * 1024
# Short lines cost the most objects, and one wide character makes a whole string four times its size.
SHORT_LINES, ONE_LINE = b"xy\n", "\x01\x01\x01🚢".encode()


def junk(size, piece, start=b""):
    """`piece` over and over. Where it holds %x, each is numbered."""
    if b"%x" in piece:
        body = b"".join(piece % number for number in range(size // len(piece)))
    else:
        body = piece * (size // len(piece))
    return (start + body)[: size - 1]


FILES = [
    *itertools.product(["state/.wake-queue"], [16 * MIB], [SHORT_LINES, ONE_LINE, b"1\t1\tcheck\t%x\tp\n"]),
    *itertools.product(["data/backlog.md"], [16 * MIB], [SHORT_LINES, ONE_LINE, b"- [ ] %x - t\n", b"* x\n"]),
    *itertools.product(["state/a.status"], [4 * MIB], [b"  \n", ONE_LINE, b"blocked [key= %x]: x\n"]),
    *itertools.product(["data/captain.md"], [MIB], [SHORT_LINES, ONE_LINE]),
    *itertools.product([".env"], [MIB], [SHORT_LINES, b"A_KEY=secret%x\n", b'A_KEY="\n']),
    ("state/.status-presentation-cursor", MIB, b"%x\n"),
    ("state/branch-outcomes.jsonl", 64 * KIB, SHORT_LINES),
    ("state/.afk-contract", 64 * KIB, b"%x:\n"),
    ("state/.fmstart/network.json", 16 * MIB, b"[],"),
    ("state/.fmstart/network.json", 2 * MIB, b"[],"),
]
STARTS = {"data/backlog.md": b"## Queued\n", "state/.fmstart/network.json": b"["}


@pytest.mark.parametrize(("name", "size", "piece"), FILES, ids=lambda value: ascii(value)[:30])
def test_a_file_of_junk(world, capped, name, size, piece):
    world.task("a", "blocked: still shown", window=None)
    world.task("b", "blocked: still shown", window=None)
    world.write(name, junk(size, piece, STARTS.get(name, b"")))
    assert "b blocked: still shown" in capped().lines


@pytest.mark.parametrize(
    ("name", "start", "piece"),
    [
        ("state/.wake-queue", b"1\t1\tcheck\tkey\t", ONE_LINE),
        ("data/backlog.md", b"## In flight\n- [ ] a - ", ONE_LINE),
        ("data/backlog.md", b"## In flight\n- [ ] a - ", b" parent:a"),
        ("data/backlog.md", b"## In flight\n- [ ] a - x\n", b"  tasks-axi:public-followup\n"),
    ],
    ids=["wake", "title", "tags", "body"],
)
def test_one_row_that_fills_its_file(world, capped, name, start, piece):
    world.write(name, junk(16 * MIB, piece, start))
    assert len(capped().raw) < MIB


def test_junk_in_the_wake_queue_is_a_few_examples_and_a_count(world, capped):
    world.write("state/.wake-queue", "x\n" * MIB + "1\t1\tcheck\tkey\tkept\n")
    lines = part(capped(), "WAKE QUEUE")
    assert lines[0].endswith("kept")
    assert lines[-1].startswith("WAKE_ACK_REQUIRED:")
    assert lines[1:-1] == [
        *(f"state/.wake-queue line {n} is not a wake row: x" for n in range(1, 6)),
        f"state/.wake-queue: {MIB - 5} more line(s) are not wake rows",
    ]


def test_wakes_past_the_limit_are_counted(world, capped):
    world.write("state/.wake-queue", b"".join(b"1\t1\tcheck\t%d\tp\n" % n for n in range(10_003)))
    assert part(capped(), "WAKE QUEUE")[-2].startswith("state/.wake-queue: 3 more row(s) not read")


def test_rows_past_the_limit_are_counted_and_still_block(world, capped):
    rows = ["## Queued", "- [ ] a - x blocked-by: z", *(f"- [ ] t{n} - x" for n in range(10_001))]
    world.write("data/backlog.md", "\n".join([*rows, "- [ ] z - x", "## In flight", "- [ ] b - Shown"]))
    lines = part(capped(), "data/backlog.md")
    assert lines[0].startswith("note: 3 more row(s) not read")
    assert {"- a - x (blocked-by: z)", "- b - Shown"} <= {*lines}


@pytest.mark.parametrize(
    ("piece", "said"),
    [(SHORT_LINES, "more line(s) not shown"), (b"k%x=\n", "not read: it has more than 200 keys")],
    ids=["no keys", "keys"],
)
def test_many_metas_of_junk(world, capped, piece, said):
    for number in range(100):
        world.write(f"state/t{number}.meta", junk(63 * KIB, piece))
    out = capped().out
    assert out.count(said) + out.count("UNREADABLE (larger than 2 KiB)") == 100 and said in out


def test_the_largest_metas_for_the_most_tasks_leave_room_for_an_ordinary_one(world, capped):
    first = world.write("state/t0.meta", junk(64 * KIB, ONE_LINE, b"a="))
    for number in range(1, 1999):
        (world.state / f"t{number}.meta").hardlink_to(first)
    world.task("z", window=None, project="still-read")
    assert "project=still-read" in capped().lines


def test_many_logs_of_open_keys_leave_room_for_an_ordinary_one(world, capped):
    for number in range(60):
        world.write(f"state/t{number}.status", junk(200 * KIB, b"blocked [key=k%x]: x\n"))
    world.task("z", "blocked: still shown", window=None)
    digest = capped()
    assert "z blocked: still shown" in digest.lines
    assert "t9: decisions were not folded (more than 50 are open)" in digest.out


@pytest.mark.parametrize("script", [BOOTSTRAP, DRAIN])
def test_a_script_that_prints_junk_keeps_its_first_and_last_lines(world, capped, script):
    queue_wake(world)
    Checkout(world, AUGUST).script(script, "echo first; yes xy | head -n 2500000; echo last")
    lines = capped(env={"FM_SESSION_START_WAKES": "drain"}).lines
    assert {"first", "last", "WARNING: 2400003 line(s) of this output not read: the limit is 100000"} <= {
        *lines
    }


def test_many_logs_of_long_notes(world, capped):
    for number in range(20):
        world.write(f"state/t{number}.status", (b"note: " + junk(63 * KIB, ONE_LINE) + b"\n") * 20)
    assert is_whole(capped())


def test_orphan_logs_past_2000_are_counted_and_not_read(world, capped):
    for number in range(2003):
        world.write(f"state/t{number:04}.status", "done: x\n")
    assert "(3 more orphan log(s) in state/ not read: the limit is 2000)" in capped().lines
