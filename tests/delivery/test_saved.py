"""The full text that is saved beside a compact one."""

import os
import stat
import time

import pytest

from fmstart.delivery import saved
from tests.delivery.digests import ACK, digest, document, saved_path, wake

BULK = [document("learnings", ["a line of learnings"] * 1_000)]
NOTES = [f"t{n} note: said only once" for n in range(200)]


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def age(path, days):
    os.utime(path, (time.time() - days * 86_400,) * 2)


def compact(world, *options):
    world.write("data/learnings.md", "a line of learnings\n" * 1_000)
    done = world.agent.run("/bin/sh", "-c", 'umask 0; exec "$@"', "sh", *options)
    return saved_path(done.out)


def test_it_is_private_whatever_the_umask(world):
    path = compact(world, world.commands / "fm-session-start", "--source")
    assert path.parent == world.state / ".fmstart" / "digests"
    assert list(map(mode, (path, path.parent, path.parent.parent))) == [0o600, 0o700, 0o700]
    assert path.read_text().count("a line of learnings\n") == 1_000


def test_a_read_only_run_saves_it_in_a_private_temporary_folder(world):
    path = compact(world, world.commands / "fm-session-start", "--source=", "--read-only")
    assert path.parent.parent == world.tmp / f"fmstart-{os.getuid()}"
    assert list(map(mode, (path, path.parent, path.parent.parent))) == [0o600, 0o700, 0o700]
    assert list(world.state.iterdir()) == []


def test_only_the_latest_are_kept(deliver):
    paths = []
    for days in range(saved.KEPT + 3, 0, -1):
        paths.append(saved_path(deliver(digest(context=BULK), 2_000).text))
        age(paths[-1], days)
    assert set(paths[0].parent.iterdir()) == set(paths[-saved.KEPT :])


@pytest.mark.parametrize(
    "content",
    [
        {"consumed": NOTES},
        {"network": NOTES},
        {"consumed": ["OPEN DECISIONS (still open):", "t blocked: why", *NOTES]},
        {"consumed": [f"WARNING: {note}" for note in NOTES]},
    ],
    ids=["drain", "network", "after the decisions", "warnings"],
)
def test_one_that_holds_cut_lines_which_are_shown_only_once_is_kept_for_30_days(deliver, content):
    path = saved_path(deliver(digest(**content), 2_000).text)
    age(path, 29.9)
    for _ in range(saved.KEPT + 1):
        deliver(digest(context=BULK), 2_000)
    assert NOTES[-1] in path.read_text()
    age(path, 30.1)
    deliver(digest(context=BULK), 2_000)
    assert list(path.parent.glob(f"{path.name}*")) == []


def test_lines_that_were_shown_or_will_come_again_are_no_reason_to_keep_it(deliver):
    wakes = [wake(n).line for n in range(200)]
    decisions = ["OPEN DECISIONS (open):", *(f"t{n} [key=a] needs-decision: which?" for n in range(200))]
    for consumed in (NOTES[:2], [*wakes, ACK], decisions):
        path = saved_path(deliver(digest(consumed=consumed, context=BULK), 2_000).text)
        assert list(path.parent.glob("*.keep")) == []


def test_with_nowhere_to_save_it_the_reader_is_told_and_the_spools_must_stay(deliver, tmp_path):
    home = tmp_path / ("h" * 250) / ("h" * 250)
    (tmp_path / f"fmstart-{os.getuid()}").write_text("not a folder")
    got = deliver(digest(consumed=NOTES), 2_000, home=home)
    assert "\nFULL DIGEST: not saved (" in got.text and len(got.text.encode()) <= 2_000
    assert not got.safe
    assert deliver(digest(context=BULK), 2_000, home=home).safe
