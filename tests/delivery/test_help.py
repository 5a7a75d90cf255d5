"""`--help`, of every command that is installed."""

import re

import pytest

HOOKS = ["fm-session-start", *(f"fm-sessionstart-{name}" for name in ("run", "nudge", "cursor", "page"))]


@pytest.mark.parametrize("command", HOOKS)
def test_help_starts_no_session(world, command):
    done = world.agent.run(command, "--help", stdin='{"source": "startup"}')
    assert done.status == 0 and done.out.startswith("usage: ") and command in done.out
    assert list(world.state.iterdir()) == []


def test_no_description_is_cut(world):
    commands = world.agent.run("fmstart", "--help", env={"COLUMNS": 60}).out.partition("Commands:")[2]
    assert "doctor" in commands and not re.search(r"(?m)\.\.\.$", commands)
