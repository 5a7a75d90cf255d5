"""What is in the first request of the real Claude Code and Codex."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.clients import home
from tests.support import reading

SUPERVISION = "SUPERVISION OPERATING INSTRUCTIONS"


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


def saved_digest(request):
    text = Path(re.search(r"(?m)^FULL DIGEST: (.+)$", request)[1]).read_text()
    return SimpleNamespace(out=text, lines=text.split("\n"))


def missing(lines, request):
    arrived = set(request.split("\n"))
    return [line for line in lines if line and line not in arrived]


def assert_the_essentials_arrived(client, request, facts):
    assert client.cut_mark not in request
    assert dict(re.findall(r"(?m)^(task-\d\d) (alive|dead|error|unknown)\b", request)) == facts.verdicts
    supervision = reading.part(saved_digest(request), SUPERVISION)
    assert f"{SUPERVISION} - primary harness: {client.name}\n" + "\n".join(supervision) in request
    assert missing([*facts.wakes, *facts.decisions], request) == []
    assert "\nlock acquired: harness pid " in request
    return supervision


def assert_every_fact_arrived(client, request):
    """The compact text has its own layout and contract; every other line of the full text must be there."""
    saved = saved_digest(request)
    assert len(saved.out.encode()) >= 70_000
    titles = {n - 1 for n, line in enumerate(saved.lines) if line in (reading.SECTION, reading.SUBSECTION)}
    layout = {reading.SECTION, reading.SUBSECTION, "(none)", *reading.part(saved, "READ-ONCE CONTRACT")}
    facts = [
        line
        for n, line in enumerate(saved.lines)
        if not (n in titles or line in layout or re.fullmatch(r"[a-z ]+ \(\d+\):|●[━ ]*", line))
    ]
    assert missing(facts, request) == []
    total = int(re.search(r"(?m)^PAGE 1 of (\d+)\. .* you need not read the file", request)[1])
    assert sorted(map(int, re.findall(r"\(end of page (\d+)\)", request))) == list(range(2, total + 1))
    assert client.cut_mark not in request


def test_one_hook_brings_every_verdict_the_wakes_the_decisions_and_supervision(client):
    facts = home.build(client.sandbox, context=40_000)
    install_one_capped_hook(client)
    assert assert_the_essentials_arrived(client, client.first_request(), facts)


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
    assert_the_essentials_arrived(claude, request, facts)
    assert_every_fact_arrived(claude, request)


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


def test_one_hook_in_a_real_checkout(peer, client):
    facts = home.build(client.sandbox, context=40_000)
    install_one_capped_hook(client)
    request = client.first_request()
    supervision = assert_the_essentials_arrived(client, request, facts)
    assert len("\n".join(supervision)) > 1_000
    assert re.search(r"(?m)^WAKE_ACK_REQUIRED: .* --ack-through 3 --recovery-generation \S+$", request)


def test_pages_in_a_real_checkout(peer, claude):
    facts = home.build(claude.sandbox, context=50_000)
    install(claude)
    assert claude.world.call("git", "status", "--porcelain") == ""
    request = claude.first_request()
    assert_the_essentials_arrived(claude, request, facts)
    assert_every_fact_arrived(claude, request)


def test_the_documented_edit_lifts_codexs_cap_in_a_real_checkout(peer, codex):
    facts = home.build(codex.sandbox, context=50_000)
    install(codex)
    hooks = json.loads((path := peer / ".codex/hooks.json").read_text())
    handler = hooks["hooks"]["SessionStart"][0]["hooks"][0]
    handler["additionalContextLimit"] = 128_000
    handler["command"] = "FM_SESSION_START_MAX_BYTES=512000 " + handler["command"]
    path.write_text(json.dumps(hooks))
    assert_the_full_text_arrived(codex, codex.first_request(), facts)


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
    assert_every_fact_arrived(claude, request)
