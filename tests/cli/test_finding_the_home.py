import json

import pytest


def home_seen(fmstart, cwd):
    return json.loads(fmstart("status", "--json", cwd=cwd).out)["home"]


@pytest.mark.parametrize("folder", ["state", "data", "projects/shop/src"])
def test_from_a_subfolder(world, fmstart, folder):
    (world.home / folder).mkdir(parents=True, exist_ok=True)
    assert home_seen(fmstart, world.home / folder) == str(world.home)


def test_the_digest_by_hand_looks_above_but_not_for_a_hook(world):
    assert f"SESSION START - {world.home}" in world.digest("--read-only", cwd=world.home / "data").lines
    assert world.start("--source", "startup", cwd=world.home / "data").finish().status == 2


def test_a_projects_own_data_and_state_do_not_hide_the_home_above(world, fmstart):
    world.write("projects/shop/data/prices.csv", "")
    world.write("projects/shop/state/reducer.js", "")
    assert home_seen(fmstart, world.home / "projects/shop") == str(world.home)


def test_a_checkout_above_is_also_the_root(world, fmstart):
    world.script(world.home / "bin/fm-lock.sh", "exit 0")
    assert "checkout, because" in fmstart("doctor", cwd=world.home / "data").out


@pytest.mark.parametrize("sign", ["data/.gitkeep", "data/prices.csv", "state/reducer.js"])
@pytest.mark.parametrize("command", ["status --check", "install"])
def test_a_project_is_no_home(world, fmstart, sign, command):
    project = world.write(world.tmp / "shop" / sign, "").parents[1]
    done = fmstart(*command.split(), cwd=project)
    assert done.status == 2 and "no firstmate home" in done.err
    assert len(list(project.iterdir())) == 1


@pytest.mark.parametrize("sign", ["data/backlog.md", "data/captain.md", "state/.gitkeep", "state/a.status"])
def test_one_file_of_a_fleets_makes_a_home(world, fmstart, sign):
    home = world.write(world.tmp / "fleet" / sign, "").parents[1]
    assert home_seen(fmstart, home) == str(home)


def test_a_folder_above_that_anyone_can_write_is_not_taken(world, fmstart):
    world.home.chmod(0o1777)
    assert fmstart("status", cwd=world.home / "data").status == 2


def test_a_hook_does_not_look_above(world):
    done = world.agent.run("fm-sessionstart-run", "--source", "startup", cwd=world.home / "data")
    assert (done.status, done.out) == (0, "") and not (world.state / ".lock").exists()
