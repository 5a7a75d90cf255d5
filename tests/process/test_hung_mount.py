"""A file of the home's lies on a mount that never answers. The start still ends within its bound.

The mount is imitated: in every process of the start, Python's file calls on that path block.
"""

import pytest

from tests.process.kit import quiet, said
from tests.support.faults import with_fault


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *(("fm-session-start", name) for name in ("AGENTS.md", ".env", "state/.fmstart", ".")),
        *(("fm-sessionstart-run", name) for name in ("AGENTS.md", ".")),
    ],
)
def test_a_mount_that_hangs(world, command, name):
    world.write("AGENTS.md", "rules\n")
    world.write(".env", "A=1\n")
    world.task("t1")
    fault, env = f"hung_mount('{world.home / name}')", {"FM_SESSION_START_TIMEOUT": "4"}
    digest = with_fault(world, fault, "--source", "startup", env=env, command=command).finish()
    assert (digest.status, digest.err) == (0, "")
    assert said(digest, "●  STARTUP TRUNCATED - SESSION START HIT ITS 4s RUNTIME BOUND"), digest.out
    assert quiet(world)
