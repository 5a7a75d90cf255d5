"""The second hook that brings the real Codex the rest of a real checkout's digest."""

import pytest

from tests.clients import checks, home

FIRST, SECOND = ".codex/hooks.json", ".codex/config.toml"


@pytest.fixture
def facts(peer, codex, real):
    real("tmux")
    made = home.build(codex.sandbox, context=55_000)
    codex.world.call(codex.world.commands / "fmstart", "install", "--harness", "codex")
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


def test_the_second_hook_alone_brings_nothing(codex, facts):
    codex.trust_only(SECOND)
    request = codex.last_request()
    assert "SESSION START - " not in request and "PAGE 2 of" not in request
