"""Which process above us is the agent."""

import pytest

from tests.lock.kit import BANNER, harness_of, holder, program, session


@pytest.mark.parametrize(
    ("runner", "script"),
    [
        ("python3", ".codex/hooks/start.py"),
        ("python3", ".claude/hooks/claude.py"),
        ("home/pi/venv/bin/python", "start.py"),
        ("node", "claude-work/.pi/extensions/lib/supervisor.mjs"),
        ("node", "tools/opencode-bridge.js"),
        ("home/claude/bin/uv", "start"),
        ("claude-hooks", "start"),
        ("claude-notify", "start"),
    ],
)
def test_a_helper_with_an_agents_name_in_its_command_line_is_passed_over(world, runner, script):
    agent = world.shell("grok")
    digest = session(world, runner, script, under=agent)
    assert (holder(world), harness_of(digest)) == (agent.pid, "grok")


def test_so_is_a_shell_script_with_such_a_name(world):
    hook = world.write(
        world.dir / "codex-start.sh", f"#!/bin/bash\n{world.commands}/fm-session-start\nexit\n"
    )
    hook.chmod(0o755)
    world.agent.run(hook)
    assert holder(world) == world.agent.pid


def test_a_launcher_of_two_sessions_does_not_make_them_one(world):
    claude, start = program(world, "sessions/claude"), world.commands / "fm-session-start"
    one = f"{claude} -c '{start}; touch {world.tmp}/$0; sleep 1000; exit'"
    wait = f"until [ -e {world.tmp}/$n ]; do sleep 0.05; done"
    both = session(world, "python3", "run-claude.py", before=f"for n in 1 2; do {one} $n & {wait}; done")
    assert both.out.count("lock acquired") == 1


@pytest.mark.parametrize(
    ("argv", "kind"),
    [
        ("bun .bun/bin/omp", "omp"),
        ("bun lib/@oh-my-pi/pi-coding-agent/dist/cli.js", "omp"),
        (".claude/remote/ccd-cli/2.1.358 run", "claude"),
        ("bun lib/@anthropic-ai/claude-code/cli.js", "claude"),
        ("node lib/@earendil-works/pi-coding-agent/dist/bundle/cli.js", "pi"),
        ("node bin/gemini", "gemini"),
        ("node lib/@google/gemini-cli/bundle/gemini.js", "gemini"),
        ("copilot run", "copilot"),
        ("node lib/@github/copilot/index.js", "copilot"),
        ("kimi-code run", "kimi"),
        ("claude.exe run", "claude"),
    ],
)
def test_an_agent_is_recognised_however_it_is_run(world, argv, kind):
    digest = session(world, *argv.split(), under=world.shell("codex"), env={"CLAUDECODE": "1"})
    assert (holder(world), harness_of(digest)) == (digest.pid, kind)
    (world.state / ".fmstart/holder.json").unlink()
    assert BANNER in world.digest().lines


def test_claude_under_any_name_is_known_by_the_pid_that_it_sets(world):
    digest = session(world, "app/2.1.358", "run", before="export CLAUDE_PID=$$")
    assert (holder(world), harness_of(digest)) == (digest.pid, "claude")
    assert BANNER in world.digest().lines
