"""fmstart among firstmate's own scripts. Skipped unless FM_PEER_CHECKOUT names a checkout."""

import json
import os
import re
import signal
import sys

import psutil
import pytest

from fmstart.lock.mutex import Mutex
from tests.support.installs import copy_install
from tests.support.reading import is_whole, part
from tests.support.stand_ins import HANG
from tests.support.world import COMMANDS, running, wait_for

OURS = "fleet: "
"""Starts a line that the shell script does not print."""


@pytest.fixture
def installed(world, peer):
    world.call(COMMANDS / "fmstart", "install")
    return peer


def hook(world, source, **options):
    script = world.home / "bin/fm-sessionstart-run.sh"
    return world.agent.start(script, stdin=json.dumps({"source": source}), **options)


def append_wake(world, kind, key, payload):
    world.call("bash", "-c", '. bin/fm-wake-lib.sh; fm_wake_append "$@"', "bash", kind, key, payload)


def settle(world):
    wait_for(lambda: not world.processes(), "the network worker to end")


def files_of(home):
    """What git keeps for itself, and a digest's records, are left out."""
    paths = [path for path in home.rglob("*") if path.is_file()]
    skipped = re.compile(r"(state|config|\.git/objects)/|\.git/index$")
    return {
        name: (path.read_bytes(), path.stat().st_mode)
        for path in paths
        if not skipped.match(name := str(path.relative_to(home)))
    }


def test_a_session_from_install_to_uninstall(world, peer):
    before = files_of(peer)
    world.call(COMMANDS / "fmstart", "install")
    assert world.call("git", "status", "--porcelain") == ""
    append_wake(world, "check", "first", "check: the first wake")
    world.task("t1", "note: shown once", window=None)

    digest = hook(world, "startup").finish()
    assert (digest.status, digest.err) == (0, "")
    assert f"{OURS}1 task(s)" in digest.out
    assert len(digest.raw) <= 10_000
    assert (world.state / ".lock").read_text() == f"{world.agent.pid}\n"
    assert "\tcheck: the first wake\n" in digest.out
    assert "t1 note: shown once" in digest.lines
    assert "COMPANION_FAILED" not in digest.out

    settle(world)
    (command,) = re.findall(r"(?m)^WAKE_ACK_REQUIRED: .* run (.+)$", digest.out)
    assert world.agent.run("/bin/sh", "-c", command).status == 0
    assert "the first wake" not in (world.state / ".wake-queue").read_text()

    again = hook(world, "compact").finish()
    assert f"SESSION START (CONTEXT RE-EMIT) - {peer}" in again.lines
    assert OURS in again.out
    assert "the first wake" not in again.out
    assert "t1 note: shown once" not in again.lines
    assert hook(world, "resume").finish().out == ""

    settle(world)
    assert world.call("git", "status", "--porcelain") == ""
    world.call(COMMANDS / "fmstart", "uninstall")
    assert files_of(peer) == before


def test_the_checkouts_cursor_hook_and_nudge_agree_with_ours(world, installed):
    nudge = world.agent.run(installed / "bin/fm-sessionstart-nudge.sh").raw
    assert world.agent.run("fm-sessionstart-nudge").raw == nudge != b""
    reply = world.agent.run(installed / "bin/fm-sessionstart-cursor.sh", "--source", "startup")
    assert OURS in json.loads(reply.out)["additional_context"]


def test_a_malformed_payload_gives_a_digest(world, installed):
    assert OURS in world.agent.run(installed / "bin/fm-sessionstart-run.sh", stdin='{"sour').out


def test_the_preview_agrees_with_the_drain(world, peer):
    for row in ("signal a.status one", "heartbeat x two", "check c three", "signal a.status four"):
        append_wake(world, *row.split())
    append_wake(world, "heartbeat", "y", "five")
    logs = {
        "a": ["needs-decision [key=k1]: one?", "blocked: two", "resolved [key=k1]: yes", "done: shipped"],
        "b": ["blocked [key=k1]: old", "needs-decision: [key=k2] late key", "blocked [key=k1]: reopened"],
        "c": ["needs-decision [key=bad key]: void", "blocked [key=pending-reply-1]: reserved", "note: look"],
        "d": ["needs-decision: held?", "captain-held: yes", f"needs-decision [key=long]: {'é' * 300}"],
        "e": ["resolved [key=pending-reply-2]: pending-reply-done: ok", "blocked [corr=0123456789abcdef]: x"],
    }
    for task, lines in logs.items():
        world.task(task, *lines, window=None)
    world.write("state/orphan.status", "needs-decision: whose?\n")

    def shown(lines):
        return [line for line in lines if re.match(r"\d+\t|([a-e]|orphan) ", line)]

    preview = shown(part(world.digest("--read-only"), "WAKE QUEUE"))
    assert preview == shown(world.agent.run(peer / "bin/fm-wake-drain.sh").lines)
    assert len(preview) == 11
    after = part(world.digest("--read-only"), "WAKE QUEUE")
    assert shown(after) == shown(world.agent.run(peer / "bin/fm-wake-drain.sh").lines) != preview


