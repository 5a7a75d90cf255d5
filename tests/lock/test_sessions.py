"""The lock belongs to one session: not to the daemon that it shares, and not to its subagents."""

import json
import os
import sys
import time
from pathlib import Path

import pytest

from tests.lock.kit import BANNER, WHOLE, Daemon, lock_text, said


@pytest.fixture(params=["standalone", "peer"])
def hooks(request, world):
    """`hooks(shell, page, **payload)` runs a start's hooks side by side, and returns all that they print."""
    in_checkout = request.param == "peer" and request.getfixturevalue("peer")
    if in_checkout:
        for harness in ("claude", "codex"):
            world.call(world.commands / "fmstart", "install", "--harness", harness)
    else:
        world.write("data/backlog.md", "")
    first = world.home / "bin/fm-sessionstart-run.sh" if in_checkout else "fm-sessionstart-run"

    def run(shell, page, **payload):
        stdin = json.dumps({"cwd": str(world.home), **payload})
        env = {**WHOLE, "FM_SCRIPT_DIR": world.home / "bin"}
        beside = [shell.start("fm-sessionstart-page", page, stdin=stdin, env=env)] if in_checkout else []
        starts = [shell.start(first, stdin=stdin, env=WHOLE), *beside]
        return "".join(start.finish().out for start in starts)

    return run


def owns(text):
    assert "SESSION START" in text
    return BANNER not in text


def test_two_sessions_of_one_daemon_give_one_owner_until_it_ends(world, hooks, fmstart):
    daemon = Daemon(world)

    def start(session, source="startup"):
        return hooks(daemon.shell, "rest", session_id=session, source=source)

    (world.dir / "elsewhere").mkdir()
    daemon.open(world.dir / "elsewhere")
    daemon.open(CODEX_HOME=world.dir / "settings of another daemon")
    first = daemon.open()
    assert owns(start("one")) and owns(start("cleared", "clear"))
    second = daemon.open()
    assert f"Holder: pid {first}" in start("two")
    assert not owns(start("two", "compact")) and not owns(start("two", "resume"))
    assert owns(start("cleared", "compact")) and start("cleared", "resume") == ""
    for conversation, ours in (("cleared", True), ("two", False)):
        tool = daemon.shell.run("fm-session-start", env=WHOLE | {"CODEX_THREAD_ID": conversation})
        assert owns(tool.out) == ours

    daemon.quit(first)
    assert owns(start("two", "resume"))
    daemon.quit(second)
    assert f"stale: pid {second} has exited" in said(fmstart("lock"))
    assert owns(world.digest().out)


@pytest.fixture
def terminal():
    """`terminal(seconds)` is a terminal that was last typed into so long ago."""
    if sys.platform != "linux":
        pytest.skip("only Linux counts what a process writes")
    opened = []

    def make(seconds=0):
        opened.extend(os.openpty())
        os.utime(path := Path(os.ttyname(opened[-1])), (time.time() - seconds,) * 2)
        return path

    yield make
    for descriptor in opened:
        os.close(descriptor)


def prompt(daemon, source="startup", begun=0, conversation=""):
    """Whether a conversation that began so many seconds ago gets the lock at its first prompt."""
    stamp = f"{int((time.time() - begun) * 1000):012x}"
    name = conversation or f"{stamp[:8]}-{stamp[8:]}-7000-8000-000000000000"
    stdin = json.dumps({"source": source, "session_id": name})
    return owns(daemon.shell.run("fm-sessionstart-run", stdin=stdin, env=WHOLE).out)


@pytest.mark.parametrize("rival", ["without animations", "slow to start", "resumed from elsewhere", "unseen"])
def test_a_second_session_is_never_taken_for_the_holders_new_conversation(world, terminal, rival):
    world.write("data/backlog.md", "")
    daemon = Daemon(world)
    daemon.open(terminal=(holders := terminal()), draws_every=0.05)
    assert prompt(daemon)
    match rival:
        case "without animations":
            daemon.open(terminal=terminal(), draws_every=0.9)
        case "slow to start":
            daemon.open(terminal=terminal(45), draws_every=0.05)
        case "resumed from elsewhere":
            daemon.open(world.dir, terminal=terminal(), draws_every=0.05)
        case "unseen":
            os.utime(holders, (time.time() - 600,) * 2)
    assert not prompt(daemon, "resume" if "resumed" in rival else "startup", begun=50)


@pytest.mark.parametrize(("typed", "draws_every"), [(0, 1000), (600, 0.05)])
def test_the_holder_keeps_the_lock_through_a_clear_beside_a_session_that_cannot_have_asked(
    world, terminal, typed, draws_every
):
    world.write("data/backlog.md", "")
    daemon = Daemon(world)
    daemon.open(terminal=terminal(), draws_every=0.05)
    assert prompt(daemon)
    daemon.open(terminal=terminal(typed), draws_every=draws_every)
    assert prompt(daemon, "clear")


def test_a_client_that_may_have_joined_the_holders_conversation_keeps_others_out(world):
    """Codex runs no hook for a client that resumes a conversation which is still open."""
    world.write("data/backlog.md", "")
    daemon = Daemon(world)
    first = daemon.open()
    assert prompt(daemon)
    joined = daemon.open(None, "resume")
    daemon.quit(first)
    text = lock_text(world.digest())
    assert BANNER in text and f"pid {joined}" in text
    assert prompt(daemon, "resume")


def test_a_conversation_that_moves_to_another_client_takes_the_lock_along(world, terminal):
    world.write("data/backlog.md", "")
    daemon = Daemon(world)
    first = daemon.open(terminal=terminal())
    assert prompt(daemon, conversation="one")
    daemon.open(terminal=terminal(), draws_every=0.05)
    assert prompt(daemon, "resume", conversation="one")
    daemon.quit(first)
    assert not owns(world.digest().out)


def test_a_worker_does_not_take_the_lock_through_the_daemon_for_a_session_in_the_home(world):
    (tree := world.dir / "tree").mkdir()
    world.task("fix-login", worktree=tree)
    header = {"type": "session_meta", "payload": {"cwd": str(tree)}}
    transcript = world.write(world.dir / "rollout-worker.jsonl", json.dumps(header) + "\n")
    daemon = Daemon(world, holding=transcript)
    daemon.open(), daemon.open(tree)
    tool = daemon.shell.run("fm-session-start", env=WHOLE | {"CODEX_THREAD_ID": "worker"})
    assert "worktree of task fix-login" in lock_text(tool)


def test_a_server_with_no_clients_keeps_the_lock_for_one_conversation(world):
    server = world.shell("codex", arguments=["app-server"])
    payloads = (json.dumps({"source": "startup", "session_id": name}) for name in ("one", "two", "one"))
    digests = [server.run("fm-sessionstart-run", stdin=payload, env=WHOLE).out for payload in payloads]
    assert list(map(owns, digests)) == [True, False, True]


def test_a_subagent_that_compacts_gets_nothing(world, hooks):
    assert owns(hooks(world.agent, "2", source="startup"))
    assert hooks(world.agent, "2", source="compact", agent_id="a1", agent_type="Explore") == ""
    assert owns(hooks(world.agent, "2", source="compact", agent_type="captain"))
