"""The installed command against a private, real tmux server."""

import os
import signal

import psutil
import pytest

from tests.backends.driver import IDLE_SHELL, endpoints, expected, pane
from tests.backends.replies import SURFACE, WORKSPACE
from tests.support.world import having, running, wait_for

any_locale = pytest.mark.parametrize("env", [{}, {"LC_ALL": "C", "LANG": None}], ids=["utf-8", "C"])
NOT_A_NAME = "the address is not a tmux <session>:<window name>; correct the meta's window or backend"


def lines(state, window, why=""):
    return expected(state, "tmux", window, why)


@any_locale
def test_alive_and_dead(world, tmux, env):
    for name in ("fm-live", "fm-v1.2", "fm-a-2", "fm-x", "fm-twin", "fm-twin"):
        tmux.window(name)
    tmux("set-option", "-g", "remain-on-exit", "on")
    tmux.window("fm-exited", ("sh", "-c", "exit 0"))
    wait_for(lambda: pane(tmux, "fm-exited", "pane_dead") == "1", "the pane to exit")
    cases = {
        "live": ("alive", "firstmate:fm-live"),
        "v1.2": ("alive", "firstmate:fm-v1.2"),
        "twin": ("alive", "firstmate:fm-twin"),
        "missing": ("dead", "firstmate:fm-missing"),
        "a": ("dead", "firstmate:fm-a"),
        "x.0": ("dead", "firstmate:fm-x.0"),
        "glob": ("unknown", "firstmate:fm-l*e", NOT_A_NAME),
        "remark": ("unknown", "firstmate:fm-live # mine", NOT_A_NAME),
        "prefix": ("dead", "first:fm-live", "session firstmate has such a window; was it renamed?"),
        "exited": ("dead", "firstmate:fm-exited", "the pane has exited"),
    }
    for task, case in cases.items():
        world.task(task, window=case[1])
    assert endpoints(world.digest(env=env)) == {task: lines(*case) for task, case in cases.items()}


@any_locale
def test_odd_names_are_only_names(world, tmux, env):
    names = ["two words", "-a", "a:b", "fm-é", "#(touch ran)", "#{pid}", "$(touch ran)", "a;", ";"]
    for name in names:
        # tmux reads formats and a last semicolon in a new window's name too.
        tmux.window(name.replace("#", "##").replace(";", "\\;"), session="my fleet")
    tmux.window("a")
    tmux.window("-b")
    cases = [("alive", f"my fleet:{name}") for name in names] + [("alive", "firstmate:-b")]
    cases += [("dead", f"firstmate:no{name}") for name in names if name != "a:b"] + [("dead", "-t:none")]
    for number, (_, window) in enumerate(cases):
        world.task(f"t{number}", window=window)
    assert endpoints(world.digest(env=env)) == {f"t{n}": lines(*case) for n, case in enumerate(cases)}
    assert not list(world.dir.rglob("ran"))


@pytest.mark.parametrize("alone", [False, True], ids=["listed", "alone"])
def test_an_address_that_is_not_a_name_is_never_dead(world, tmux, alone):
    for name in ("main", "fm-a", "fm-b", "fm-c", "renamed"):
        tmux.window(name)
    cases = {
        "a": ("alive", "firstmate:fm-a.0", "found by its name, fm-a"),
        "b": ("alive", "firstmate:2", "found by its name, fm-b"),
        "c": ("alive", "=firstmate:=fm-c", "found by its name, fm-c"),
        "herdr": ("unknown", "main:w3:p7", NOT_A_NAME),
        "pane": ("unknown", "firstmate:renamed.0", NOT_A_NAME),
    }
    if not alone:
        others = [
            "firstmate:4",
            "firstmate:4.0",
            "firstmate:@4",
            "firstmate:%4",
            "$0:renamed",
            "firstmate:{end}",
        ]
        others += ["first*:renamed", f"{WORKSPACE}:{SURFACE}"]
        cases |= {f"t{number}": ("unknown", window, NOT_A_NAME) for number, window in enumerate(others)}
        cases["gone"] = ("dead", "firstmate:fm-gone.0")
    for tasks in [[task] for task in cases] if alone else [cases]:
        for meta in world.state.glob("*.meta"):
            meta.unlink()
        for task in tasks:
            world.task(task, window=cases[task][1])
        assert endpoints(world.digest()) == {task: lines(*cases[task]) for task in tasks}


def test_another_backends_address_is_not_dead_for_want_of_a_tmux_server(world, tmux):
    world.task("a", window="main:w3:p7")
    assert endpoints(world.digest())["a"] == lines("unknown", "main:w3:p7", NOT_A_NAME)


def test_a_name_is_not_its_first_line(world, tmux):
    tmux.window("fm-a\nmore")
    tmux.window("fm-b")
    for task in "abc":
        world.task(task)
    states = {task: found[0].split()[1] for task, found in endpoints(world.digest()).items()}
    # A tmux that stores the newline escaped shows plainly another name.
    assert states.pop("a") in ("error", "dead")
    assert states == {"b": "alive", "c": "dead"}


@any_locale
def test_no_server(world, tmux, env):
    socket = world.tmp / f"tmux-{os.getuid()}" / "default"
    world.task("a")
    assert endpoints(world.digest(env=env))["a"] == lines(
        "dead", "firstmate:fm-a", f"no tmux socket at {socket}"
    )

    tmux.window("fm-a")
    server = tmux.pid
    os.kill(server, signal.SIGKILL)
    wait_for(lambda: not running(server), "the server to end")
    why = f"no server running on {socket}"
    assert endpoints(world.digest(env=env))["a"] == lines("dead", "firstmate:fm-a", why)


def test_a_server_with_no_sessions(world, tmux):
    tmux.task("a")
    world.task("v1.2")
    tmux("set-option", "-g", "exit-empty", "off")
    tmux("kill-session", "-t", "=firstmate")
    why = "the tmux server has no sessions"
    assert endpoints(world.digest()) == {
        task: lines("dead", f"firstmate:fm-{task}", why) for task in ("a", "v1.2")
    }


def test_an_unsafe_socket_folder_is_error(world, tmux):
    tmux.task("a")
    folder = world.tmp / f"tmux-{os.getuid()}"
    folder.chmod(0o777)
    why = f"tmux exited 1: directory {folder} has unsafe permissions"
    assert endpoints(world.digest())["a"] == lines("error", "firstmate:fm-a", why)


def test_shell_only(world, tmux):
    script = world.script("start-agent", "sleep 100000\nexit")
    tmux.window("fm-idle", IDLE_SHELL)
    tmux.window("fm-scripted", ("bash", script))
    tmux.window("fm-typed", IDLE_SHELL)
    tmux("send-keys", "-t", "=firstmate:=fm-typed", "start-agent", "Enter")

    def runs_agent(window):
        below = psutil.Process(int(pane(tmux, window, "pane_pid"))).children(recursive=True)
        return having(below, lambda process: process.name() == "sleep")

    wait_for(lambda: runs_agent("fm-scripted") and runs_agent("fm-typed"), "the agents to start")
    wait_for(lambda: pane(tmux, "fm-idle", "pane_current_command") == "bash", "the shell to start")
    assert pane(tmux, "fm-scripted", "pane_current_command") == "bash"
    for task in ("idle", "scripted", "typed"):
        world.task(task)
    assert endpoints(world.digest()) == {
        "idle": lines("alive", "firstmate:fm-idle", "shell only"),
        "scripted": lines("alive", "firstmate:fm-scripted"),
        "typed": lines("alive", "firstmate:fm-typed"),
    }
