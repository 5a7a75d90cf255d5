"""The second hook that brings the real Codex the rest of a real checkout's digest."""

import pytest

from tests.clients import checks, home

FIRST, SECOND = ".codex/hooks.json", ".codex/config.toml"


@pytest.fixture
def facts(peer, codex, real):
    real("tmux")
    made = home.build(codex.sandbox, context=55_000)
    codex.world.call(codex.world.commands / "fmstart", "install")
    assert codex.world.call("git", "status", "--porcelain") == ""
    return made


def test_pages_are_claimed_only_once_the_hook_is_trusted(codex, facts):
    codex.trust_only(FIRST)
    before = codex.last_request()
    checks.assert_the_essentials_arrived(before, facts)
    checks.assert_the_acknowledgement_arrived(before)
    assert "\nPAGE " not in before and home.RULE not in before
    assert f"\nThe hook in {SECOND} that carries the rest did not run." in before

    codex.trust_only(FIRST, SECOND)
    after = codex.last_request()
    checks.assert_the_essentials_arrived(after, facts)
    checks.assert_the_acknowledgement_arrived(after)
    checks.assert_the_pages_brought_the_rest(codex, after)
    assert "\nPAGE 1 of 2. " in after and "did not run" not in after
    assert (codex.world.home / "AGENTS.md").read_text().strip()[-200:] in after


def test_the_second_hook_alone_brings_nothing(codex, facts):
    codex.trust_only(SECOND)
    request = codex.last_request()
    assert "SESSION START - " not in request and "PAGE 2 of" not in request


@pytest.mark.parametrize("kind", ["checkout", "standalone"])
def test_a_home_that_is_a_linked_worktree_gets_its_own_digest(request, codex, world, kind):
    main, linked = world.home, world.dir / "linked"
    if kind == "checkout":
        request.getfixturevalue("peer")
    else:
        world.call("sh", "-c", "git init -q && git commit -q --allow-empty -m first")
    world.call("git", "worktree", "add", "-q", "--detach", linked)
    world.write(linked / ".fm-secondmate-home", "mate\n")
    world.write(linked / "data/learnings.md", "".join(f"- lesson {n} of the mate\n" for n in range(900)))
    world.write(linked / "AGENTS.md", "rule\n" * 10_000 + "the last rule\n")
    for top in (main, linked):
        world.call(world.commands / "fmstart", "install", "--harness", "codex", cwd=top)
    codex.argv += ("-C", linked)
    text = codex.last_request()
    assert (
        f"SESSION START - {linked}\n" in text and "lesson 899 of the mate" in text and "the last rule" in text
    )
    assert [(top / "state/.lock").exists() for top in (main, linked)] == [False, True]
