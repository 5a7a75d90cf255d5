"""The digest says so when the lock names something other than the session, or a script misses the agent."""

import sys

import pytest

from tests.lock.kit import BANNER, WHOLE, harness_of, holder, lock_text, program, said, session
from tests.support.stand_ins import BOOTSTRAP, HARNESS, LOCK

RELAY = "import subprocess, sys; subprocess.run(sys.argv[-1:])"


def through_python(world, agent, script=".codex/hooks/start.py"):
    hook = world.write(script, RELAY)
    return agent.run(sys.executable, hook, world.commands / "fm-session-start", env=WHOLE)


def test_a_hook_that_runs_through_python_lets_no_second_session_in(world, any_home):
    first = world.shell("codex")
    text = lock_text(through_python(world, first))
    assert BANNER not in text
    if any_home == "standalone":
        assert holder(world) == first.pid
    else:
        assert f"{LOCK} wrote pid {holder(world)}" in text
        assert ".codex/hooks/start.py" in text and f"codex, pid {first.pid}" in text
    assert f"Holder: pid {first.pid}" in lock_text(world.digest())
    assert BANNER not in through_python(world, first).lines
    first.close()
    assert BANNER not in world.digest().lines


def test_nor_does_one_that_is_named_after_the_agent(world):
    hook = world.write(".codex/hooks/codex", f"#!{sys.executable}\n{RELAY}")
    hook.chmod(0o755)
    first = world.shell("codex")
    first.run(hook, world.commands / "fm-session-start")
    assert holder(world) == first.pid


@pytest.mark.parametrize("kind", ["codex", "kimi"])
def test_the_nearest_agent_decides_in_a_checkout_and_for_its_scripts(world, peer, kind):
    guard = peer / "bin/fm-guard.sh"
    world.script(guard, f'"${{0%/*}}/{HARNESS}" >{world.dir}/seen')
    inherited = {"CLAUDECODE": "1", "CURSOR_AGENT": "1", "PI_CODING_AGENT": "true"}
    digest = world.shell(kind).run("fm-session-start", "--read-only", env=WHOLE | inherited)
    assert harness_of(digest) == kind
    assert (world.dir / "seen").read_text() == f"{kind}\n"


def test_the_checkout_is_not_asked_what_we_know_and_keeps_the_agents_own_marker(world, checkout):
    checkout.script(BOOTSTRAP, 'echo "markers: ${CLAUDECODE:-none} ${GROK_AGENT:-none}"')
    assert "markers: 1 none" in world.digest(env={"CLAUDECODE": "1", "GROK_AGENT": "1"}).lines
    assert not checkout.calls(HARNESS)


@pytest.fixture
def newcomer(world, checkout):
    """A harness that the checkout knows and we do not."""
    lock = world.home / "bin" / LOCK
    lock.write_text(lock.read_text().replace("for kind in claude", "for kind in newcomer claude"))
    checkout.script(HARNESS, "echo newcomer")


@pytest.mark.parametrize("nested", [False, True])
def test_a_harness_that_only_the_checkout_knows_is_its_to_name(world, newcomer, nested):
    digest = session(world, "newcomer", "run", under=world.agent if nested else None)
    assert (holder(world), harness_of(digest)) == (digest.pid, "newcomer")
    assert lock_text(digest) == f"lock acquired: harness pid {digest.pid}"


def test_an_agent_that_the_script_passes_over_does_not_share_the_lock_of_the_one_above(world, any_checkout):
    world.digest()
    assert BANNER in session(world, "node", "bin/gemini", under=world.agent).lines


def assert_script_is_blamed(digest, why):
    text = lock_text(digest)
    assert BANNER in text and "o coding agent" not in text
    assert f"{LOCK} failed" in text and why in text


def test_a_script_that_does_not_know_our_agent_is_said_to_have_failed(world, any_checkout):
    assert_script_is_blamed(session(world, "copilot", "run"), "does not recognise")


def test_so_is_one_that_gives_up_before_it_gets_there(world, any_checkout):
    nest = world.script("nest", 'if (($1)); then "$0" $(($1 - 1)) "$2"; else "$2"; fi; exit')
    digest = world.shell("codex").run(nest, "20", world.commands / "fm-session-start", env=WHOLE)
    assert_script_is_blamed(digest, "16")


def test_and_one_whose_ps_does_not_work(world, any_checkout):
    world.script("ps", "echo 'ps: not permitted' >&2; exit 1")
    assert_script_is_blamed(world.digest(), "`ps`")


@pytest.mark.parametrize("argv", ["codex app-server --managed-daemon", "opencode serve"])
def test_a_shared_server_is_called_that(world, fmstart, argv):
    assert "shared server" in lock_text(session(world, *argv.split()))
    for text in (lock_text(world.digest()), said(fmstart("lock"))):
        assert "shared server" in text and "fmstart lock release --force" in text
        assert "Work in that session" not in text


def test_a_prompt_that_names_a_server_is_no_server(world):
    assert "shared server" not in lock_text(session(world, "codex", "exec", "app-server"))


def test_two_sessions_below_one_daemon_give_one_owner_when_each_can_be_told_apart(world, any_home):
    claude, start = program(world, "sessions/claude"), world.commands / "fm-session-start"
    named = "export CLAUDE_PID=$$ CLAUDE_CODE_SESSION_ID=id-$0"
    one = f"{claude} -c '{named}; {start}; touch {world.tmp}/$0; sleep 1000; exit'"
    wait = f"until [ -e {world.tmp}/$n ]; do sleep 0.05; done"
    both = session(world, "claude", "daemon", before=f"for n in 1 2; do {one} $n & {wait}; done")
    first, second = both.out.split("SESSION START - ")[1:3]
    assert BANNER not in first and BANNER in second
    assert ("(claude daemon) into the lock" in first) == (any_home == "peer")


def test_the_session_that_has_the_lock_is_not_told_to_work_in_that_session(world):
    world.digest()
    text = said(world.agent.run("fmstart", "lock"))
    assert "this session" in text and "Work in that session" not in text
