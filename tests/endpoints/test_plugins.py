"""Plug-ins, found through a dist-info folder and run by the installed command."""

import re
import tomllib
from pathlib import Path

import pytest

from tests.backends.driver import endpoints, expected, install_plugin

MANUAL = Path(__file__).parents[2] / "docs" / "backends.md"


def test_the_manuals_example(world):
    blocks = dict(re.findall(r"```(python|toml)\n(.*?)```", MANUAL.read_text(), re.DOTALL))
    [(name, module)] = tomllib.loads(blocks["toml"])["project"]["entry-points"]["fmstart.backends"].items()
    install_plugin(world, name, module, blocks["python"])
    world.script(
        "mymux", 'case "$2" in up) echo running;; gone) echo missing;; quiet) exit 4;; *) echo eh;; esac'
    )
    for task in ("up", "gone", "quiet", "odd"):
        world.task(task, backend="MyMux", window=task)
    assert endpoints(world.digest()) == {
        "up": expected("alive", "mymux", "up"),
        "gone": expected("dead", "mymux", "gone"),
        "quiet": expected("dead", "mymux", "quiet", "mymux exited 4 and printed nothing"),
        "odd": expected("error", "mymux", "odd", "mymux exited 0 with an unrecognised reply"),
    }


def test_an_object_can_be_a_backend(world):
    source = (
        "from types import SimpleNamespace\n"
        "from fmstart_backends import Verdict\n"
        "backend = SimpleNamespace(probe=lambda target, call: Verdict('alive', target.meta['kind']))\n"
    )
    install_plugin(world, "Thing", "thing:backend", source)
    world.task("a", backend="thing", window="w")
    assert endpoints(world.digest())["a"] == expected("alive", "thing", "w", "ship")


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("import no_such_module", "raised ModuleNotFoundError: No module named 'no_such_module'"),
        ("", "raised AttributeError: module 'broken' has no attribute 'probe'"),
        ("def probe(target, call): return True", "returned bool, not a Verdict"),
    ],
)
def test_a_broken_plugin_is_error(world, source, why):
    install_plugin(world, "broken", "broken", source)
    world.task("a", backend="broken", window="w")
    assert endpoints(world.digest())["a"] == expected("error", "broken", "w", f"the backend {why}")


def test_a_plugin_cannot_replace_a_built_in(world):
    install_plugin(world, "tmux", "usurper", "raise SystemExit")
    world.task("a")
    why = "tmux is not installed or not on PATH"
    assert endpoints(world.digest())["a"] == expected("error", "tmux", "firstmate:fm-a", why)
