"""A day with each real client's interface: what the model is sent, and what the person sees."""

import re

import pytest

from tests.clients import checks, home

HOLDS, FIRST_PROMPT = "this session holds the fleet", "supervision begins with your first prompt"
NUDGE = "FIRSTMATE_OP: v1 session-start: Run `"


class Day:
    def __init__(self, client):
        self.client, self.world = client, client.world
        self.facts = home.build(client.sandbox, context=30_000)
        self.world.call(self.world.commands / "fmstart", "install", "--harness", client.name)

    def revise(self, word):
        home.write_context(self.world, 30_000, word)

    def assert_whole(self, request, word, read_only=False):
        """The digest is there once, with all of the context files as they are now."""
        assert request.count(f"- {word} 0 of learnings") == 1
        for name in home.CONTEXT_FILES:
            assert (
                checks.missing((self.world.home / f"data/{name}.md").read_text().split("\n"), request) == []
            )
        assert checks.verdicts(request) == self.facts.verdicts
        assert ("READ-ONLY SESSION - " in request) == read_only
        assert FIRST_PROMPT not in request and "More: fmstart status" not in request

    def assert_doctor_has_proof(self):
        said = self.world.call(self.world.commands / "fmstart", "doctor", check=False)
        assert re.search(rf"ok +{self.client.name} +ran at \S+ and delivered all of it", said), said


@pytest.fixture(autouse=True)
def real_tmux(real):
    real("tmux")


@pytest.fixture(params=["standalone", "checkout"])
def either_home(request):
    if request.param == "checkout":
        request.getfixturevalue("peer")
    return request.param


def test_claude(either_home, claude):
    day = Day(claude)
    first = claude.open()
    screen = first.wait_for(FIRST_PROMPT)
    assert HOLDS in screen and "2 waiting on you" in screen and "task-00" not in screen
    day.assert_whole(first.ask("prompt-start"), "note")
    day.assert_doctor_has_proof()

    for command, word in [("/compact", "compacted"), ("/clear", "cleared")]:
        day.revise(word)
        first.enter(command)
        day.assert_whole(first.ask(f"prompt-{word}"), word)

    second = claude.open()
    assert HOLDS not in second.wait_for("READ-ONLY session")
    day.assert_whole(second.ask("prompt-second"), "cleared", read_only=True)
    second.quit()
    first.quit()

    assert NUDGE in claude.open("--continue").ask("prompt-resumed")


def test_codex(either_home, codex):
    """It runs a hook only once a prompt is sent, so it has nothing to show before that."""
    day = Day(codex)
    codex.trust_only(".codex/hooks.json", *[".codex/config.toml"] * (either_home == "checkout"))

    def open_codex(*arguments):
        terminal = codex.open(*arguments)
        if either_home == "checkout":
            # It offers to trust the checkout's other hooks, which would start a watcher.
            terminal.wait_for("› 1. Review hooks")
            # As the dialogue opens, Codex discards input, and exits if that is a lone Escape.
            terminal.wait_until(
                lambda screen: "› 1. " not in screen or terminal.tmux("send-keys", "Down"), "a key to count"
            )
            terminal.tmux("send-keys", "Escape")
            terminal.wait_for("Ask Codex")
        return terminal

    first = open_codex()
    day.assert_whole(first.ask("prompt-start"), "note")
    assert "task-00" not in first.screen
    day.assert_doctor_has_proof()

    day.revise("compacted")
    first.enter("/compact")
    first.wait_for("compacted")
    day.assert_whole(first.ask("prompt-compacted"), "compacted")
    day.revise("cleared")
    first.enter("/clear")
    day.assert_whole(first.ask("prompt-cleared"), "cleared")

    second = open_codex()
    day.assert_whole(second.ask("prompt-second"), "cleared", read_only=True)
    second.quit()
    first.quit()

    assert NUDGE in open_codex("resume", "--last").ask("prompt-resumed")


def test_gemini(client_named):
    gemini = client_named("gemini")
    day = Day(gemini)
    first = gemini.open("-i", "prompt-start")
    day.assert_whole(first.turn("prompt-start"), "note")
    assert re.search(rf"{HOLDS}.* \[fmstart\]", first.screen) and "task-00" not in first.screen
    day.assert_whole(first.ask("prompt-again"), "note")
    day.assert_doctor_has_proof()

    day.revise("compacted")
    first.enter("/compress")
    first.wait_for("history compressed")
    day.assert_whole(first.ask("prompt-compacted"), "compacted")
    day.assert_whole(first.ask("prompt-later"), "compacted")
    day.revise("cleared")
    first.enter("/clear")
    first.wait_until(lambda screen: "prompt-later" not in screen and HOLDS in screen, "a cleared screen")
    day.assert_whole(first.ask("prompt-cleared"), "cleared")

    second = gemini.open()
    second.wait_for("READ-ONLY session")
    day.assert_whole(second.ask("prompt-second"), "cleared", read_only=True)
    second.quit()
    first.quit()

    assert NUDGE in gemini.open("--resume").ask("prompt-resumed")
