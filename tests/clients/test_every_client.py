"""What the model gets from each real client, when the digest is larger than its cap."""

import re
import shutil

import pytest

from tests.clients import checks, home

# A checkout has a hook or an extension that brings these the digest. The others are told to run it.
BROUGHT = ("claude", "codex", "copilot", "pi")
# The August checkout's lock script does not know these, so it keeps them read-only.
LOCKED_OUT = ("copilot", "gemini", "omp")


@pytest.fixture(autouse=True)
def real_tmux(real):
    real("tmux")


def test_an_agent_that_runs_the_digest_itself(any_client):
    world = any_client.world
    facts = home.build(any_client.sandbox, context=55_000)
    request = any_client.last_request(str(world.commands / "fm-session-start"))
    checks.assert_the_essentials_arrived(request, facts)
    checks.assert_the_supervision_arrived(any_client, request)
    assert "\nNEXT STEP\n" in request


def test_a_session_in_a_real_checkout(peer, any_client):
    world = any_client.world
    facts = home.build(any_client.sandbox, context=55_000)
    world.call(world.commands / "fmstart", "install")
    if any_client.name in BROUGHT:
        request = any_client.first_request()
    else:
        request = any_client.last_request("bin/fm-session-start.sh")
    if any_client.name in LOCKED_OUT:
        checks.assert_the_facts_arrived(request, facts)
        assert "READ-ONLY SESSION" in request and "WAKE_ACK_REQUIRED: " not in request
    else:
        checks.assert_the_essentials_arrived(request, facts)
        checks.assert_the_acknowledgement_arrived(request)


def test_the_pages_are_smaller_by_a_fifth_than_what_the_checkouts_script_prints(peer, claude):
    world = claude.world
    home.build(claude.sandbox, context=28_000)
    # The script consumes lines and takes the lock, so it gets a state of its own.
    other = shutil.copytree(world.state, world.dir / "home-state")
    # It takes many seconds even on an idle machine.
    slow = {"FM_STATE_OVERRIDE": other, "FM_SESSION_START_TIMEOUT": "300"}
    theirs = world.agent.start(peer / "bin/fm-session-start.sh", env=slow).finish(300)
    assert "NEXT STEP" in theirs.lines
    world.call(world.commands / "fmstart", "install")
    page = r"(?s)hook success: (PAGE .*?\(end of page \d+\)|SESSION START - .*?\nNEXT STEP\n.*?\n\n)"
    ours = re.findall(page, claude.first_request())
    assert f"\nPAGE 1 of {len(ours)}. " in "".join(ours)
    sizes = len("".join(ours).encode()), len(theirs.raw)
    print("bytes of the pages, and of the checkout's script:", *sizes)
    assert 28_000 < sizes[0] <= 0.8 * sizes[1]
