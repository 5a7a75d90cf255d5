"""Gemini's two hooks, under a stand-in for it."""

import json

import pytest

from tests.support.world import wait_for


@pytest.fixture
def fire(world):
    world.call(world.commands / "fmstart", "install", "--harness", "gemini")
    hooks = json.loads((world.home / ".gemini/settings.json").read_text())["hooks"]
    client = world.shell("gemini")

    def start(event, **fields):
        payload = json.dumps({"hook_event_name": event, "session_id": "one", **fields})
        return client.start("/bin/sh", "-c", hooks[event][0]["hooks"][0]["command"], stdin=payload)

    return start


def reply(hook):
    return json.loads(hook.finish().out or "{}")


def test_a_prompt_waits_for_the_start_that_is_under_way(world, fire):
    world.task("a")
    world.script(
        "tmux", f"echo >>{world.dir}/reads; until [ -e {world.dir}/go ]; do sleep 0.05; done; exit 1"
    )
    start = fire("SessionStart", source="startup")
    wait_for((world.dir / "reads").exists, "the read")
    prompt = fire("BeforeAgent")
    assert prompt.pid
    (world.dir / "go").touch()
    assert list(reply(start)) == ["systemMessage"] and list(reply(prompt)) == ["hookSpecificOutput"]
    assert "NEXT STEP" in prompt.out and (world.dir / "reads").read_text() == "\n"
    assert reply(fire("BeforeAgent")) == {}


def test_a_start_that_comes_after_the_first_prompt_adds_nothing(fire):
    assert list(reply(fire("BeforeAgent"))) == ["systemMessage", "hookSpecificOutput"]
    assert reply(fire("SessionStart", source="startup")) == reply(fire("BeforeAgent")) == {}
    assert "NEXT STEP" in fire("BeforeAgent", session_id="two").finish().out


def test_the_timeout_is_read_from_settings_with_comments(world, fire):
    settings = world.home / ".gemini/settings.json"
    settings.write_text("// mine\n" + settings.read_text().replace("180000", "2000"))
    world.task("a")
    world.script("tmux", "exec sleep 100000")
    assert "HIT ITS 1s RUNTIME BOUND" in fire("BeforeAgent").finish().out
