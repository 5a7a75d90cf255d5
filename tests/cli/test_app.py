"""The habits that every command shares, and install from the command line."""

import re
from pathlib import Path

import pytest
import typer.main

from fmstart import __version__
from fmstart.cli.app import app

MANUAL = Path(__file__).parents[2] / "docs/reference.md"


def commands(command=None, path=()):
    command = command or typer.main.get_command(app)
    yield path, command
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(below, (*path, name))


def test_every_command_has_examples_takes_a_home_and_is_in_the_manual():
    manual = MANUAL.read_text()
    for path, command in commands():
        flags = [flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")]
        assert "Examples:" in command.epilog and ("--home" in flags or path in ((), ("compare",)))
        assert [word for word in (" ".join(["fmstart", *path]), *flags) if word not in manual] == []


def test_help_and_version(fmstart):
    assert fmstart("--version").out == f"fmstart {__version__}\n"
    done = fmstart("status", "--help")
    assert done.status == 0 and re.search(r"(?m)^ +fmstart status --watch$", done.out)


@pytest.mark.parametrize(("words", "offered"), [("sta", "status"), ("status chec", "checkout-tax")])
def test_completion(world, fmstart, words, offered):
    world.task("checkout-tax")
    env = {"_FMSTART_COMPLETE": "complete_bash", "COMP_WORDS": f"fmstart {words}"}
    assert fmstart(env={**env, "COMP_CWORD": len(words.split())}).out.split() == [offered]


@pytest.mark.parametrize(
    ("args", "status", "hint"),
    [
        ("stats", 2, "for help"),
        ("status --home /nonexistent", 2, "is not a directory"),
        ("status --watch", 2, "needs a terminal"),
        ("status --watch --json", 2, "Drop one"),
        ("status --interval nan", 2, "number of seconds"),
        ("install --harness vim", 2, "claude, codex"),
        ("install --pages 99", 2, "Choose from 0 to 31"),
    ],
)
def test_a_mistake_says_what_to_do(fmstart, args, status, hint):
    done = fmstart(*args.split())
    assert (done.status, done.out) == (status, "") and hint in done.err


def test_no_home(fmstart, world):
    done = fmstart("status", cwd=world.tmp)
    assert done.status == 2 and "--home DIR" in done.err and "fmstart demo" in done.err


def test_a_reader_that_leaves_early_is_no_error(world, person):
    for number in range(600):
        world.task(f"task-{number}", window=None)
    script = f"set -o pipefail; {world.commands}/fmstart status --json | head -1"
    done = person.run("/usr/bin/env", "bash", "-c", script)
    assert (done.status, done.out, done.err) == (0, "{\n", "")


def test_install_and_uninstall(world, fmstart):
    before = sorted(world.home.rglob("*"))
    assert "Dry run" in fmstart("install", "--dry-run").out
    assert sorted(world.home.rglob("*")) == before
    done = fmstart("install", "--harness", "claude", "--harness", "codex", "--pages", "2")
    assert "register 2 page(s)" in done.out and "Note: Codex skips the hook" in done.out
    assert fmstart("install").out == "Already installed: nothing to change.\n"
    assert "Dry run" in fmstart("uninstall", "--dry-run").out
    assert fmstart("uninstall").lines[-2] == "Uninstalled."
    assert sorted(world.home.rglob("*")) == before


def test_a_home_that_is_a_checkout_is_its_own_root(world, fmstart):
    other = world.dir / "other"
    for root in (world.home, other):
        for name in ("fm-lock.sh", "fm-session-start.sh"):
            world.script(root / "bin" / name, "exit 0")
    assert fmstart("install", "--home", other, env={"FM_ROOT_OVERRIDE": world.home}).status == 0
    changed = [
        "fmstart-hand-over" in (root / "bin/fm-session-start.sh").read_text() for root in (world.home, other)
    ]
    assert changed == [False, True]


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_naming_another_home_does_not_change_the_checkout_that_one_stands_in(world, fmstart, command):
    world.write("bin/fm-lock.sh", "")
    done = fmstart(command, "--home", str(world.tmp))
    assert done.status == 2 and "FM_ROOT_OVERRIDE" in done.err
