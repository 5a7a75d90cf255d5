import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from tests.support.faults import with_fault
from tests.support.scrub import stable

BACKLOG = """\
# Backlog

## In flight
- [ ] login - SHIP Fix the login loop (repo: shop)
  A body, which is never printed.
- [ ] lost - Nobody is on this

## Queued
- [ ] pricing - Choose a plan (hold: needs a decision) (hold-kind: captain)
- [ ] deploy - Roll out blocked-by: login
- [ ] docs - Write the guide (kind: docs)
- [ ] tidy - Tidy up

## Done
- [x] old - Finished (done 2026-01-02)
"""


class Text(SingleFileSnapshotExtension):
    _write_mode = WriteMode.TEXT
    file_extension = "txt"


@pytest.fixture
def matches(world, snapshot):
    # Checks that never finish keep NETWORK CHECKS the same from run to run.
    world.script("gh", "exec sleep 1000")

    def check(digest):
        assert stable(digest.out, world) == snapshot.use_extension(Text)

    return check


@pytest.fixture
def fleet(world, tmux):
    tmux.task(
        "login", "working: reproducing", "needs-decision [key=cookie]: session or persistent?", pr="none"
    )
    world.task("search", "working: indexing", "blocked: no credentials", "note: " + "long " * 60)
    world.task("far", window="remote:far", remote_host="box")
    world.write("state/gone.status", "done: merged\n")
    world.write("state/.wake-queue", "1787000000\t1\tsignal\tlogin.status\tsignal: login.status\n")
    world.write("state/.afk", "1787000000\n")
    world.write("data/backlog.md", BACKLOG)
    world.write("data/projects.md", "- shop - the storefront\n")
    world.write("data/captain.md", "")
    (world.home / "data/learnings.md").mkdir()


def test_full(world, fleet, matches):
    matches(world.digest(env={"FM_SESSION_START_QUEUED_LIMIT": "1"}))


def test_empty(world, matches):
    matches(world.digest())


def test_read_only(world, fleet, matches):
    world.write("state/.lock", f"{world.shell('codex').pid}\n")
    matches(world.digest())


def test_re_emit(world, fleet, matches):
    matches(world.digest("--reemit"))


def test_truncated_by_the_bound(world, herdr, herdr_task, matches):
    herdr("exec sleep 1000")
    herdr_task("a")
    matches(world.digest(env={"FM_SESSION_START_TIMEOUT": "3"}))


def test_truncated_by_a_death(world, matches):
    matches(with_fault(world, "before_report('wake-queue', die)").finish())
