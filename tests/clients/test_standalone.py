"""What `fmstart install --harness NAME` brings each real client in a standalone home."""

import re

import pytest

from fmstart.harnesses import named
from tests.clients import checks, home
from tests.support.reading import SECTION
from tests.support.world import wait_for

NOTE = "note: the captain typed in my window"


@pytest.fixture(autouse=True)
def real_tmux(real):
    real("tmux")


def install(client, *others):
    options = [f"--harness={name}" for name in (client.name, *others)]
    return client.world.call(client.world.commands / "fmstart", "install", *options)


def test_the_hook_or_the_printed_line_brings_the_digest(any_client):
    facts = home.build(any_client.sandbox, context=55_000)
    # Grok and Copilot load Claude Code's hook too, and must not spend the unread note on it.
    said = install(any_client, "claude")
    with (any_client.world.state / "task-07.status").open("a") as log:
        print(NOTE, file=log)
    if named(any_client.name).hook:
        request = any_client.last_request()
        assert f"\n{home.RULE}\n" in request
    else:
        request = any_client.last_request(re.search(r"(?m)^At the start of .* run `(.+)` once", said)[1])
    checks.assert_the_essentials_arrived(request, facts)
    assert request.count("SESSION START - /") == 1
    assert f"\ntask-07 {NOTE}\n" in request and f"primary harness: {any_client.name}\n" in request


@pytest.mark.parametrize("name", ["copilot", "gemini", "omp", "opencode", "pi"])
def test_a_hooks_output_arrives_whole_just_under_its_cap(client_named, name):
    client = client_named(name)
    home.write_context(client.world, named(name).caps.hook - 5_000)
    install(client)
    request = client.last_request()
    assert f"\n{SECTION}\nNEXT STEP\n" in request
    for file in home.CONTEXT_FILES:
        assert (client.world.home / f"data/{file}.md").read_text() in request


@pytest.mark.parametrize("name", ["omp", "pi"])
@pytest.mark.parametrize("loss", ["compact", "new_session"])
def test_an_extension_brings_a_fresh_digest_when_the_context_is_lost(client_named, name, loss):
    client = client_named(name)
    # Large enough for a compaction to have something to cut.
    home.write_context(client.world, 120_000, "first")
    install(client)
    send, heard = client.sandbox.dialogue(*client.argv[:-1], "--mode", "rpc", env=client.env)

    def do(request, sign):
        def count():
            return sum(sign in (event["type"], event.get("command")) for event in heard())

        before = count()
        send(request)
        wait_for(lambda: count() > before, sign)

    for prompt in ("prompt-one", "prompt-two " * 12_000):
        do({"type": "prompt", "message": prompt}, "agent_end")
    assert client.sandbox.last_request().count("SESSION START") == 1
    home.write_context(client.world, 1_000, "second")
    do({"type": loss}, loss)
    do({"type": "prompt", "message": "prompt-three"}, "agent_end")
    request = client.sandbox.request_with("prompt-three")
    assert request.count("SESSION START (CONTEXT RE-EMIT) - ") == 1 and "\n- second 0 of " in request


@pytest.mark.parametrize(
    ("name", "file", "saved"),
    [
        ("claude", ".claude/settings.json", "{}"),
        ("codex", ".codex/hooks.json", "{}"),
        ("gemini", ".gemini/settings.json", "{\n  // ours\n}\n"),
    ],
)
def test_a_hook_in_a_tracked_file_brings_the_digest(client_named, world, name, file, saved):
    client, path = client_named(name), world.write(file, saved)
    world.call("sh", "-c", f"git init -q && git add {file} && git commit -q -m first")
    world.call(world.commands / "fmstart", "install", "--harness", name)
    assert str(world.home) not in path.read_text()
    assert client.last_request().count(f"SESSION START - {world.home}\n") == 1
