"""A checkout's scripts change the home while a start runs. The digest shows it as they left it."""

import pytest

from tests.support.reading import endpoint, verdicts
from tests.support.stand_ins import AUGUST, BOOTSTRAP, DRAIN, SEPTEMBER, Checkout, queue_wake

AWAITED = {"FM_SESSION_START_WAKES": "drain"}
"""By default the digest does not wait for what a drain does after its wakes."""


@pytest.fixture(params=[AUGUST, SEPTEMBER])
def checkout(world, request):
    return Checkout(world, request.param)


def test_a_window_that_is_relaunched_during_the_drain_is_alive(world, checkout, tmux):
    tmux.task("steady")
    world.task("relaunched")
    world.task("gone")
    queue_wake(world)
    checkout.extend(
        DRAIN, "sleep 1.5; tmux new-window -d -t firstmate: -n fm-relaunched sleep 1000; sleep 0.5"
    )
    assert verdicts(world.digest(env=AWAITED)) == {"gone": "dead", "relaunched": "alive", "steady": "alive"}


def test_a_window_that_goes_during_a_long_bootstrap_is_dead(world, tmux):
    tmux.task("steady")
    tmux.task("closed")
    Checkout(world, AUGUST).extend(BOOTSTRAP, "sleep 5; tmux kill-window -t firstmate:fm-closed")
    assert verdicts(world.digest()) == {"closed": "dead", "steady": "alive"}


def test_a_wedged_server_is_not_asked_again_after_the_drain(world, checkout):
    world.script("tmux", f"echo asked >>{world.tmp}/asked; exec sleep 1000")
    world.task("t1")
    queue_wake(world)
    checkout.extend(DRAIN, "sleep 2.5")
    assert verdicts(world.digest(env=AWAITED | {"FM_SESSION_START_ENDPOINT_TIMEOUT": "1"})) == {"t1": "error"}
    assert (world.tmp / "asked").read_text() == "asked\n"


@pytest.mark.parametrize("script", [BOOTSTRAP, DRAIN])
@pytest.mark.parametrize("pause", [0, 1])
def test_metas_are_shown_as_a_script_left_them(world, checkout, tmux, script, pause):
    tmux.window("fm-moved", session="new")
    tmux.window("fm-added")
    world.task("moved", window="old:fm-moved")
    world.task("removed")
    queue_wake(world)
    checkout.extend(
        script,
        f"""
        sleep {pause}
        echo window=new:fm-moved >"$state/moved.meta"
        echo window=firstmate:fm-added >"$state/added.meta"
        rm "$state/removed.meta"
        """,
    )
    digest = world.digest(env=AWAITED if script == DRAIN else None)
    assert verdicts(digest) == {"added": "alive", "moved": "alive"}
    assert endpoint(digest, "moved") == ["endpoint: alive (backend=tmux window=new:fm-moved)"]
    assert "old:fm-moved" not in digest.out
