import os

import pytest

from tests.clients.clients import CLIENTS
from tests.clients.sandbox import Sandbox, obstacle

pytest.register_assert_rewrite("tests.clients.checks")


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
def client_named(real, sandbox):
    """`client_named("pi")` sets that client up in the sandbox."""

    def set_up(name):
        for program in (name, *CLIENTS[name].runtime):
            real(program)
        return CLIENTS[name](sandbox)

    return set_up


@pytest.fixture
def claude(client_named):
    return client_named("claude")


@pytest.fixture
def codex(client_named):
    return client_named("codex")


@pytest.fixture(params=["claude", "codex"])
def client(request, client_named):
    return client_named(request.param)


@pytest.fixture(params=CLIENTS)
def any_client(request, client_named):
    return client_named(request.param)
