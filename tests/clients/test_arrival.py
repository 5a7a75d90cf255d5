"""What is in the first request of the real Claude Code and Codex."""

import json
import re
from types import SimpleNamespace

import pytest

from tests.clients import home
from tests.clients.checks import (
    assert_the_essentials_arrived,
    assert_the_pages_brought_the_rest,
    assert_the_supervision_arrived,
    missing,
)
from tests.support import reading


@pytest.fixture(autouse=True)
def real_tmux(real):
    real("tmux")


def install(client, *options):
    world = client.world
    world.call("git", "init", "-q")
    world.call(world.commands / "fmstart", "install", "--harness", client.name, *options)


def install_one_capped_hook(client):
    install(client, "--pages", "0")
    path = client.world.home / ".codex/hooks.json"
    if client.name == "codex" and "additionalContextLimit" in path.read_text():
        hooks = json.loads(path.read_text())
        handler = hooks["hooks"]["SessionStart"][0]["hooks"][0]
        del handler["additionalContextLimit"]
        handler["command"] = re.sub(r" FM_SESSION_START_MAX_BYTES=\d+", "", handler["command"])
        path.write_text(json.dumps(hooks))


def test_one_hook_brings_every_verdict_the_wakes_the_decisions_and_supervision(client):
    facts = home.build(client.sandbox, context=40_000)
    install_one_capped_hook(client)
    request = client.first_request()
    assert_the_essentials_arrived(request, facts)
    assert assert_the_supervision_arrived(client, request) and client.cut_mark not in request


def test_the_client_would_cut_the_full_text(client):
    """Without this, the others could pass on a client that has no cap."""
    home.build(client.sandbox, context=40_000)
    install_one_capped_hook(client)
    request = client.first_request(FM_SESSION_START_MAX_BYTES="0")
    assert client.cut_mark in request
    assert len(re.findall(r"(?m)^endpoint: ", request)) < len(home.TASKS)


def test_pages_bring_all_of_a_70_kb_digest(claude):
    facts = home.build(claude.sandbox, context=55_000)
    install(claude)
    request = claude.first_request()
    assert_the_essentials_arrived(request, facts)
    assert_the_pages_brought_the_rest(claude, request)


def assert_the_full_text_arrived(codex, request, facts):
    text = re.search(r"(?s)\nSESSION START - .*\nNEXT STEP\n=+\n[^\n]+", request)[0]
    assert len(text.encode()) >= 70_000
    assert reading.verdicts(SimpleNamespace(out=text)) == facts.verdicts
    assert missing([*facts.wakes, *facts.decisions], text) == []
    for name in home.CONTEXT_FILES:
        assert (codex.world.home / f"data/{name}.md").read_text() in text
    assert codex.cut_mark not in request


def test_the_lifted_cap_brings_all_of_a_70_kb_digest(codex):
    facts = home.build(codex.sandbox, context=55_000)
    install(codex)
    assert_the_full_text_arrived(codex, codex.first_request(), facts)


def test_a_truncation_banner_arrives(client):
    facts = home.build(client.sandbox, context=0)
    client.world.script("tmux", "exec sleep 100000")
    install(client)
    request = client.first_request(FM_SESSION_START_TIMEOUT="5", FM_SESSION_START_ENDPOINT_TIMEOUT="100")
    assert "\n●  STARTUP TRUNCATED - SESSION START HIT ITS 5s RUNTIME BOUND\n" in request
    assert "fleet-state network-checks context next-step\n" in request
    assert missing(facts.wakes, request) == []


def test_pages_in_a_real_checkout(peer, claude):
    facts = home.build(claude.sandbox, context=50_000)
    install(claude)
    assert claude.world.call("git", "status", "--porcelain") == ""
    request = claude.first_request()
    assert_the_essentials_arrived(request, facts)
    assert_the_pages_brought_the_rest(claude, request)


def test_a_resume_gets_the_nudge_and_no_new_page(claude):
    home.build(claude.sandbox, context=55_000)
    install(claude)
    first = claude.session("prompt-one")
    home.write_context(claude.world, 55_000, "revision")
    resumed = claude.session("prompt-two", "--continue")
    assert "FIRSTMATE_OP: v1 session-start: Run `fm-session-start` now" in resumed
    assert resumed.count("(end of page ") == first.count("(end of page ") > 0
    assert "- revision " not in resumed


@pytest.mark.parametrize("command", ["/compact", "/clear"])
@pytest.mark.parametrize("word", ["revision", "note"], ids=["changed", "unchanged"])
def test_a_session_that_lost_its_context_gets_fresh_pages(claude, command, word):
    """Unchanged pages matter too: Claude Code can drop a hook's output that it has seen before."""
    home.build(claude.sandbox, context=55_000)
    install(claude)
    say = claude.converse()
    say("prompt-one")
    home.write_context(claude.world, 55_000, word)
    say(command)
    say("prompt-two")
    request = claude.sandbox.request_with("prompt-two")
    assert "SESSION START (CONTEXT RE-EMIT) - " in request
    assert set(re.findall(r"(?m)^- (\w+) \d+ of ", request)) == {word}
    assert_the_pages_brought_the_rest(claude, request)
