import pytest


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
