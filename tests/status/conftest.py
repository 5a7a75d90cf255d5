import json
import os
import shutil
import time

import pytest

from tests.status.pane import Pane
from tests.support.schema import validate
from tests.support.world import age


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
    for hours, task in enumerate(["api", "long", "db", "docs", "far", "index", "tax"], 1):
        age(world.state / f"{task}.status", hours)
    world.env["FM_SESSION_START_ENDPOINT_TIMEOUT"] = "60"
    return world


BACKLOG = """\
## In flight
- [ ] tax - Fix the rounding of tax at checkout (repo: shop)
- [ ] docs - Describe the new API (repo: site)
- [ ] wedged - Lint the schema (repo: shop)

## Queued
- [ ] nat - Buy a gateway (repo: infra) (hold: approve 400 USD a month) (hold-kind: captain)
- [ ] later - Sell gift cards (repo: shop) (hold: after the launch) (hold-kind: parked)
"""


@pytest.fixture
def busy_fleet(fleet, tmux):
    """`fleet`, with a backlog, a stuck task, an orphan log and a secondmate whose crew is in trouble."""
    fleet.write("data/backlog.md", BACKLOG)
    tmux.task("wedged", "working: reading logs")
    tmux.task("audit", "done: report at data/audit/report.md", kind="scout")
    fleet.task("export", "done: PR https://example.com/acme/shop/pull/3 checks green", project="/p/shop")
    fleet.write("state/old.status", "needs-decision [key=drop]: drop the jobs table?\n")
    tmux.task("mate", "working: refunds", kind="secondmate", home=fleet.dir / "mate", projects="billing")
    tmux.window("fm-refund-api")
    for task, line in {"refund-api": "blocked: no sandbox account", "refund-ui": "working: the form"}.items():
        fleet.write(fleet.dir / f"mate/state/{task}.meta", f"window=firstmate:fm-{task}\nproject=billing\n")
        age(fleet.write(fleet.dir / f"mate/state/{task}.status", f"{line}\n"), hours=1)
    for task, hours in {"wedged": 49, "audit": 9, "export": 10, "old": 11, "mate": 12}.items():
        age(fleet.state / f"{task}.status", hours)
    wake = "stale\tfirstmate:fm-wedged\tstale: firstmate:fm-wedged (idle 9000s, possible wedge)"
    fleet.write("state/.wake-queue", f"{int(time.time()) - 3600}\t1\t{wake}\n")
    return fleet


@pytest.fixture
def status(fmstart):
    """The object that `fmstart status --json` prints, checked against the schema."""
    return lambda *args, **options: validate(json.loads(fmstart("status", "--json", *args, **options).out))


@pytest.fixture
def hung(world):
    """A task whose backend answers only once `release` exists. `asked` says that a read has begun."""
    world.script(
        "herdr", f"touch {world.dir}/asked; until [ -e {world.dir}/release ]; do sleep 0.05; done; exit 4"
    )
    world.task("stuck", "working: on", backend="herdr", window="fleet:w1:p1")
    world.env["FM_SESSION_START_ENDPOINT_TIMEOUT"] = "100"
    return world.dir
