"""An install or uninstall that is killed."""

import itertools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.world import wait_for

PAGES = ".claude/settings.local.json"
SETTINGS = '{\n\t"model": "é"\n}'


def killed_at(site, step, *args):
    """False when the command has fewer steps than that."""
    argv = [sys.executable, Path(__file__).with_name("killed.py"), str(step), *args]
    done = subprocess.run(argv, env=site.world.env, cwd=site.home, capture_output=True, text=True)
    assert done.returncode in (0, -signal.SIGKILL), done.stderr
    return bool(done.returncode)


def files(site):
    """Without folders, since an empty one is no harm. The record of the settings also lists them."""
    found = {name: kept for name, kept in site.snapshot().items() if kept[1] is not None}
    return {name: name.endswith("install.json") or kept for name, kept in found.items()}


@pytest.fixture(params=["checkout", "standalone"])
def home(request, site):
    if request.param == "checkout":
        request.getfixturevalue("stand_in")
    else:
        os.link(site.world.write(".claude/settings.json", SETTINGS), site.home / "second name")
    site.use_real_fmstart()
    return site


def test_a_kill_at_any_step_leaves_a_clean_tree_and_a_rerun_mends_the_rest(home):
    """Each round kills an install and then an uninstall, one step later than the round before."""
    before = files(home)
    home.install()
    installed = files(home)
    home.uninstall()
    for step in itertools.count(1):
        kills = []
        for act, start, end in ((home.install, before, installed), (home.uninstall, installed, before)):
            kills.append(killed_at(home, step, act.__name__))
            if home.layout().checkout:
                assert home.git("--no-optional-locks", "status", "--porcelain", "-uall") == "", step
            assert files(home) in (start, end) or "install" in home.hooks(), (act.__name__, step)
            act()
            assert files(home) == end, (act.__name__, step)
            assert not list(home.home.rglob(".fmstart-unfinished"))
        if not any(kills):
            break
    assert step > 10


def test_a_renewal_that_is_killed_does_not_lose_the_original_bytes(site):
    path = site.world.write(".claude/settings.json", SETTINGS)
    site.install(pages=0)
    older = path.read_bytes()
    site.place_fmstart("elsewhere")
    site.install()
    # The record is written first.
    path.write_bytes(older)
    site.uninstall()
    assert path.read_text() == SETTINGS


@pytest.mark.parametrize("act", ["install", "uninstall"])
@pytest.mark.parametrize("remnant", ["modified", "temporary"])
def test_what_a_killed_run_left_is_seen_and_mended(stand_in, act, remnant):
    stand_in.install()
    handed_over = stand_in.script.read_bytes()
    if remnant == "temporary":
        stand_in.world.write("bin/.fmstart-new", handed_over)
    else:
        stand_in.script.write_bytes(stand_in.git("show", "HEAD:bin/fm-session-start.sh").encode())
        os.utime(stand_in.script, (1e9, 1e9))
        stand_in.git("add", "bin")
        stand_in.script.write_bytes(handed_over)
    assert stand_in.status()
    assert "interrupted" in stand_in.hooks()["install"].detail
    assert getattr(stand_in, act)().changes
    assert (stand_in.status(), "install" in stand_in.hooks()) == ("", False)


def test_git_finishes_or_cleans_up_when_the_whole_group_is_killed(stand_in):
    """As a terminal or a supervisor does it. A lock that git left would stop every later git command."""
    stand_in.use_real_fmstart()
    pid = stand_in.world.dir / "pid"
    kill = f"[ -e .git/index.lock ] && mv {pid} {pid}.0 && kill -KILL -$(cat {pid}.0) && sleep 600"
    stand_in.world.script("sed", f'{kill}\nPATH=${{PATH#*:}} exec sed "$@"')
    fmstart = stand_in.world.commands / "fmstart"
    argv = ["sh", "-c", f"echo $$ >{pid}; exec {fmstart} install"]
    done = subprocess.run(argv, env=stand_in.world.env, cwd=stand_in.home, start_new_session=True)
    assert done.returncode == -signal.SIGKILL
    wait_for(lambda: not stand_in.world.processes(), "git to end")
    stand_in.install()
    assert (stand_in.status(), len(json.loads((stand_in.home / PAGES).read_text()))) == ("", 1)