def test_a_note_that_the_drain_consumed_in_a_killed_run_is_printed_by_the_next(world, installed):
    world.script("herdr", f"[ $1 = pane ] && exec {HANG}")
    world.task("t1", "note: shown once", backend="herdr", window="s:p1")
    append_wake(world, "check", "first", "check: so that the drain begins at once")
    patient = {"FM_SESSION_START_ENDPOINT_TIMEOUT": "600"}
    start = world.agent.start(installed / "bin/fm-session-start.sh", "--source", "startup", env=patient)
    wait_for((world.state / ".status-presentation-cursor").exists, "the drain to consume the note")
    (wrapper,) = psutil.Process(start.pid).children()
    for pid in (start.pid, wrapper.pid):
        os.kill(pid, signal.SIGKILL)
    assert start.finish().out == ""
    world.task("t1", window=None)
    assert "t1 note: shown once" in hook(world, "startup").finish().lines


def test_a_digest_that_hits_its_bound_leaves_the_worker_and_its_tmux_server(world, installed, tmux):
    world.script("gh", f"tmux -f /dev/null new-session -d -s crew {HANG}; : >../started; exec {HANG}")
    world.script("herdr", f"[ $1 = pane ] && exec {HANG}")
    world.task("t1", backend="herdr", window="s:p1")
    bounds = {"FM_SESSION_START_TIMEOUT": "20", "FM_SESSION_START_ENDPOINT_TIMEOUT": "600"}
    assert "HIT ITS 20s RUNTIME BOUND" in hook(world, "startup", env=bounds).finish().out
    wait_for((world.dir / "started").exists, "the worker's tmux server")
    status = (world.state / ".startup-network.status").read_text()
    assert running(int(re.findall(r"(?m)^pid=(\d+)", status)[-1]))
    assert tmux("list-sessions", "-F", "#{session_name}") == "crew\n"


@pytest.mark.parametrize("name", [".claude/tools", "my-codex-env", "pi/tools"])
def test_the_lock_names_the_harness_wherever_fmstart_is_installed(world, peer, name):
    world.commands = copy_install(world.dir / name, os.path.realpath(sys.executable))
    grok = world.shell("grok")
    digest = grok.run("fm-session-start", "--max-bytes", "0")
    assert is_whole(digest)
    assert "SUPERVISION OPERATING INSTRUCTIONS - primary harness: grok" in digest.lines
    assert "COMPANION_FAILED" not in digest.out
    assert (world.state / ".lock").read_text() == f"{grok.pid}\n"


def test_the_native_lock_and_the_script_give_one_owner(world, peer):
    # Each side is let go when it is ready to write, or the native one would always be there first.
    gate, ready = world.dir / "gate", world.dir / "ready"
    native = f"""
import os, time
from fmstart.home.layout import resolve
from fmstart.process.deadline import Deadline
from fmstart.lock import harness, ownership
from fmstart.home.store import Store
layout, caller = resolve(), harness.identify_caller(harness.ancestors())
print(file=open("{ready}", "a"), flush=True)
while not os.path.exists("{gate}"):
    time.sleep(0.005)
time.sleep(float(os.environ["DELAY"]))
print("lock acquired: harness pid", ownership.acquire(layout, Store.of(layout.state), caller, Deadline(60)))
"""
    with open(peer / "bin/fm-wake-lib.sh", "a") as library:
        library.write(f"\necho >>{ready}; until [ -e {gate} ]; do sleep 0.005; done\n")
    racer = world.write(world.dir / "racer.py", native)
    sessions = [world.shell("codex") for _ in range(4)]
    for delay in (0, 0.005, 0.01, 0.02, 0.04, 0.08):
        ready.write_text("")
        starts = [shell.start(sys.executable, racer, env={"DELAY": delay}) for shell in sessions[:2]]
        starts += [shell.start(peer / "bin/fm-lock.sh") for shell in sessions[2:]]
        wait_for(lambda: len(ready.read_text()) == len(sessions), "every racer")
        gate.touch()
        said = [start.finish().out + start.err for start in starts]
        owner = (world.state / ".lock").read_text()
        assert [text for text in said if text.startswith("lock acquired")] == [
            f"lock acquired: harness pid {owner}"
        ]
        assert sum("another live firstmate session holds the lock" in text for text in said) == 3
        gate.unlink()
        (world.state / ".lock").unlink()


def test_the_native_mutex_and_the_scripts_exclude_each_other(world, peer):
    mutex = Mutex(str(world.state / ".lock.acquire"))
    take = f". bin/fm-wake-lib.sh; fm_lock_try_acquire {mutex.path} && echo taken"
    assert mutex.try_acquire()
    assert world.call("bash", "-c", take, check=False) == ""
    mutex.release()
    script = world.agent.start("/usr/bin/env", "bash", "-c", f"{take} && exec {HANG}")
    wait_for(lambda: script.out, "the script to take the mutex")
    assert not mutex.try_acquire()
    os.kill(script.pid, signal.SIGKILL)
    script.finish()
    assert mutex.try_acquire()
