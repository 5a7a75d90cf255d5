"""Plain `codex` sessions, with their interface, under a daemon that was already running."""

import json

import pytest

from tests.lock.kit import BANNER

HELD = "lock acquired: harness pid"


@pytest.mark.parametrize("home", ["standalone", "peer"])
def test_the_lock_belongs_to_one_session_and_ends_with_it(codex, home, request):
    world = codex.world
    if home == "peer":
        # Its other hooks would have to be trusted, and would keep the mock's turn from ending.
        path = request.getfixturevalue("peer") / ".codex/hooks.json"
        start_hooks = json.loads(path.read_text())["hooks"]["SessionStart"]
        path.write_text(json.dumps({"hooks": {"SessionStart": start_hooks}}))
    else:
        world.write("data/backlog.md", "")
    fmstart = world.commands / "fmstart"
    world.call(fmstart, "install", "--harness", "codex")
    codex.trust_only(".codex/hooks.json", *[".codex/config.toml"] * (home == "peer"))
    # Where no project's settings forbid it, as a session in another project would have.
    codex.sandbox.run("env", "-C", world.env["HOME"], "codex", "app-server", "daemon", "start", env=codex.env)

    def lock():
        codex.sandbox.run(fmstart, "lock", "--json", stdout=world.dir / "lock.json")
        return json.loads((world.dir / "lock.json").read_text())

    first = codex.open()
    assert HELD in first.ask("first-prompt")
    assert json.loads((world.state / ".fmstart/holder.json").read_text())["agents"], "no daemon ran the hook"
    second = codex.open()
    assert BANNER in second.ask("second-prompt")
    first.enter("/clear")
    assert HELD in first.ask("third-prompt")

    first.quit()
    assert lock()["state"] == "stale"
    second.quit()
    request_text = codex.open("resume", "--last").ask("fourth-prompt")
    assert request_text.count(HELD) == 2 and BANNER not in request_text
    assert lock()["state"] == "held"
