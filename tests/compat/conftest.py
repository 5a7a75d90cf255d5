"""What users of a release rely on. Add to these tests, and never loosen one.

They run the installed commands and import only the public names, so they outlast any change of the internals.
"""

import pytest

from tests.compat.stored import RELEASES
from tests.support.stand_ins import AUGUST, Checkout


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def checkout(world):
    return Checkout(world, AUGUST)


@pytest.fixture
def fmstart(world):
    """Runs `fmstart` as a person would, and checks its exit status."""
    shell = world.shell()

    def run(*args, status=0, **options):
        done = shell.run("fmstart", *args, **options)
        assert done.status == status, done.out + done.err
        return done

    return run


@pytest.fixture
def fleet(world, tmux):
    """A home that fills every list of the digest."""
    tmux.task("live", "working: one", "needs-decision [key=k]: which?", "note: unread", pr="none")
    world.task("lost", "blocked: no card")
    world.task("mute", window=None)
    world.task("odd", backend="herdr", window="s:w1:p1")
    world.write("state/orphan.status", "done: merged\n")
    world.write("state/.wake-queue", "1787000000\t1\tsignal\tlive.status\tsignal: live.status\n")
    world.write("state/.afk", "1787000000\n")
    world.write(
        "data/backlog.md",
        "## In flight\n- [ ] live - Live (repo: shop)\n- [ ] nobody - Unstaffed\n"
        "## Queued\n- [ ] held - Held (hold: why) (hold-kind: captain)\n- [ ] late - Late blocked-by: live\n"
        "- [ ] first - First\n- [ ] second - Second\n## Done\n- [x] old - Old (done 2026-01-02)\n",
    )
    world.write("data/projects.md", "- shop\n")
    world.write("data/captain.md", "")
    (world.home / "data/learnings.md").mkdir()
