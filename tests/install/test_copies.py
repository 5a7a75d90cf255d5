"""A standalone home's hook, fired in another folder than the one that it was installed for."""

import json
import shutil

import pytest

FILES = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json", "cursor": ".cursor/hooks.json"}


def install(world, home):
    options = [word for name in FILES for word in ("--harness", name)]
    world.call(world.commands / "fmstart", "install", "--home", home, "--pages", "0", *options)


def open_session(world, project, harness="claude", cwd=None):
    hooks = json.loads((project / FILES[harness]).read_text())["hooks"]
    [handler] = hooks.get("sessionStart") or hooks["SessionStart"][0]["hooks"]
    env = {} if harness == "codex" else {"CLAUDE_PROJECT_DIR": project}
    done = world.agent.run(
        "/bin/sh", "-c", handler["command"], env=env, cwd=cwd or project, stdin='{"source": "startup"}'
    )
    assert (done.status, done.err) == (0, "")
    return json.loads(done.out)["additional_context"] if harness == "cursor" else done.out


def locked(*homes):
    return [(home / "state/.lock").exists() for home in homes]


@pytest.fixture
def copy(world):
    install(world, world.home)
    made = shutil.copytree(world.home, world.dir / "it's a cöpy")
    world.task("of-the-original", window=None)
    return made


@pytest.mark.parametrize("harness", FILES)
def test_a_copy_serves_its_own_home(world, copy, harness):
    text = open_session(world, copy, harness)
    assert f"SESSION START - {copy}\n" in text and "of-the-original" not in text
    assert locked(world.home, copy) == [False, True]
    assert (copy / "state/.lock").read_text() == f"{world.agent.pid}\n"


def test_codex_opened_in_a_subfolder_of_the_copy(world, copy):
    assert f"SESSION START - {copy}\n" in open_session(world, copy, "codex", cwd=copy / "data")


def test_an_agent_that_has_changed_to_a_copy_keeps_its_home(world, copy):
    assert "of-the-original" in open_session(world, world.home, cwd=copy)
    assert locked(world.home, copy) == [True, False]


def test_a_home_that_has_moved(world, copy):
    shutil.rmtree(world.home)
    assert f"SESSION START - {copy}\n" in open_session(world, copy)


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_two_homes_that_share_their_settings(world, link):
    other = world.dir / "other"
    for folder in (".claude", "state"):
        (other / folder).mkdir(parents=True)
    getattr(other / FILES["claude"], link)(world.write(FILES["claude"], "{}"))
    for home in (world.home, other):
        install(world, home)
    for home in (world.home, other):
        assert f"SESSION START - {home}\n" in open_session(world, home)
        assert "FAIL" not in world.agent.run("fmstart", "doctor", cwd=home).out


@pytest.mark.parametrize("harness", FILES)
def test_a_folder_that_has_only_the_settings_is_told_why_it_gets_no_digest(world, copy, harness):
    """As a clone of a home has, where git tracks them."""
    for name in ("state", "data"):
        shutil.rmtree(copy / name)
    [line] = open_session(world, copy, harness).splitlines()
    assert line.startswith("SESSION START DID NOT RUN - ") and f"{copy} is not a home" in line
    assert locked(world.home, copy) == [False, False]


def test_a_home_that_the_user_names_is_served_from_anywhere(world, copy):
    (named := world.dir / "named").mkdir()
    done = world.agent.run("fm-sessionstart-run", "--source", "startup", env={"FM_HOME": named}, cwd=copy)
    assert f"SESSION START - {named}" in done.lines


def test_codex_in_a_linked_worktree_runs_the_main_trees_hook_for_its_own_home(site, world):
    site.commit_all()
    install(world, world.home)
    site.git("worktree", "add", "-q", "--detach", linked := world.dir / "linked")
    assert f"{linked} is not a home" in open_session(world, world.home, "codex", cwd=linked)
    (linked / "state").mkdir()
    assert f"SESSION START - {linked}\n" in open_session(world, world.home, "codex", cwd=linked)
    assert locked(world.home, linked) == [False, True]
