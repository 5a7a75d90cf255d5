import os

import pytest

from tests.clients.clients import Claude, Codex
from tests.clients.sandbox import Sandbox, obstacle


@pytest.fixture
def sandbox(world):
    if why := obstacle(world):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no network and PID namespaces: {why}")
    made = Sandbox(world)
    try:
        made.serve()
        yield made
    finally:
        made.close()


@pytest.fixture
def claude(real, sandbox):
    real("claude")
    return Claude(sandbox)


@pytest.fixture
def codex(real, sandbox):
    real("codex")
    return Codex(sandbox)


@pytest.fixture(params=["claude", "codex"])
def client(request):
    return request.getfixturevalue(request.param)
