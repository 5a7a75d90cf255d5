"""What a release stored opens, whole, in every later one."""

import json
import sys

import pytest

from tests.compat import stored
from tests.support.reading import for_the_model, is_whole
from tests.support.stand_ins import ACK, BOOTSTRAP
from tests.support.world import running, wait_for

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="the files were recorded on Linux")
RAN_UNDER_FMSTART = {
    "the shell script, v1",
    "ENGINE: script, because fmstart does not know bin/fm-session-start.sh",
}
FIRST, *LATER = stored.RELEASES
first_release = pytest.mark.parametrize("release", [FIRST], ids=lambda folder: folder.name)
later_releases = pytest.mark.parametrize("release", LATER, ids=lambda folder: folder.name)
since_0_3 = pytest.mark.parametrize("release", LATER[1:], ids=lambda folder: folder.name)


def start(world, *args):
    """A start that takes none of the files for damaged."""
    digest = world.digest(*args)
    wait_for(lambda: not world.processes(), "the detached work to end")
    assert args or is_whole(digest)
    assert "DAMAGED" not in digest.out and "newer fmstart" not in digest.out
    assert list(world.state.rglob("*.damaged-*")) == []
    return digest


def amend(world, name, **fields):
    path = world.home / name
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def handlers(world, name):
    hooks = json.loads((world.home / name).read_text())["hooks"]
    return hooks.get("sessionStart") or [h for group in hooks["SessionStart"] for h in group["hooks"]]


def fire(world, handler):
    payload = json.dumps({"source": "startup", "session_id": "s1"})
    return world.agent.start("/bin/sh", "-c", handler["command"], stdin=payload)


def test_a_network_result_is_reported_and_printed_once(world, release, fmstart):
    files = stored.unpack(world, release, "finished_start")
    result = json.loads(files["state/.fmstart/network.json"])["result"]
    assert fmstart("report", env={"COLUMNS": "200"}).lines[:-1] == result
    assert set(result) <= set(start(world).lines)
    assert result[0] not in start(world).lines


def test_unfinished_network_checks_are_started_again(world, release, fmstart):
    stored.unpack(world, release, "killed_worker")
    amend(world, "state/.fmstart/network.json", worker=[[world.agent.pid, -1]])
    fmstart("report", status=1)
    assert "RECOVERY:" in start(world).out
    fmstart("report")


@linux_only
@pytest.mark.parametrize(("offset", "live"), [(0, True), (-5, False)])
def test_the_holders_record_tells_a_session_from_a_reused_pid(world, release, offset, live):
    stored.unpack(world, release, "finished_start")
    pid = world.shell("codex").pid
    world.write("state/.lock", f"{pid}\n")
    amend(world, "state/.fmstart/holder.json", pid=pid, started=stored.started(pid) + offset)
    assert ("READ-ONLY SESSION" in start(world).out) == live


@linux_only
def test_a_killed_starts_survivor_is_ended_and_its_lines_are_printed_once(world, release, checkout):
    files = stored.unpack(world, release, "killed_start")
    (journal,) = (name for name in files if "/runs/" in name and name.endswith(".json"))
    pid = world.shell().pid
    amend(world, journal, wrapper=[pid, -1], child=[pid, -1], processes=[[pid, stored.started(pid)]])
    first, second = start(world).out, start(world).out
    assert not running(pid)
    for line in ("RECOVERY:", "SWEPT: a line from bootstrap", "t1 note: a line that is shown once", ACK):
        assert (first.count(line), second.count(line)) == (1, 0), line


def test_a_scans_output_is_printed_once(world, release, checkout):
    stored.unpack(world, release, "finished_scan")
    assert [start(world).out.count("t1 has finished") for _ in range(2)] == [1, 0]


@later_releases
@pytest.mark.parametrize("scene", ["finished_drain", "killed_drain"])
def test_what_a_drain_found_after_its_digest_is_printed_once(world, release, checkout, scene):
    files = stored.unpack(world, release, scene)
    first, second = start(world).out, start(world).out
    assert (first.count("LATE: from the drain"), second.count("LATE: from the drain")) == (1, 0)
    assert "t1 note: a line that the digest had" not in first
    # A scene that includes the log shows the line once, in that log's tail.
    assert first.count("a line that the digest had") == int("state/t1.status" in files)


@later_releases
def test_sweeps_that_are_owed_are_done_once(world, release, checkout):
    stored.unpack(world, release, "failed_sweeps")
    for _ in range(2):
        start(world, "--reemit")
    assert ["FM_BOOTSTRAP_DETECT_ONLY" in call.env for call in checkout.calls(BOOTSTRAP)] == [False, True]


def test_a_digest_that_is_marked_to_keep_outlasts_later_ones(world, release):
    files = stored.unpack(world, release, "saved_digest")
    (name,) = (name.removesuffix(".keep") for name in files if name.endswith(".keep"))
    for number in range(12):
        world.write(f"state/.fmstart/digests/20990101T0000{number:02}Z-00000000.v1.txt", files[name])
    assert "FULL DIGEST: " in start(world, "--max-bytes", "2000").out
    assert (world.home / name).read_text() == files[name]


@since_0_3
def test_a_hooks_receipt_is_doctors_proof(world, release, fmstart):
    stored.unpack(world, release, "hook_that_ran")
    findings = json.loads(fmstart("doctor", "--json").out)["findings"]
    (hook,) = (one for one in findings if (one["section"], one["subject"]) == ("hooks", "claude"))
    assert hook["detail"].startswith("ran ")


