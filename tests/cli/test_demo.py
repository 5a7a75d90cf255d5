import re
import sys
from pathlib import Path

import pytest

from tests.support.reading import is_whole, verdicts
from tests.support.world import having, wait_for

DOCS = Path(__file__).parents[2] / "docs"
# Longer than the demo's own, so that on a busy machine only the hung task hits it.
BOUND = {"FM_SESSION_START_ENDPOINT_TIMEOUT": "5"}


def leftovers(world):
    return [*world.tmp.glob("fmstart-demo-*"), *world.processes()]


def test_the_demo_prints_a_real_digest_and_leaves_the_users_server_alone(world, tmux, fmstart):
    tmux.window("mine")
    server = tmux("display-message", "-p", "#{socket_path},#{pid},0").strip()
    own = {process.pid for process in world.processes()}
    done = fmstart("demo", env={**BOUND, "TMUX": server, "FM_STATE_OVERRIDE": world.state})
    assert done.status == 0 and is_whole(done) and "\x1b" not in done.out
    assert sorted(verdicts(done).values()) == ["alive"] * 4 + ["dead", "error"]
    assert "lock acquired" in done.out and "OPEN DECISIONS" in done.out
    assert tmux("list-windows", "-a", "-F", "#{window_name}") == "mine\n"
    assert not list(world.state.iterdir()) and not list(world.tmp.glob("fmstart-demo-*"))
    wait_for(lambda: {process.pid for process in world.processes()} == own, "the demo's processes to end")


def test_without_tmux_it_says_what_to_install(world, fmstart):
    done = fmstart("demo", env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "1"}, cwd="/")
    assert done.status == 0 and is_whole(done)
    assert "MISSING: tmux" in done.out and "apt install tmux" in done.err


def test_a_tmux_that_cannot_start(world, fmstart):
    world.script("tmux", "echo 'no ptys' >&2; exit 1")
    done = fmstart("demo")
    assert done.status == 1 and "tmux did not start: no ptys" in done.err
    wait_for(lambda: not leftovers(world))


@pytest.mark.parametrize("flag", ["", "--status"])
def test_ctrl_c_cleans_up(world, real, terminal, flag):
    real("tmux")
    pane = terminal()
    before = set(world.processes())

    def read_hangs():
        return having(world.processes(), lambda process: process.cmdline() == ["sleep", "150"])

    pane.start(f"FM_SESSION_START_ENDPOINT_TIMEOUT=100 fmstart demo {flag}")
    wait_for(read_hangs)
    pane.press("C-c")
    screen, status = pane.finish()
    assert status == 130 and "Traceback" not in screen
    wait_for(lambda: set(leftovers(world)) <= before, "the demo's processes to end")


def test_the_picture_is_current(world, real, person):
    real("tmux")
    assert person.run(sys.executable, DOCS / "make_picture.py", world.dir / "new.svg", env=BOUND).status == 0

    def words(picture):
        shown = " ".join(re.findall(r"<text[^>]*>([^<]*)", picture)).replace("&#160;", " ")
        return re.sub(r"\b\d+[sm]\b", "<time>", shown).split()

    picture = (DOCS / "status.svg").read_text()
    assert words((world.dir / "new.svg").read_text()) == words(picture), "run docs/make_picture.py"
    assert re.findall(r"https?://[\w.]+", picture) == ["http://www.w3.org", "https://example.com"]
    assert "fmstart-demo" not in picture
