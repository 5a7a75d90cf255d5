"""Which sessions hear from the hooks."""

import json
import shutil

import pytest

from tests.support.stand_ins import AUGUST, Checkout

ENTRIES = ("fm-sessionstart-run", "fm-sessionstart-nudge", "fm-sessionstart-cursor")


def eligible(world, **options):
    done = world.agent.run("fm-sessionstart-nudge", **options)
    assert (done.status, done.err) == (0, "")
    return bool(done.out)


def worktree(world, path, of=None):
    world.call("git", "worktree", "add", "-q", "--detach", path, cwd=of)
    return path


@pytest.mark.parametrize("entry", ENTRIES)
def test_a_crew_members_worktree_hears_nothing_and_is_left_alone(world, checkout, entry):
    crew = worktree(world, world.dir / "crew")
    done = world.agent.run(entry, "--source", "startup", cwd=crew)
    assert (done.status, done.out, done.err) == (0, "", "")
    assert not checkout.calls()
    assert not (crew / "state").exists()


@pytest.mark.parametrize(
    ("marker", "valid"),
    [("mate-1\n", True), (" ma te\r\nmore", True), ("mate", False), ("\nmate\n", False), ("a/b\n", False)],
)
def test_a_worktree_with_a_valid_secondmate_marker_is_a_home(world, checkout, marker, valid):
    home = worktree(world, world.dir / "mate")
    world.write(home / ".fm-secondmate-home", marker)
    assert eligible(world, cwd=home) == valid


def test_a_linked_marker_is_not_valid(world, checkout):
    home = worktree(world, world.dir / "mate")
    (home / ".fm-secondmate-home").symlink_to(world.write("marker", "mate\n"))
    assert not eligible(world, cwd=home)


@pytest.mark.parametrize("lacking", [".git", "AGENTS.md"])
def test_a_checkout_needs_git_and_its_instructions(world, checkout, lacking):
    assert eligible(world)
    (world.home / lacking).rename(world.dir / "aside")
    assert not eligible(world)


def test_a_copy_inside_another_repository_is_not_a_checkout_of_its_own(world, checkout):
    assert not eligible(world, cwd=Checkout(world, AUGUST, world.home / "vendor/firstmate").root)


def test_a_checkout_is_found_through_a_link(world, checkout):
    (link := world.dir / "link").symlink_to(world.home)
    assert eligible(world, cwd="/", env={"FM_ROOT_OVERRIDE": link})


def test_a_missing_state_directory_is_created(world, checkout):
    shutil.rmtree(world.state)
    world.agent.run("fm-sessionstart-run", "--source", "startup")
    assert (world.state / ".lock").read_text() == f"{world.agent.pid}\n"


@pytest.mark.parametrize("standalone", [False, True])
def test_a_gate_agent_is_known_by_its_variable_even_when_empty(world, standalone):
    if not standalone:
        Checkout(world, AUGUST).commit()
    assert not eligible(world, env={"NO_MISTAKES_GATE": ""})
    assert eligible(world, env={"NO_MISTAKES_GATE": "1", "FM_GATE_REFUSE_BYPASS": "1"})


def test_a_gate_agent_is_known_by_its_repository(world, checkout):
    bare = world.dir / ".no-mistakes/repos/x.git"
    world.call("git", "clone", "-q", "--bare", world.home, bare)
    gate = worktree(world, world.dir / "gate", of=bare)
    world.write(gate / ".fm-secondmate-home", "mate\n")
    assert not eligible(world, cwd=gate)
    assert eligible(world, cwd=gate, env={"FM_GATE_REFUSE_BYPASS": "1"})


def test_a_folder_that_is_no_home_hears_nothing(world):
    assert not eligible(world, cwd=world.tmp)


def test_a_hook_whose_home_has_moved_says_so(world):
    env = {"FM_HOME": world.dir / "gone"}
    run, nudge, cursor = (world.agent.run(entry, "--source", "startup", env=env) for entry in ENTRIES)
    assert (run.status, nudge.out) == (0, "")
    assert run.out.startswith(f"SESSION START DID NOT RUN - no firstmate home: {world.dir}/gone")
    assert json.loads(cursor.out)["additional_context"].strip() == run.out.strip()
    assert world.agent.run(ENTRIES[0], env={**env, "NO_MISTAKES_GATE": "1"}).out == ""


def test_pi_is_told_to_stand_down_only_when_the_session_is_not_eligible(world, checkout):
    args = ("fm-sessionstart-run", "--source", "startup", "--pi-prerequisite")
    pi = world.shell("pi")
    refused = pi.run(*args, env={"NO_MISTAKES_GATE": "1"})
    assert (refused.status, refused.out) == (3, "")
    served = pi.run(*args)
    assert served.status == 0
    assert f"SESSION START - {world.home}" in served.lines
