import os
import shutil
import time

import pytest

from tests.operator.pane import Pane


@pytest.fixture
def person(world):
    """A shell with no harness above it."""
    return world.shell()


@pytest.fixture
def fmstart(person):
    def run(*args, **options):
        done = person.run("fmstart", *args, **options)
        assert "Traceback" not in done.err
        return done

    return run


@pytest.fixture
def terminal(world):
    if not shutil.which("tmux"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("tmux is not installed")
    return lambda columns=100, rows=50: Pane(world, columns, rows)


@pytest.fixture
def fleet(world, tmux):
    """One task for each thing that the views show. Ages are in hours, so a slow run reads the same."""
    tmux.task("docs", "done: see https://example.com/acme/shop/pull/7")
    tmux.task("long", "working: " + "a healthy task with much to say, " * 5)
    tmux.task(
        "api",
        "needs-decision [key=scope]: for each user?",
        "working: on",
        pr="https://example.com/a/b/pull/9",
    )
    tmux.task("db", "blocked: needs a login")
    tmux.task("quiet")
    world.task("tax", "working: reproduced it", "working: running the tests")
    world.task("index", "working: 40% done", backend="zellij", window="fleet:3")
    world.task("far", "working: elsewhere", remote_host="box")
    for hours, log in enumerate(sorted(world.state.glob("*.status")), 1):
        os.utime(log, (time.time() - 3600 * hours,) * 2)
    world.env["FM_SESSION_START_ENDPOINT_TIMEOUT"] = "60"
    return world


@pytest.fixture
def hung(world):
    """A task whose backend answers only once `release` exists. `asked` says that a read has begun."""
    world.script(
        "herdr", f"touch {world.dir}/asked; until [ -e {world.dir}/release ]; do sleep 0.05; done; exit 4"
    )
    world.task("stuck", "working: on", backend="herdr", window="fleet:w1:p1")
    world.env["FM_SESSION_START_ENDPOINT_TIMEOUT"] = "100"
    return world.dir
