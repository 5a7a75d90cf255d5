import os
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.support.peer import copy_peer, peer_source
from tests.support.tmux import Tmux
from tests.support.world import World, link_system_programs


@pytest.fixture(scope="session")
def system_programs():
    with tempfile.TemporaryDirectory(prefix="fmt-bin-", dir="/tmp") as folder:
        yield link_system_programs(Path(folder))


@pytest.fixture
def world(system_programs):
    made = World(system_programs)
    yield made
    made.close()


@pytest.fixture
def real(world):
    """`real("zellij")` puts the real program on the world's PATH. CI must have it; others skip."""

    def use(name):
        path = shutil.which(name)
        if not path:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        (world.bin / name).unlink(missing_ok=True)
        (world.bin / name).symlink_to(path)
        return path

    return use


@pytest.fixture
def tmux(world, real):
    real("tmux")
    return Tmux(world)


@pytest.fixture
def peer(world):
    """The world's home, made a real firstmate checkout."""
    if not peer_source():
        pytest.skip("FM_PEER_CHECKOUT does not name a firstmate checkout")
    return copy_peer(world)
