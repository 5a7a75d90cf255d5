"""Each limit on input, tried under a cap on memory and on processor time."""

import json
import os
import re
import threading
from pathlib import Path

import pytest

from fmstart.home import decisions, files, status
from fmstart.home.layout import CONTEXT_FILES
from tests.support.reading import endpoint, entry, is_whole, part

KIB, MIB = 1024, 1024 * 1024


def sparse(path, size, ending=b""):
    with open(path, "wb") as file:
        file.truncate(size - len(ending))
        file.seek(0, os.SEEK_END)
        file.write(ending)


def test_tasks_past_2000_are_counted_and_not_read(world, capped):
    for number in range(2003):
        world.task(f"t{number:04}", window=None)
    digest = capped()
    assert "fleet: 2003 task(s): 0 alive, 0 dead, 0 error, 2003 unknown" in digest.lines
    assert "--- t1999 ---" in digest.lines
    assert "--- t2000 ---" not in digest.lines
    assert "(3 more task(s) in state/ not read: the limit is 2000)" in digest.lines


@pytest.mark.parametrize(
    ("name", "limit", "label"),
    [
        ("state/a.meta", 64 * KIB, "64 KiB"),
        ("data/captain.md", MIB, "1 MiB"),
        ("data/backlog.md", 16 * MIB, "16 MiB"),
    ],
)
def test_a_file_is_read_up_to_its_limit_and_no_further(world, capped, name, limit, label):
    path = world.write(name, ("x" * 63 + "\n") * (limit // 64))
    assert "UNREADABLE" not in capped().out
    for size in (limit + 1, 1024 * MIB):
        os.truncate(path, size)
        assert capped().lines.count(f"UNREADABLE (larger than {label})") == 1


def test_five_full_context_files_of_short_lines(world, capped):
    count = MIB // 3 - 20
    for name in CONTEXT_FILES:
        world.write(f"data/{name}", "ab\n" * count + "AFK\r\nGH_TOKEN=abc\n")
    assert capped().out.count("ab\n" * count + "> AFK\nGH_TOKEN=[redacted]\n") == 5
    compact = capped(env={"FM_SESSION_START_MAX_BYTES": "10000"}).out
    first, last = re.search(r"omitted: 1 file, data/learnings.md: lines (\d+)-(\d+)", compact).groups()
    assert int(last) - int(first) == count + 1
    for file in json.loads(world.digest("--format", "json").out)["context"]["files"]:
        assert file["lines"] == ["ab"] * count + ["AFK", "GH_TOKEN=[redacted]"]


def test_a_1_gb_log_gives_its_tail_and_says_that_it_was_not_folded(world, capped):
    world.task("a", window=None)
    sparse(world.state / "a.status", 1024 * MIB, b"\n" + b"".join(b"working: %d\n" % n for n in range(9)))
    digest = capped()
    assert entry(digest, "a")[-5:] == [f"working: {n}" for n in range(4, 9)]
    assert part(digest, "WAKE QUEUE")[0].startswith("a: decisions were not folded (larger than 64 MiB)")


def test_a_1_gb_log_that_is_one_line(world, capped):
    world.task("a", window=None)
    sparse(world.state / "a.status", 1024 * MIB, b"the end")
    header, line = entry(capped(), "a")[-2:]
    assert "only the last 4 MiB" in header
    assert line.endswith("the end")


def test_a_64_mib_log_is_folded(world, capped):
    world.task("a", window=None)
    first, last = b"blocked [key=first]: early\n", b"\nblocked [key=last]: late\n"
    filler = (b"working: on and on\n" * (4 * MIB))[: 64 * MIB - len(first) - len(last)]
    world.write("state/a.status", first + filler + last)
    assert part(capped(), "WAKE QUEUE")[1:] == ["a [key=first] blocked: early", "a [key=last] blocked: late"]


def test_endless_keys_and_notes_are_bounded_and_counted(world, capped):
    world.task("a", *(f"blocked [key=k{n}]: x" for n in range(20_000)), window=None)
    world.task("b", *(f"note: {n}" for n in range(20_000)), window=None)
    text = "\n".join(part(capped(), "WAKE QUEUE"))
    assert "a: decisions were not folded (more than 10000 are open)" in text
    assert "b note: 19999" in text
    shown = text.count("b note: ")
    assert shown < 20_000 and f"b: {20_000 - shown} earlier unread line(s) omitted" in text


def test_a_read_that_prints_without_end_is_an_error(world, capped):
    world.script("tmux", "exec yes")
    world.task("a")
    assert "tmux printed more than 8 MiB" in endpoint(capped(), "a")[0]


def test_hook_stdin_without_end_is_no_payload(capped):
    assert "SESSION START" in capped("fm-sessionstart-run", stdin=Path("/dev/zero")).out


def test_files_that_vanish_and_grow_in_mid_read(world):
    stop = threading.Event()

    def churn():
        with open(world.state / "steady.status", "ab", buffering=0) as log:
            while not stop.is_set():
                log.write(b"working: more\n")
                for task in "abc":
                    world.task(task, "blocked: x", window=None)
                for path in world.state.glob("?.*"):
                    path.unlink()

    world.task("steady", "blocked: stays open", window=None)
    (thread := threading.Thread(target=churn)).start()
    try:
        digests = [world.digest() for _ in range(5)]
    finally:
        stop.set()
        thread.join()
    for digest in digests:
        assert is_whole(digest)
        assert "STAGE FAILED" not in digest.out
        assert "steady blocked: stays open" in digest.lines


@pytest.mark.parametrize(
    "change", [lambda path: os.truncate(path, 0), lambda path: os.truncate(path, 50 * MIB)]
)
def test_a_log_that_changes_size_after_it_was_measured(tmp_path, monkeypatch, change):
    path = tmp_path / "a.status"
    measure = os.fstat

    def measure_then_change(fd):
        path.write_text("blocked: x\n")
        found = measure(fd)
        change(path)
        return found

    path.touch()
    monkeypatch.setattr(files.os, "fstat", measure_then_change)
    assert status.read_tail(str(path), 5).lines in ([], ["blocked: x"])
    assert list(decisions.fold(str(path), "a", decisions.Rules(), True).open) in ([], ["default"])
