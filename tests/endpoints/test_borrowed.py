"""A backend that only the checkout knows is read through its `fm_backend_target_exists`."""

import json

import pytest

from tests.backends.driver import install_plugin
from tests.support.reading import endpoint, is_whole, verdicts
from tests.support.stand_ins import SEPTEMBER, Checkout

KNOWN = "fm_backend_is_known() { case $1 in tmux | newmux) ;; *) return 1 ;; esac; }\n"
EXISTS = """
echo "a greeting"
fm_backend_target_exists() {
  case $1 in
    newmux)
      case $2 in
        up) echo chatter; [ "$3" = fm-up ] && [ -d "$FM_HOME/state" ] ;;
        hung) sleep 1000 ;;
        killer) kill -KILL $PPID ;;
        late) return 124 ;;
        broken) echo "newmux is not installed" >&2; return 1 ;;
        *) return 1 ;;
      esac ;;
    *) return 1 ;;
  esac
}
"""


@pytest.fixture
def library(world):
    Checkout(world, SEPTEMBER)
    return lambda text: world.write("bin/fm-backend.sh", text)


def tasks(world, *windows):
    for window in windows:
        world.task(window, backend="NewMux", window=window)


@pytest.mark.parametrize(
    "known", [KNOWN, 'FM_BACKEND_KNOWN="tmux newmux"\n', ""], ids=["function", "list", "neither"]
)
def test_its_answers_and_a_name_that_it_does_not_know(world, library, known):
    library(f"set -eu\n{known}{EXISTS}")
    tasks(world, "up", "gone", "late", "broken")
    world.task("typo", backend="newmu", window="up")
    digest = world.digest()
    assert verdicts(digest) == {
        "up": "alive",
        "gone": "dead",
        "late": "error",
        "broken": "error",
        "typo": "error",
    }
    assert "fm_backend_target_exists exited 1: newmux is not installed" in endpoint(digest, "broken")[0]
    assert "nor known to bin/fm-backend.sh" in endpoint(digest, "typo")[0]


def test_each_task_has_its_own_bounded_read(world, library):
    library(KNOWN + EXISTS)
    tasks(world, "hung", "killer", "up")
    digest = world.digest(env={"FM_SESSION_START_ENDPOINT_TIMEOUT": "3"})
    assert verdicts(digest) == {"hung": "error", "killer": "error", "up": "alive"}
    assert digest.out.count("the endpoint read died or hit its 3s bound") == 2
    assert is_whole(digest)


@pytest.mark.parametrize("text", ["exit 1", "return 1", "", "if then", "set -e; false"])
def test_a_library_that_does_not_load_is_error(world, library, text):
    library(text)
    tasks(world, "up")
    assert "bin/fm-backend.sh failed to load" in endpoint(world.digest(), "up")[0]


def test_a_plug_in_comes_first(world, library):
    library(KNOWN + EXISTS)
    install_plugin(
        world, "newmux", "mine", "from fmstart_backends import *\nprobe = lambda *_: Verdict('alive')"
    )
    tasks(world, "gone")
    assert verdicts(world.digest()) == {"gone": "alive"}


def test_status_and_doctor_read_it_too(world, library):
    library(KNOWN + EXISTS)
    tasks(world, "up", "gone")
    world.task("typo", backend="screen")
    found = json.loads(world.agent.run("fmstart", "status", "--json").out)["tasks"]
    assert {task["id"]: task["endpoint"]["state"] for task in found} == {
        "up": "alive",
        "gone": "dead",
        "typo": "error",
    }
    doctor = " ".join(world.agent.run("fmstart", "doctor").out.split())
    assert "ok newmux through bin/fm-backend.sh; reachable: 1 alive, 1 dead" in doctor
    assert "FAIL screen no such backend" in doctor


def test_a_backend_added_to_the_real_checkout(world, peer):
    """It is the checkout's own herdr code under a new name, with the address in a key of its own."""
    with open(peer / "bin/fm-backend.sh", "a") as library:
        library.write("""
FM_BACKEND_KNOWN+=" newmux"
eval "before_$(declare -f fm_backend_target_exists)"
fm_backend_target_exists() { before_fm_backend_target_exists "${1/newmux/herdr}" "${@:2}"; }
fm_backend_target_of_meta() { fm_meta_get "$1" newmux_pane; }
""")
    world.script("herdr", '[ "$3" = w1:p1 ] || { echo "no such pane" >&2; exit 1; }')
    world.task("up", backend="newmux", newmux_pane="s:w1:p1")
    world.task("gone", backend="newmux", newmux_pane="s:w1:p2")
    world.task("typo", backend="screen")
    assert verdicts(world.digest()) == {"up": "alive", "gone": "dead", "typo": "error"}
