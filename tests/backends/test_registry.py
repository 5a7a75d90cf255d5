import subprocess
import sys

import pytest

from fmstart_backends import registry


def test_names_ignore_case():
    assert registry.built_in("TMUX").__name__ == "fmstart_backends.tmux"


@pytest.mark.parametrize("name", ["", "screen", "protocol", "..os"])
def test_other_names_are_not_backends(name):
    assert registry.built_in(name) is None
    assert registry.plugin(name) is None


def imported_by(code):
    program = f"import sys; before = set(sys.modules); {code}; print(*set(sys.modules) - before)"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


def test_tmux_imports_nothing_costly():
    modules = imported_by("from fmstart_backends import reading, registry; registry.built_in('tmux')")
    costly = {"json", "hashlib", "dataclasses", "pathlib", "subprocess", "shutil", "importlib.metadata"}
    assert not modules & costly
    assert [name for name in registry.NAMES if f"fmstart_backends.{name}" in modules] == ["tmux"]


def test_no_backend_imports_fmstart():
    modules = imported_by("from fmstart_backends import registry as r; list(map(r.built_in, r.NAMES))")
    assert "fmstart_backends.orca" in modules
    assert "fmstart" not in modules
