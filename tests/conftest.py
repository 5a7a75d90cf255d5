import os
import pwd
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.clients.sandbox import UNSHARE, obstacle
from tests.support.faults import never_fired
from tests.support.installs import copy_install, public_python
from tests.support.needs import need
from tests.support.peer import copy_peer, peer_source
from tests.support.tmux import Tmux
from tests.support.world import World, link_system_programs

STARTING_FIXTURES = {"system_programs", "fm_home"}
"""Every `world` needs the first."""
STARTING_MODULES = {"subprocess", "spawned"}


def pytest_configure(config):
    config.addinivalue_line("markers", 'slow: starts real processes; `-m "not slow"` is the quick suite')


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test is slow if it has the means to start a process: such a fixture, or such an import."""
    for item in items:
        if STARTING_FIXTURES & set(item.fixturenames) or STARTING_MODULES & vars(item.module).keys():
            item.add_marker("slow")


@pytest.fixture(scope="session")
def system_programs():
    with tempfile.TemporaryDirectory(prefix="fmt-bin-", dir="/tmp") as folder:
        yield link_system_programs(Path(folder))


@pytest.fixture
def world(system_programs):
    made = World(system_programs)
    yield made
    unfired = never_fired(made)
    made.close()
    assert not unfired, "a fault was injected and never fired, so the test proves nothing"


@pytest.fixture
def real(world):
    """`real("zellij")` puts the real program on the world's PATH. CI must have it; others skip."""

    def use(name):
        path = need(name)
        (world.bin / name).unlink(missing_ok=True)
        (world.bin / name).symlink_to(path)
        return path

    return use


@pytest.fixture
def tmux(world, real):
    real("tmux")
    return Tmux(world)


@pytest.fixture
def unshare(world, real):
    """The words that run a command in network and PID namespaces of its own."""
    if why := obstacle(world):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no network and PID namespaces: {why}")
    return real("unshare"), *UNSHARE[1:]


@pytest.fixture
def peer(world):
    """The world's home, made a real firstmate checkout."""
    if not peer_source():
        pytest.skip("FM_PEER_CHECKOUT does not name a firstmate checkout")
    return copy_peer(world)


@pytest.fixture(scope="session")
def public_commands():
    if not (python := public_python()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Python 3.11+ that every user can run")
    with tempfile.TemporaryDirectory(prefix="fmt-install-", dir="/tmp") as folder:
        yield copy_install(Path(folder), python)


@pytest.fixture
def unprivileged(world, request):
    """Call it once the home's files exist. It returns a harness that permissions and limits apply to."""

    def harness(name="claude"):
        if os.geteuid():
            return world.shell(name)
        user = pwd.getpwnam("nobody")
        world.commands = request.getfixturevalue("public_commands")
        folders = (world.home, world.tmp, world.env["HOME"])
        subprocess.run(["chown", "-hR", f"{user.pw_uid}:{user.pw_gid}", *folders], check=True)
        return world.shell(name, user)

    return harness
