import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from fmstart.process import spawned
from tests.support.world import wait_for

COLLECT = "from fmstart import api; api.collect('.')"


def test_threads_each_get_their_own_value_and_environment():
    def call(word):
        return spawned.call(os.getenv, ("WORD",), {"WORD": word}, 60)

    with ThreadPoolExecutor() as threads:
        assert list(threads.map(call, "abc")) == ["a", "b", "c"]


def test_an_exception_arrives_as_its_last_line():
    with pytest.raises(spawned.SpawnError, match=r"ValueError: invalid literal"):
        spawned.call(int, ("x",), {}, 60)


def test_a_read_ends_when_its_caller_is_killed(world):
    world.script("herdr", f"touch {world.dir}/asked; sleep 1000")
    world.task("stuck", backend="herdr", window="fleet:w1:p1")
    env = {"FM_SESSION_START_ENDPOINT_TIMEOUT": "100"}
    caller = world.shell().start(sys.executable, "-c", COLLECT, env=env)
    wait_for((world.dir / "asked").exists)
    os.kill(caller.pid, signal.SIGKILL)
    wait_for(lambda: not world.processes(), "the read to end")
