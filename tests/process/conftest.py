import sys

import pytest

from tests.support.stand_ins import AUGUST, Checkout, queue_wake


@pytest.fixture
def checkout(world):
    queue_wake(world)
    return Checkout(world, AUGUST)


@pytest.fixture
def cli(world):
    """`cli(body)` gives the home one task, whose backend's CLI is that script, run in the world's tmp.

    `detach <command>` in it runs a command in a session of its own.
    """

    def fake(body, tasks=1):
        setsid = "import os, sys; os.setsid(); os.execvp(sys.argv[1], sys.argv[1:])"
        world.script("detach", f"exec {sys.executable} -S -c '{setsid}' \"$@\"")
        world.script("tmux", f"cd {world.tmp}\n{body}")
        for number in range(tasks):
            world.task(f"t{number}")

    return fake
