"""`fm-session-start` on a real terminal."""

import re
import shutil

import pytest

from fmstart.digest.terminal import timings_text
from fmstart.model import Timing

DIGEST = "fm-session-start --read-only"


def test_a_person_gets_the_same_text_in_colour(fleet, terminal):
    pane = terminal(200, 300)
    screen, status = pane.run(DIGEST)
    assert "\x1b[31mendpoint: dead" in pane.raw and "\x1b[32mendpoint: alive" in pane.raw
    text, _, last_line = screen.rpartition("\n\n")
    assert (text, status) == pane.run(f"{DIGEST} | cat")
    assert last_line.endswith("run `fmstart status`.")


@pytest.mark.parametrize(
    "command",
    [
        f"{DIGEST} | cat",
        f"NO_COLOR=1 {DIGEST}",
        f"TERM=dumb {DIGEST}",
        f"{DIGEST} --format json",
        f"./claude -c '{DIGEST}; exit'",
    ],
)
def test_no_escape_code(world, terminal, command):
    (world.home / "claude").symlink_to(shutil.which("bash"))
    pane = terminal(100, 200)
    pane.run(command)
    printed = pane.raw.partition("\x1b[3J")[2]
    assert str(world.home) in printed and "\x1b" not in printed


@pytest.mark.parametrize("flags", ["", "--max-bytes 50000"])
def test_progress_shows_while_a_read_is_pending_and_is_wiped(hung, terminal, flags):
    pane = terminal(100, 200)
    pane.start(f"{DIGEST} {flags}")
    pane.wait_for("reading endpoints: 0 of 1")
    (hung / "release").touch()
    screen, status = pane.finish()
    assert status == 0 and "NEXT STEP" in screen and "reading endpoints" not in screen


def test_ctrl_c_wipes_the_progress_and_prints_the_banner(hung, terminal):
    pane = terminal(100, 200)
    pane.start(DIGEST)
    pane.wait_for("reading endpoints")
    pane.press("C-c")
    screen, _ = pane.finish()
    assert "DIED UNEXPECTEDLY (exit 130" in screen
    assert "reading endpoints" not in screen and "^C" not in screen


def test_timings_name_stages_companions_and_reads(world, tmux):
    tmux.task("one")
    world.script(world.home / "bin/fm-lock.sh", "exit 1")
    world.script(world.home / "bin/fm-guard.sh", "exit 0")
    done = world.start("--read-only", "--timings").finish()
    names = re.findall(r"(?m)^ *\d+\.\d ms  (.+)$", done.err)
    assert sum(name.startswith("stage ") for name in names) == 9
    assert names[9:] == ["companion fm-guard.sh", "slowest read one", "total"]
    assert " ms  " not in done.out


def test_timings_tell_two_calls_of_one_script_apart():
    timings = [Timing("companion", name, 0.5) for name in ("a.sh", "b.sh", "a.sh")]
    names = [line.partition("companion ")[2] for line in timings_text(timings, 1).splitlines()[:3]]
    assert names == ["a.sh (call 1 of 2)", "b.sh", "a.sh (call 2 of 2)"]


def test_a_files_lines_are_not_coloured_as_ours(world):
    lines = ["endpoint_task_id=a", "--- a/file.py", "fleet of ships"]
    world.write("data/captain.md", "\n".join(lines))
    digest = world.digest("--color")
    assert "\x1b[1mCONTEXT\x1b[0m" in digest.lines
    assert set(lines) <= set(digest.lines)
