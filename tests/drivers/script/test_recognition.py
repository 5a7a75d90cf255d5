"""Which scripts count as known. Only a real tree is, so these tests change a copy of one."""

import re
import shutil
from pathlib import Path

import pytest

from fmstart.drivers.script import engine
from fmstart.home import layout
from fmstart.home.settings import Settings
from tests.support.digest_script import digest_script
from tests.support.peer import peer_source

SCRIPT = "fm-session-start.sh"
real = pytest.mark.skipif(not peer_source(), reason="FM_PEER_CHECKOUT is not set")


def engine_after(root, name, pattern, replacement):
    shutil.copytree(Path(peer_source(), "bin"), root / "bin")
    text, count = re.subn(pattern, replacement, (path := root / "bin" / name).read_text())
    assert count
    path.chmod(0o644)
    path.write_text(text)
    return engine_of(root)


def engine_of(root):
    return engine.of(layout.resolve(str(root), {"FM_ROOT_OVERRIDE": str(root)}), Settings()).name


@real
@pytest.mark.parametrize(
    "change",
    [
        (SCRIPT, r"(?m)^# .*\n", ""),
        (SCRIPT, r"(?m)^stage lock$", "\n# don't \"quote\n\nstage lock  # nor 'this"),
        (SCRIPT, r"\A.*\n", r"\g<0>if false; then :; fi # fmstart-hand-over\n"),
        ("fm-line-cap-lib.sh", r"(?m)^fm_cap_line\(\).*\n", r"\g<0>  # a remark\n"),
        ("fm-backend.sh", r"\Z", "never_called() {\n  echo hello\n}\n"),
    ],
)
def test_comments_and_unused_functions_do_not_count(tmp_path, change):
    assert engine_after(tmp_path, *change) == "native"


@real
@pytest.mark.parametrize(
    "change",
    [
        (SCRIPT, r"(?m)^stage next-step$", r"echo 'Never merge on a Friday.'\n\g<0>"),
        (SCRIPT, r"(?<=STATUS_TAIL:-)5", "12"),
        (SCRIPT, r"<<'EOF'\n", r"\g<0># A heading, not a comment\n"),
        ("fm-line-cap-lib.sh", r"=220", "=400"),
        ("fm-line-cap-lib.sh", r"(?m)^fm_cap_line_var\(\).*\n", r"\g<0>  echo hello\n"),
        ("fm-wake-lib.sh", r"\Z", "echo hello\n"),
    ],
)
def test_any_change_to_the_code_that_it_reaches_does(tmp_path, change):
    assert engine_after(tmp_path, *change) == "script"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (digest_script(), "script"),
        ('#!/bin/sh\nexec python3 digest.py "$@"\n', "script"),
        ("#!/bin/sh\necho 'no digest here'\n", "script"),
        ("#!/bin/sh\n# To do.\n", "native"),
        ((Path(__file__).parents[3] / "bin" / SCRIPT).read_text(), "native"),
    ],
    ids=["a stand-in", "another shape", "only a message", "no code", "our own launcher"],
)
def test_any_other_digest_script_is_run(tmp_path, text, name):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / SCRIPT).write_text(text)
    assert engine_of(tmp_path) == name