@since_0_3
def test_what_a_digest_showed_can_still_be_acknowledged(world, release):
    (shown,) = (name for name in stored.unpack(world, release, "hook_that_ran") if "/shown/" in name)
    queue = world.write("state/.wake-queue", stored.WAKE)
    world.write("state/.lock", f"{world.agent.pid}\n")
    (world.state / ".fmstart/holder.json").unlink()
    done = world.agent.run("fmstart", "ack", (world.home / shown).stem)
    assert (done.status, queue.read_text()) == (0, ""), done.err


@pytest.fixture
def standalone(world, release):
    stored.before_standalone_install(world)
    before = stored.contents(world)
    stored.unpack(world, release, "installed_standalone")
    return before


@pytest.fixture
def handed_over(world, release, checkout):
    stored.before_checkout_install(checkout)
    before = stored.contents(world)
    stored.unpack(world, release, "installed_checkout")
    world.call("git", "add", "bin")  # As install does, so that git forgets the script's earlier size.
    return before


@pytest.mark.parametrize("name", [".claude/settings.json", ".codex/hooks.json", ".cursor/hooks.json"])
def test_installed_hooks_print_the_digest(world, standalone, name):
    (handler,) = handlers(world, name)
    done = fire(world, handler).finish()
    text = json.loads(done.out)["additional_context"] if "cursor" in name else done.out
    assert done.status == 0
    assert f"SESSION START - {world.home}\n" in text and "lock acquired" in text


def test_installed_pages_carry_what_the_first_hook_leaves_out(world, standalone):
    lines = [f"lesson {number} {'learned ' * 10}." for number in range(130)]
    world.write("data/learnings.md", "\n".join(lines))
    hooks = handlers(world, ".claude/settings.json") + handlers(world, ".claude/settings.local.json")
    fired = [fire(world, handler) for handler in hooks]
    assert set(lines) <= {line for hook in fired for line in for_the_model(hook.finish().out).split("\n")}


@later_releases
def test_the_hand_over_runs_fmstart_and_git_does_not_see_it(world, handed_over):
    assert world.call("git", "status", "--porcelain") == ""
    assert set(world.agent.run(world.home / "bin/fm-session-start.sh").lines) >= RAN_UNDER_FMSTART
    digest = world.agent.run(
        world.home / "bin/fm-session-start.sh", env={"FM_SESSION_START_ENGINE": "native"}
    )
    assert is_whole(digest) and "the checkout's instructions" in digest.lines


@later_releases
def test_the_switch_gets_past_the_hand_over(world, handed_over):
    done = world.agent.run(world.home / "bin/fm-session-start.sh", env={"FMSTART_OFF": "1"})
    assert (done.status, done.out, done.err) == (0, "the shell script, v1\n", "")


@first_release
def test_the_first_hand_over_gets_one_line_that_names_the_upgrade_step(world, handed_over, fmstart):
    script = world.home / "bin/fm-session-start.sh"
    for env in ({}, {"FMSTART_OFF": "1"}, {"FM_SESSION_START_ENGINE": "script"}):
        done = world.agent.run(script, env=env)
        assert (done.status, done.out.count("\n"), "Run `fmstart install`" in done.out) == (0, 1, True)
    assert "fmstart 0.1.0" in fmstart("doctor", status=1).out


def test_install_upgrades_the_hand_over(world, release, handed_over, fmstart):
    script = world.home / "bin/fm-session-start.sh"
    fmstart("install")
    assert str(world.commands) not in script.read_text() and world.call("git", "status", "--porcelain") == ""
    assert set(world.agent.run(script).lines) >= RAN_UNDER_FMSTART
    assert world.agent.run(script, env={"FMSTART_OFF": "1"}).out == "the shell script, v1\n"


@pytest.mark.parametrize("again", [False, True], ids=["as it was", "installed again"])
@pytest.mark.parametrize("home", ["standalone", "handed_over"])
def test_uninstall_gives_back_every_byte(world, release, fmstart, request, home, again):
    before = request.getfixturevalue(home)
    if again:
        fmstart("install")
        assert len(handlers(world, ".claude/settings.local.json")) == 2
        if home == "standalone":
            assert len(handlers(world, ".claude/settings.json")) == 1
        else:
            assert (world.home / "bin/fm-session-start.sh").read_text().count("fmstart-hand-over") == 1
    fmstart("uninstall")
    assert stored.contents(world) == before


@later_releases
@pytest.mark.parametrize("again", [False, True], ids=["as it was", "installed again"])
def test_other_harnesses_hooks_are_known_to_doctor_and_uninstall(world, release, fmstart, again):
    stored.before_standalone_install(world)
    before = stored.contents(world)
    stored.unpack(world, release, "installed_other_harnesses")
    if again:
        fmstart("install", *(f"--harness={name}" for name in stored.OTHER_HARNESSES))
    levels = {words[1]: words[0] for words in map(str.split, fmstart("doctor").lines) if len(words) > 1}
    assert {levels[name] for name in stored.OTHER_HARNESSES} <= {"ok", "warn"}
    fmstart("uninstall")
    assert stored.contents(world) == before


@later_releases
@pytest.mark.parametrize("again", [False, True], ids=["as it was", "installed again"])
def test_codexs_second_hook_stays_out_of_git_and_is_uninstalled(world, release, checkout, fmstart, again):
    stored.before_checkout_install(checkout)
    before = stored.contents(world)
    assert ".codex/config.toml" in stored.unpack(world, release, "installed_codex_in_checkout")
    world.call("git", "add", "bin")
    if again:
        fmstart("install", "--harness=codex")
    assert world.call("git", "status", "--porcelain") == ""
    fmstart("uninstall")
    assert stored.contents(world) == before
