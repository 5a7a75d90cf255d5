"""Flags, variables and exit statuses."""

import json
import os
import re
import time

import pytest

from tests.compat import stored
from tests.support.digest_script import NEW_STAGE, write_digest_script
from tests.support.reading import entry, is_whole, part
from tests.support.stand_ins import DRAIN

FLAGS = {
    "": "--version --install-completion --show-completion",
    "status": "--home --watch --interval --json --check --all --since --project --need --full --line",
    "doctor": "--home --json",
    "compare": "--harness --with --save --all",
    "lock": "--home --json",
    "lock release": "--home --force",
    "report": "--home --wait",
    "demo": "--home --status",
    "ack": "--home",
    "install": "--home --harness --pages --dry-run --new",
    "uninstall": "--home --dry-run",
}
NUMBERS = [
    *(f"FM_SESSION_START_{name}" for name in ("TIMEOUT", "ENDPOINT_TIMEOUT", "STATUS_TAIL", "QUEUED_LIMIT")),
    *("FM_SESSION_START_MAX_BYTES", "FM_STARTUP_NETWORK_TIMEOUT"),
]


def as_json(world, *args, **options):
    return json.loads(world.digest("--read-only", "--format=json", *args, **options).out)


@pytest.mark.parametrize("command", FLAGS)
def test_fmstart_has_its_flags(fmstart, command):
    shown = fmstart(*command.split(), "--help", env={"COLUMNS": "200"}).out
    assert set(FLAGS[command].split()) <= set(re.findall(r"--[a-z-]+", shown))


def test_the_digest_has_the_flags_of_0_2(world):
    shown = re.findall(r"--[a-z-]+", world.digest("--help").out)
    assert {"--color", "--harness", "--probe", "--snapshot", "--today"} <= set(shown)


def test_the_digests_flags(world):
    before = stored.contents(world)
    done = world.start(
        *("--reemit", "--source", "clear", "--home", world.home, "--read-only"),
        *("--format", "text", "--max-bytes=0", "--timings"),
        cwd="/",
    ).finish()
    assert done.status == 0 and is_whole(done) and "fleet-state" in done.err
    assert stored.contents(world) == before
    assert is_whole(world.digest("--source"))
    assert "--reemit" in world.digest("--help").out
    assert re.search(r"\d+\.\d+", world.digest("--version").out)


def test_exit_statuses(world, fleet, fmstart):
    assert world.start("--no-such-flag").finish().status == 2
    assert world.start(cwd="/").finish().status == 2
    fmstart("status", cwd="/", status=2)
    fmstart("status", "no-such-task", status=2)
    assert "lost" in fmstart("status", "--check", status=1).err
    fmstart("status", "live", "--check")
    world.digest()
    fmstart("lock", "release", status=1)
    fmstart("lock", "release", "--force", stdin="y\n")
    assert not (world.state / ".lock").exists()


def test_a_hook_has_a_budget(world):
    world.write("data/learnings.md", "a lesson\n" * 2000)
    assert len(world.agent.run("fm-session-start", "--source=startup").raw) <= 10_000
    assert is_whole(world.agent.run("fm-session-start"))
    assert len(world.digest(env={"FM_SESSION_START_MAX_BYTES": "3000"}).raw) <= 3000


def test_hook_entries(world):
    def run(source):
        return world.agent.run("fm-sessionstart-run", stdin=json.dumps({"source": source})).out

    assert "FIRSTMATE_OP: v1 session-start" in run("resume")
    assert "SESSION START - " in run("startup")
    assert "SESSION START (CONTEXT RE-EMIT) - " in run("compact")
    gated = world.agent.run("fm-sessionstart-run", "--pi-prerequisite", env={"NO_MISTAKES_GATE": ""})
    assert (gated.status, gated.out) == (3, "")
    bypass = {"NO_MISTAKES_GATE": "", "FM_GATE_REFUSE_BYPASS": "1"}
    assert is_whole(world.agent.run("fm-sessionstart-run", "--source", "startup", env=bypass))


