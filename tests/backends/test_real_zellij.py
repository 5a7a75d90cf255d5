"""The installed command against real zellij, as far as a version without `list-panes` can show."""

import shlex

import pytest

from tests.backends.driver import endpoints, expected
from tests.support.world import wait_for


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


def start_session(world, name):
    world.call("zellij", "attach", "--create-background", name)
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
