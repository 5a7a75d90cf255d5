import pytest

from fmstart.process.teardown import marker_of
from tests.support.world import having, wait_for

PANE = '{"result":{"pane":{"pane_id":"%s","tab_id":"w1:t1"}}}'


@pytest.fixture
def herdr(world):
    """`herdr(body)` fakes the CLI. `$pane` is the pane asked about, and `alive` answers for it."""

    def fake(body):
        prelude = f'[ "$1 $2" = "pane get" ] || exit 9\npane=$3\nalive() {{ printf \'{PANE}\\n\' "$pane"; }}'
        world.script("herdr", f"{prelude}\n{body}")

    return fake


@pytest.fixture
def herdr_task(world):
    def add(task, *status, session="s"):
        world.task(task, *status, backend="herdr", window=f"{session}:w1:{task}")

    return add


@pytest.fixture
def no_strays(world):
    """Call it after a digest. Only the detached network worker may still be there, and it ends by itself."""

    def check():
        assert having(world.processes(), lambda process: marker_of(process.pid)) == []
        wait_for(lambda: not world.processes(), "every process to end")

    return check