def test_invalid_settings_are_named_and_ignored(world):
    names = [*NUMBERS, "FM_SESSION_START_WAKES"]
    (line,) = part(world.digest(env=dict.fromkeys(names, "x")), "BOOTSTRAP")
    assert line.startswith("CONFIG: ignored ") and all(f"{name}=x" in line for name in names)


def test_invalid_settings_of_0_2_are_named_and_ignored(world):
    names = ["FM_SESSION_START_DRAIN_TIMEOUT", "FM_SESSION_START_ENGINE"]
    (line,) = part(world.digest(env=dict.fromkeys(names, "x")), "BOOTSTRAP")
    assert line.startswith("CONFIG: ignored ") and all(f"{name}=x" in line for name in names)


@pytest.mark.parametrize(("engine", "runs_it"), [("auto", True), ("script", True), ("native", False)])
def test_the_engine_can_be_chosen(world, checkout, engine, runs_it):
    checkout.script("fm-weather.sh", "echo Gales")
    write_digest_script(world, after_wakes=NEW_STAGE)
    assert ("Gales" in world.digest(env={"FM_SESSION_START_ENGINE": engine}).lines) == runs_it


def test_the_ssh_client_can_be_chosen(world, fmstart):
    client = world.script("own-ssh", "echo 'our own client' >&2; exit 255")
    world.task("far", kind="secondmate", window="remote:far", remote_host="box", home="/srv/far")
    found = json.loads(fmstart("status", "--all", "--json", env={"FM_SSH_BIN": client}).out)
    assert "our own client" in found["secondmates"][0]["cause"]


@pytest.mark.parametrize(("grace", "watcher"), [("", "up"), ("2", "down")])
def test_the_watchers_grace(world, checkout, fmstart, grace, watcher):
    world.task("t", window=None)
    beat = time.time() - 5
    os.utime(world.write("state/.last-watcher-beat", ""), (beat, beat))
    found = json.loads(fmstart("status", "--json", env={"FM_GUARD_GRACE": grace}).out)
    assert found["oversight"]["watcher"] == watcher


def test_limits(world, fleet):
    digest = world.digest(env={"FM_SESSION_START_STATUS_TAIL": "1", "FM_SESSION_START_QUEUED_LIMIT": "1"})
    assert entry(digest, "live")[-2].startswith("status tail")
    assert "first - First" in digest.out and "second - Second" not in digest.out


def test_the_drain_can_be_forced(world, checkout):
    world.digest(env={"FM_SESSION_START_WAKES": "drain"})
    assert len(checkout.calls(DRAIN)) == 1


@pytest.mark.parametrize(
    ("name", "below"), [("FM_HOME", ""), ("FM_ROOT_OVERRIDE", ""), ("FM_SCRIPT_DIR", "bin")]
)
def test_variables_that_name_the_home(world, checkout, name, below):
    assert as_json(world, env={name: world.home / below}, cwd="/")["home"] == str(world.home)


def test_variables_that_name_its_folders(world):
    world.write(world.dir / "s/t.meta", "kind=ship\n")
    world.write(world.dir / "d/projects.md", "elsewhere\n")
    found = as_json(world, env={"FM_STATE_OVERRIDE": world.dir / "s", "FM_DATA_OVERRIDE": world.dir / "d"})
    assert (found["tasks"][0]["id"], found["context"]["files"][0]["lines"]) == ("t", ["elsewhere"])


def test_firstmates_verbs_and_secrets(world):
    world.task("t", "blocked: on s3cret-value", "settled: yes", window=None)
    assert len(as_json(world)["wakes"]["decisions"]) == 1
    found = as_json(world, env={"FM_CLASSIFY_RESOLVE_VERB": "settled", "MY_TOKEN": "s3cret-value"})
    assert found["wakes"]["decisions"] == []
    assert found["tasks"][0]["status_tail"][0] == "blocked: on [redacted]"
