"""The installed command against real zellij, as far as a version without `list-panes` can show."""

import json
import os
import shlex
import signal
from pathlib import Path

import pytest

from tests.backends.driver import endpoints, expected, facts
from tests.backends.replies import zellij_pane
from tests.support.reading import verdicts
from tests.support.world import age, having, running, wait_for


@pytest.fixture
def zellij(world, real):
    for variable in ("ZELLIJ_SOCKET_DIR", "ZELLIJ_CONFIG_DIR", "XDG_CACHE_HOME", "XDG_DATA_HOME"):
        folder = world.dir / variable.split("_")[1].lower()
        folder.mkdir()
        world.env[variable] = str(folder)
    world.task("a", backend="zellij", window="firstmate:0")
    return real("zellij")


def is_too_old(world):
    version = world.call("zellij", "--version").split()[1]
    return tuple(map(int, version.split(".")[:2])) < (0, 44)


def start_session(world, name, *options):
    world.call("zellij", "attach", "--create-background", name, *options)
    wait_for(lambda: name in world.call("zellij", "list-sessions", "--short", check=False), "the session")


def test_too_old_is_error_not_dead(world, zellij):
    if not is_too_old(world):
        pytest.skip("this zellij has list-panes")
    start_session(world, "firstmate")
    why = "zellij is too old: 0.44 or later is needed"
    assert endpoints(world.digest())["a"] == expected("error", "zellij", "firstmate:0", why)


@pytest.mark.parametrize("others", [[], ["firstmate-2"], ["firstmate-2", "other"]], ids=len)
def test_a_missing_session_is_dead(world, zellij, others):
    for name in others:
        start_session(world, name)
    if is_too_old(world):
        # Every action finds its session in the same way, so an older one gives the real messages.
        world.script("zellij", f'exec {shlex.quote(zellij)} "$1" "$2" action query-tab-names')
    why = "the zellij session is not running"
    assert endpoints(world.digest())["a"] == expected("dead", "zellij", "firstmate:0", why)


@pytest.fixture
def session(world, zellij):
    """A live session that holds task `a`. An old zellij connects for real, and only its answer is made up."""
    # With no client attached, `rename-tab` now and then does nothing.
    layout = world.write(world.dir / "layout.kdl", 'layout {\n  tab name="fm-a" { pane; }\n}\n')
    start_session(world, "firstmate", "options", "--default-layout", layout)
    names = ("zellij", "--session", "firstmate", "action", "query-tab-names")
    wait_for(lambda: world.call(*names, check=False) == "fm-a\n", "the tab")
    if is_too_old(world):
        panes = shlex.quote(json.dumps([zellij_pane(id=0, tab_name="fm-a")]))
        ask = f'names=$({shlex.quote(zellij)} "$1" "$2" action query-tab-names) || exit'
        world.script("zellij", f'{ask}\n[ -z "$names" ] || echo {panes}')


def test_a_session_that_another_client_types_into_is_alive(world, zellij, session):
    loop = 'while :; do "$0" --session firstmate action write-chars "#"; done'
    world.shell().start("/bin/sh", "-c", loop, zellij)
    assert [verdicts(world.digest())["a"] for _ in range(20)] == ["alive"] * 20


def test_a_killed_server_is_dead_though_it_left_its_socket(world, session):
    (server,) = having(world.processes(), lambda process: "--server" in process.cmdline())
    os.kill(server.pid, signal.SIGKILL)
    wait_for(lambda: not running(server.pid), "the server to end")
    assert verdicts(world.digest()) == {"a": "dead"}


def test_a_session_that_a_sandbox_shuts_out_is_an_error(world, session, in_codex_sandbox):
    world.task("b", backend="zellij", window="firstmate:1")
    world.task("c", backend="zellij", window="ended:0")
    digest = in_codex_sandbox(network=False)
    assert verdicts(digest) == {"a": "error", "b": "error", "c": "dead"}
    assert "/firstmate exists but cannot be reached" in endpoints(digest)["a"][0]


def test_a_prompt_is_read_from_the_pane(world, zellij):
    screen = Path(__file__).parents[1] / "endpoints/screens/claude-prompt.txt"
    pane = f'pane command="sh" {{ args "-c" "cat $0; exec sleep 100000" "{screen}"; }}'
    layout = world.write(world.dir / "layout.kdl", f'layout {{\n  tab name="fm-a" {{ {pane}; }}\n}}\n')
    world.write(world.dir / "config/config.kdl", "show_release_notes false\nshow_startup_tips false\n")
    start_session(world, "firstmate", "options", "--default-layout", layout)
    if is_too_old(world):
        # An old zellij dumps only the focused pane, and only to a file.
        panes, dump = shlex.quote(json.dumps([zellij_pane(id=0, tab_name="fm-a")])), world.tmp / "dump"
        read = f'{shlex.quote(zellij)} "$1" "$2" action "$4" {dump}; cat {dump}'
        world.script("zellij", f'if [ "$4" = list-panes ]; then echo {panes}; else {read}; fi')
    world.task("a", "working: on", backend="zellij", window="firstmate:0", harness="claude")
    age(world.state / "a.status", 1)
    wait_for(lambda: facts(world)["a"].activity.detail == "Do you want to proceed?", "the prompt")
