"""What the worker finds. No test here reaches a network."""

import shutil

import pytest

from tests.process.kit import contents

FINE = ["(no problems found)"]
UNCONFIRMED = "NETWORK_CHECKS: GitHub could not be reached, so authentication is unconfirmed: "
BAD_TOKEN = "echo 'The token in hosts.yml is invalid.' >&2; exit 1"
REJECTED = "echo 'gh: Bad credentials (HTTP 401)' >&2; exit 1"
OFFLINE = "echo 'error connecting to the API' >&2; exit 1"


def test_drift_is_counted_and_no_branch_or_file_changes(world, network):
    clones = [network.clone("both", 1, 2), network.clone("behind", 0, 3), network.clone("level")]
    (clones[1] / "unsaved").write_text("work")
    network.git(world.dir / "origins/both", "branch", "other")
    network.git(clones[0], "branch", "other")
    network.git(clones[0], "config", "--add", "remote.origin.fetch", "+refs/heads/other:refs/heads/other")

    def state():
        return [network.git(c, "show-ref", "--heads") + network.git(c, "status", "-s") for c in clones]

    before = state()
    assert network.findings() == [
        "FLEET_SYNC: behind: main is 0 ahead, 3 behind origin/main",
        "FLEET_SYNC: both: main is 1 ahead, 2 behind origin/main",
    ]
    assert state() == before


def test_a_detached_head_is_compared_with_the_default_branch(network):
    network.git(network.clone("app", behind=1), "checkout", "-q", "--detach")
    assert network.findings() == ["FLEET_SYNC: app: a detached HEAD is 0 ahead, 1 behind origin/main"]


def test_more_clones_than_run_at_once_are_all_checked(network):
    for number in range(10):
        network.clone(f"app{number}", behind=1)
    assert len(network.findings()) == 10


def test_local_only_projects_and_those_without_an_origin_are_not_fetched(world, network):
    private = network.clone("private", behind=1)
    network.git(network.clone("unpublished"), "remote", "remove", "origin")
    world.write("projects/notes/README", "no repository")
    world.write("data/projects.md", "- private [local-only] - stays here\r\n")
    before = contents(private)
    assert network.findings() == FINE
    assert contents(private) == before


def test_a_re_emit_checks_only_authentication(network):
    before = contents(clone := network.clone("app", behind=1))
    network.gh(REJECTED)
    assert network.findings("--reemit") == ["NEEDS_GH_AUTH"]
    assert contents(clone) == before


def test_an_inherited_git_dir_does_not_redirect_the_checks(network):
    network.clone("app", behind=1)
    env = {"GIT_DIR": network.clone("level") / ".git"}
    assert network.findings(env=env) == ["FLEET_SYNC: app: main is 0 ahead, 1 behind origin/main"]


def test_a_failed_fetch_costs_only_its_own_clone(world, network):
    network.clone("gone")
    network.clone("here", behind=1)
    shutil.rmtree(world.dir / "origins/gone")
    gone, here = network.findings()
    assert gone.startswith("FLEET_SYNC: gone: skipped: fetch failed: fatal:")
    assert "1 behind" in here


def fake_git(world, command, body):
    world.script("git", f'[ "$3" = {command} ] || exec {shutil.which("git")} "$@"\n{body}')


def test_a_killed_comparison_is_not_a_missing_upstream(world, network):
    network.clone("app", behind=1)
    fake_git(world, "rev-list", "kill -9 $$")
    assert network.findings() == [
        "FLEET_SYNC: app: skipped: fetched, but not compared: it was killed by signal 9"
    ]


@pytest.mark.parametrize(
    ("url", "echoed"),
    [
        ("https://me:hunter2@example.invalid/app", "https://me:hunter2@example.invalid/app"),
        ("https://me:pass@hunter2@example.invalid/app", "https://hunter2@example.invalid/app"),
        ("https://me:pass@hunter2@example.invalid/app", "hunter2@example.invalid"),
        ("https://me:pass/hunter2@example.invalid/app", "https://me:pass/hunter2@example.invalid/app"),
        ("https://example.invalid/app?token=hunter2", "https://example.invalid/app?token=hunter2/"),
    ],
)
def test_no_secret_of_a_remotes_url_is_printed_or_stored(world, network, url, echoed):
    network.git(network.clone("app"), "remote", "set-url", "origin", url)
    fake_git(world, "fetch", f"echo \"fatal: unable to access '{echoed}'\" >&2; exit 128")
    (finding,) = network.findings()
    assert "unable to access" in finding and "example.invalid" in finding
    assert not any(b"hunter2" in (data or b"") for _, data in contents(world.state).values())


@pytest.mark.parametrize(
    ("status", "request_", "expected"),
    [
        ("exit 0", OFFLINE, FINE[0]),
        (BAD_TOKEN, REJECTED, "NEEDS_GH_AUTH"),
        (OFFLINE, OFFLINE, f"{UNCONFIRMED}error connecting to the API"),
        (BAD_TOKEN, OFFLINE, f"{UNCONFIRMED}error connecting to the API"),
        (f"[ -e back ] || {{ {BAD_TOKEN}; }}", "touch back", FINE[0]),
        ("kill -9 $$", "exit 0", f"{UNCONFIRMED}it was killed by signal 9"),
    ],
    ids=["in", "out", "offline", "offline, blaming the token", "back online", "killed"],
)
def test_offline_is_not_logged_out(network, status, request_, expected):
    network.gh(f'if [ "$1" = auth ]; then {status}; else {request_}; fi')
    assert network.findings() == [expected]


def test_a_missing_gh_is_not_logged_out(world, network):
    (world.bin / "gh").unlink()
    assert network.findings() == [
        "NETWORK_CHECKS: gh is not installed, so GitHub authentication was not checked"
    ]


def test_checks_that_hang_end_at_the_workers_bound(world, network):
    network.clone("app", behind=1)
    fake_git(world, "fetch", "exec sleep 1000")
    network.hold()
    findings = network.findings(env={"FM_STARTUP_NETWORK_TIMEOUT": "1"})
    assert [finding.endswith("no answer in time") for finding in findings] == [True, True]
