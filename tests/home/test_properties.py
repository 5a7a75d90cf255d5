"""Seeded: no input makes a reader raise, and the readers that skip or seek agree with plain ones."""

import random

import pytest

from fmstart.digest.text import quote
from fmstart.home import decisions, files, meta, status, wakes
from fmstart.model.lines import cap

PIECES = [
    *(f"\n{verb}".encode() for verb in ("blocked", "needs-decision", "resolved", "note", "done", "working")),
    *(
        text.encode()
        for text in (": ", " [key=a]", " [key=", "[at=1:2]", "]", "window", "=", "\t", "7", "٣", "🚢")
    ),
    *(b"\r\n", b"\n", b"\r", b"\x00", b"\xff", b"\xe2\x81", b" ", b"x" * 300, b"pending-reply-"),
]


def noise(seed, rounds=100, length=60):
    rng = random.Random(seed)
    for _ in range(rounds):
        yield b"".join(rng.choices(PIECES, k=rng.randrange(length))) + rng.randbytes(rng.randrange(3))


def lines_of(data):
    return [line for line in files.split_lines(files.decode(data)) if line.strip()]


@pytest.mark.parametrize("seed", range(3))
def test_a_meta_drops_no_line(seed):
    for data in noise(seed):
        assert len(meta.parse(files.decode(data)).lines) == len(lines_of(data))


@pytest.mark.parametrize("seed", range(3))
def test_a_wake_is_never_lost_among_garbage(seed):
    for data in noise(seed):
        queue = wakes.parse_queue(files.decode(data + b"\n1\t2\tcheck\tmine\tkept\n" + data))
        assert "kept" in [wake.payload for wake in queue.wakes]


@pytest.mark.parametrize("seed", range(3))
def test_a_tail_is_the_end_of_the_whole_log(tmp_path, seed):
    path = tmp_path / "log"
    for number, data in enumerate(noise(seed, 30, 4000)):
        path.write_bytes(data)
        count = 1 + number**2
        assert status.read_tail(str(path), count).lines == list(map(cap, lines_of(data)[-count:]))


@pytest.mark.parametrize("seed", range(3))
def test_a_fold_in_chunks_equals_one_line_by_line(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(decisions, "_CHUNK", 37)
    path = tmp_path / "log"
    for data in noise(seed):
        path.write_bytes(data)
        plain = decisions.Fold("t", decisions.Rules(), True)
        for line in lines_of(data):
            plain.feed(line.rstrip("\r"), unread=True)
        folded = decisions.fold(str(path), "t", decisions.Rules(), True)
        assert (folded.problem, folded.open, folded.unread) == ("", plain.open, plain.unread)


@pytest.mark.parametrize("seed", range(3))
def test_any_text_is_shown_as_one_line(seed):
    for data in noise(seed):
        shown = quote(data.decode(errors="surrogateescape"))
        assert len(shown.encode().decode().splitlines()) <= 1
        assert not any(character < " " for character in shown.replace("\t", ""))
