import os

import pytest

from tests.clients.sandbox import obstacle
from tests.support.needs import need


@pytest.fixture
def in_codex_sandbox(world):
    """Runs the digest in the real `codex sandbox`, with no network. With `network` it may use sockets."""
    codex = need("codex")
    if why := obstacle(world):
        pytest.skip(f"no namespaces here: {why}")
    (world.dir / "user/.codex").mkdir()

    def digest(network):
        unshare = [need("unshare"), *(["-r"] if os.geteuid() else []), "-n"]
        settings = [
            "sandbox_mode=workspace-write",
            f"sandbox_workspace_write.network_access={str(network).lower()}",
        ]
        options = [word for setting in settings for word in ("-c", setting)]
        command = [world.commands / "fm-session-start", "--read-only"]
        done = world.shell().run(
            *unshare, codex, "sandbox", *options, "--", *command, env={"FM_SESSION_START_MAX_BYTES": 0}
        )
        assert done.status == 0, done.err
        return done

    return digest


@pytest.fixture
def no_programs(monkeypatch, tmp_path):
    """For tests in this process: nothing that the machine has installed can be found."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("FM_BACKEND_CMUX_BUNDLE_BIN", str(tmp_path / "bundled"))
    monkeypatch.delenv("CMUX_SOCKET_PASSWORD", raising=False)


@pytest.fixture
def install(no_programs, tmp_path):
    """`install("bin/orca")` makes a program there that can be found but is never run."""

    def make(name):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o755)
        return str(path)

    return make
