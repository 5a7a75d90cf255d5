"""What a fetch may do to a clone, with the real git. The only server is the test's own, on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.needs import need


def refs(network, clone):
    return network.git(clone, "for-each-ref", "--format=%(refname)").split()


@pytest.mark.parametrize(("old", "new"), [("a/b", "a"), ("a", "a/b")])
def test_a_branch_that_takes_the_place_of_a_folder_of_branches(world, network, old, new):
    clone, origin = network.clone("app", behind=1), world.dir / "origins/app"
    network.git(origin, "branch", old)
    network.git(clone, "fetch", "-q")
    network.git(origin, "branch", "-m", old, new)
    assert network.findings() == ["FLEET_SYNC: app: main is 0 ahead, 1 behind origin/main"]
    assert f"refs/remotes/origin/{old}" in refs(network, clone)


def test_no_ref_moves_so_a_lease_still_protects_anothers_commit(world, network):
    clone, origin = network.clone("app", ahead=1, behind=1), world.dir / "origins/app"
    network.git(origin, "branch", "new")
    network.git(origin, "config", "receive.denyCurrentBranch", "ignore")
    before = [network.git(folder, "show-ref") for folder in (clone, origin)]
    for _ in range(2):
        assert network.findings() == ["FLEET_SYNC: app: main is 1 ahead, 1 behind origin/main"]
    world.call("git", "-C", clone, "push", "--force-with-lease", check=False)
    assert [network.git(folder, "show-ref") for folder in (clone, origin)] == before


@pytest.mark.parametrize("setting", ["fetch.pruneTags=true", "remote.origin.tagOpt=--tags"])
def test_local_tags_and_branches_outlive_the_remotes(world, network, setting):
    clone, origin = network.clone("app", ahead=1), world.dir / "origins/app"
    network.git(origin, "branch", "merged")
    network.git(clone, "fetch", "-q")
    network.git(clone, "branch", "-q", "merged", "origin/merged")
    network.git(origin, "branch", "-D", "merged")
    network.git(origin, "tag", "nightly")
    for tag in ("nightly", "mine"):
        network.git(clone, "tag", tag)
    network.git(clone, "config", *setting.split("="))
    before = network.git(clone, "show-ref", "--heads", "--tags"), (clone / ".git/FETCH_HEAD").read_text()
    assert network.findings() == ["FLEET_SYNC: app: main is 1 ahead, 0 behind origin/main"]
    assert (
        network.git(clone, "show-ref", "--heads", "--tags"),
        (clone / ".git/FETCH_HEAD").read_text(),
    ) == before


@pytest.mark.parametrize(
    "how",
    [
        ["--depth", "1"],
        ["--single-branch"],
        ["-c", "remote.origin.fetch=^refs/heads/other", "--single-branch"],
    ],
    ids=["shallow", "one branch", "a branch excluded"],
)
def test_a_narrow_clone_stays_as_narrow(world, network, how):
    network.clone("app", behind=3).rename(world.dir / "unused")
    clone, origin = world.home / "projects/app", world.dir / "origins/app"
    other = network.git(origin, "commit-tree", "-p", "HEAD~2", "-m", "other", "HEAD^{tree}").strip()
    network.git(origin, "branch", "other", other)
    world.call("git", "clone", "-q", *how, f"file://{origin}", clone)
    before, commits = refs(network, clone), int(network.git(clone, "rev-list", "--all", "--count"))
    network.commit(origin, 2)
    assert network.findings() == ["FLEET_SYNC: app: main is 0 ahead, 2 behind origin/main"]
    assert refs(network, clone) == before
    assert int(network.git(clone, "rev-list", "--all", "--count")) == commits
    assert not world.call("git", "-C", clone, "cat-file", "-t", other, check=False)


def test_a_clone_of_one_tag_gains_no_branch(world, network):
    network.clone("app", behind=1).rename(world.dir / "unused")
    clone, origin = world.home / "projects/app", world.dir / "origins/app"
    network.git(origin, "tag", "v1", "HEAD~")
    world.call("git", "clone", "-q", "--depth", "1", "--branch", "v1", f"file://{origin}", clone)
    assert (network.findings(), refs(network, clone)) == (["(no problems found)"], ["refs/tags/v1"])


def test_a_clone_that_is_set_to_mirror_keeps_its_branches(network):
    clone = network.clone("app", behind=1)
    network.git(clone, "config", "remote.origin.fetch", "+refs/*:refs/*")
    network.git(clone, "branch", "mine")
    before = network.git(clone, "show-ref", "--heads")
    assert network.findings() == ["FLEET_SYNC: app: main is 0 ahead, 1 behind origin/main"]
    assert network.git(clone, "show-ref", "--heads") == before


class WantsAPassword(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="test"')
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def dialog(world):
    return world.script("dialog", f"touch {world.tmp}/asked; echo typed")


@pytest.mark.parametrize("setting", ["GIT_ASKPASS", "SSH_ASKPASS", "core.askPass"])
def test_git_opens_no_dialog(world, network, dialog, setting):
    clone = network.clone("app")
    if "." in setting:
        network.git(clone, "config", setting, dialog)
    with HTTPServer(("127.0.0.1", 0), WantsAPassword) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        network.git(clone, "remote", "set-url", "origin", f"http://127.0.0.1:{server.server_port}/app")
        [finding] = network.findings(env={} if "." in setting else {setting: dialog})
        server.shutdown()
    assert not (world.tmp / "asked").exists()
    assert "fetch failed" in finding and "Username" in finding


@pytest.mark.parametrize("env", [{"DISPLAY": "none"}, {"SSH_ASKPASS_REQUIRE": "force"}], ids=str)
def test_openssh_opens_no_dialog(world, network, dialog, env):
    """ssh-keygen asks for a key's passphrase as ssh does, and needs no server."""
    keygen, key = need("ssh-keygen"), world.tmp / "key"
    world.call(keygen, "-q", "-t", "ed25519", "-a", "1", "-N", "passphrase", "-f", key)
    world.script("ssh", f"exec {keygen} -y -f {key} </dev/null")
    network.git(network.clone("app"), "remote", "set-url", "origin", "git@example.invalid:app")
    [finding] = network.findings(env={"SSH_ASKPASS": dialog, **env})
    assert not (world.tmp / "asked").exists()
    assert "fetch failed" in finding


@pytest.mark.parametrize("row", ["-\xa0app\xa0[local-only] - x\r", "* app  [Local-Only] - x\r\n"], ids=ascii)
def test_a_local_only_clone_is_not_fetched_however_its_row_was_typed(world, network, row):
    network.clone("app", behind=1)
    world.write("data/projects.md", f"# Projects{row[-1]}{row}")
    assert network.findings() == ["(no problems found)"]
