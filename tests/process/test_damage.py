"""fmstart's own files, damaged or written by a later release."""

import errno
import os

import pytest

from fmstart.home import files
from fmstart.home.store import Store
from tests.process.kit import held_after, kill_together, quiet, said
from tests.support.reading import is_whole

RECORDS = ["runs/old.json", "holder.json", "network.json"]
GARBAGE = [b"", b'{"format": 1, "pid"', b'{"format": 1}', b"\xff\x00", b"[" * 100_000]


def assert_named_once(world, name):
    """Returns the file that was kept."""
    first = world.digest()
    quiet(world)
    second = world.digest()
    path = world.state / ".fmstart" / name
    (kept,) = path.parent.glob(f"{path.name}.damaged-*")
    assert [line.rpartition(" ")[2] for line in said(first, "DAMAGED")] == [str(kept)]
    assert "damaged-" not in second.out
    for digest in (first, second):
        assert is_whole(digest) and said(digest, "●") == []
    return kept


@pytest.mark.parametrize("content", GARBAGE, ids=["empty", "cut short", "fields missing", "binary", "deep"])
@pytest.mark.parametrize("name", RECORDS)
def test_a_damaged_record_keeps_its_bytes_and_one_digest_names_it(world, name, content):
    world.write(f"state/.fmstart/{name}", content)
    assert assert_named_once(world, name).read_bytes() == content


@pytest.mark.parametrize("name", ["", "runs", "digests"])
def test_a_file_in_place_of_a_folder(world, name):
    world.write(f"state/.fmstart/{name}", "in the way")
    assert assert_named_once(world, name).read_text() == "in the way"
    assert (world.state / ".fmstart" / name).stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
@pytest.mark.parametrize(
    "name",
    [*RECORDS, "network.lock", "runs/old.wake-queue.old-1.v1.txt", "undelivered.network-checks.old.v1.txt"],
)
def test_something_else_in_place_of_a_file(world, name, make):
    path = world.state / ".fmstart" / name
    path.parent.mkdir(parents=True)
    make(path)
    assert not assert_named_once(world, name).is_file()


def test_damage_that_a_killed_start_found_is_named_by_the_next(world):
    world.write("state/.fmstart/holder.json", "damaged")
    start, child = held_after(world, "lock")
    kill_together(child, start.pid)
    assert "damaged-" not in start.finish().out
    assert assert_named_once(world, "holder.json").read_text() == "damaged"


@pytest.mark.parametrize("name", RECORDS)
def test_a_newer_format_is_left_alone(world, name):
    path = world.write(f"state/.fmstart/{name}", '{"format": 2}')
    digest = world.digest()
    quiet(world)
    assert is_whole(digest) and said(digest, "●") == []
    assert f"{path} was written by a newer fmstart" in digest.out
    assert path.read_text() == '{"format": 2}'
    assert list(world.state.rglob("*.damaged-*")) == []


def test_a_spool_of_a_newer_format_is_left_alone(world):
    path = world.write("state/.fmstart/runs/old.wake-queue.old-1.v2.txt", "from the future\n")
    assert "from the future" not in world.digest().out
    assert path.read_text() == "from the future\n"


def test_running_out_of_descriptors_is_not_taken_for_damage(tmp_path, monkeypatch):
    def exhausted(*_):
        raise OSError(errno.EMFILE, "Too many open files")

    own = Store(str(tmp_path))
    own.save("sound.json", {})
    monkeypatch.setattr(files, "read_bytes", exhausted)
    with pytest.raises(OSError, match="Too many"):
        own.load("sound.json", {}, repair=True)
    assert os.listdir(tmp_path) == ["sound.json"]
