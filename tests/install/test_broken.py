"""Sessions that open while fmstart is broken or switched off."""

import json
import os
import shutil
import signal

import pytest

from fmstart.install import commands
from tests.support.installs import copy_install
from tests.support.world import wait_for

# Like firstmate's, it runs itself again, and its lock looks for the harness among its ancestors.
SCRIPT = """#!/usr/bin/env bash
set -u
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
[ -n "${INNER:-}" ] || { INNER=1 "$here/fm-session-start.sh" "$@"; exit; }
echo "shell $*"
pid=$$
while [ "$pid" -gt 1 ]; do
  [ "$pid" != "$HARNESS" ] || echo "below the harness"
  pid=$(($(ps -o ppid= -p "$pid")))
done
export -p >"$here/../state/variables"
"""
SHELL = ["shell --source startup", "below the harness", ""]
DAMAGE = {
    "lib renamed": "mv lib old",
    "dependency gone": "rm -r lib/*/site-packages/psutil",
    "module damaged": "for f in lib/*/site-packages/fmstart/home/settings.py; do echo '(' >>$f; done",
    "python crashes": "for d in lib/*/site-packages; do echo 'import os; os.abort()' >$d/a.pth; done",
    "python gone": "rm bin/python",
    "python unloadable": r"rm bin/python; printf '\177ELF' >bin/python; chmod +x bin/python",
    "commands empty": "for f in bin/fm-*; do : >$f; done",
}


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    return copy_install(tmp_path_factory.mktemp("intact") / "venv").parent


@pytest.fixture
def venv(site, intact, monkeypatch):
    """A real fmstart, which install is to name and the test is free to break."""
    folder = shutil.copytree(intact, site.world.dir / "venv", symlinks=True)
    for command in folder.glob("bin/fm*"):
        command.write_text(command.read_text().replace(str(intact), str(folder)))
    found = commands.Installation(str(folder / "bin"), str(folder / "bin/python"))
    monkeypatch.setattr(commands, "locate", lambda: found)
    return folder


@pytest.fixture
def session(stand_in):
    stand_in.script.write_text(SCRIPT)
    stand_in.commit_all()

    def start(**env):
        agent = stand_in.world.agent
        done = agent.run(stand_in.script, "--source", "startup", env={"HARNESS": agent.pid, **env})
        assert done.status == 0, done.err
        return done.lines

    return start


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_checkout_falls_back_with_one_line_and_doctor_fails(stand_in, session, venv, damage):
    stand_in.install()
    stand_in.world.call("sh", "-c", DAMAGE[damage], cwd=venv)
    first, *rest = session()
    assert (first.startswith("FMSTART DID NOT RUN - "), rest) == (True, SHELL)
    doctor = stand_in.world.agent.run("fmstart", "doctor")
    assert doctor.status == 1
    assert [line for line in doctor.lines if line.split()[:2] == ["FAIL", "hand-over"]]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_standalone_hook_says_so_in_the_form_that_its_harness_reads(site, venv, damage):
    site.install(harnesses=["claude", "cursor"])
    site.world.call("sh", "-c", DAMAGE[damage], cwd=venv)
    plain, wrapped = (
        site.world.call("sh", "-c", site.handlers(name)[0]["command"])
        for name in (".claude/settings.json", ".cursor/hooks.json")
    )
    assert (plain.startswith("SESSION START DID NOT RUN - "), plain.count("\n")) == (True, 1)
    assert json.loads(wrapped)["additional_context"].strip() == plain.strip()
    assert site.hooks()["claude"].state == "broken"


def test_the_real_script_takes_the_lock_for_the_harness_when_it_falls_back(site, peer, venv):
    site.install()
    (venv / "lib").rename(venv / "old")
    done = site.world.agent.run(site.home / "bin/fm-sessionstart-run.sh", "--source", "startup")
    assert (done.out.count("FMSTART DID NOT RUN"), done.lines.count("NEXT STEP")) == (1, 1)
    assert (site.world.state / ".lock").read_text().split() == [str(site.world.agent.pid)]


def test_the_switch_gives_the_plain_shell_script(stand_in, session):
    stand_in.install()
    assert session(FMSTART_OFF="1") == SHELL
    for on in ("", "0"):
        assert session(FMSTART_OFF=on)[0].startswith("fm-session-start|--source|startup|")
    doctor = stand_in.world.agent.run("fmstart", "doctor", env={"FMSTART_OFF": "1"})
    assert "unset FMSTART_OFF" in doctor.out


def test_a_server_that_a_fallback_started_does_not_keep_fmstart_off(stand_in, session):
    stand_in.install()
    (stand_in.fmstart / "python").chmod(0o644)
    session()
    (stand_in.fmstart / "python").chmod(0o755)
    later = stand_in.world.call("bash", "-c", f". state/variables; {stand_in.script}")
    assert later.startswith("fm-session-start|")


def test_a_healthy_start_runs_fmstart_once_and_keeps_its_status(stand_in, session):
    stand_in.install()
    (stand_in.fmstart / "python").write_text(
        '#!/bin/sh\n[ "$2" != --version ] || exit 0\necho "ran $*"; exit "$STATUS"\n'
    )
    for status in (0, 2):
        done = stand_in.world.agent.run(stand_in.script, env={"STATUS": status})
        assert (done.status, done.out, done.err) == (status, "ran fm-session-start\n", "")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_to_the_script_reaches_fmstart_and_starts_no_shell_code(stand_in, session, number):
    stand_in.use_real_fmstart()
    stand_in.install()
    stand_in.world.script(stand_in.home / "bin/fm-lock.sh", f"touch {stand_in.world.state}/began; sleep 600")
    start = stand_in.world.agent.start(stand_in.script)
    wait_for((stand_in.world.state / "began").exists)
    os.kill(start.pid, number)
    start.finish()
    assert (start.status, "STARTUP TRUNCATED" in start.out, "FMSTART DID" in start.out) == (0, True, False)
    assert not (stand_in.world.state / "variables").exists()
