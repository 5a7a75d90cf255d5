"""What a start records about its session, and what it says about the harness and the home's modes."""

import hashlib

import pytest

from tests.support.reading import part
from tests.support.stand_ins import AUGUST, BOOTSTRAP, PUBLIC, SUPERVISION, owe_public_reply

REFRESH = "CURRENT AGENTS.md - INSTRUCTION REFRESH"
BASELINE, TRACE = ".session-start-agents-baseline", ".trace-context-effective"
ACTIVE = "generation=3 phase=active\n"


def digest_of(path):
    return f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}"


@pytest.mark.parametrize(
    ("variable", "configured", "word"),
    [(None, False, "off"), ("", True, "on"), ("YES", False, "on"), ("0", True, "off")],
)
def test_the_trace_record(world, august, variable, configured, word):
    if configured:
        world.write("config/trace-context", "")
    world.digest(env={"FM_TRACE_CONTEXT": variable})
    assert (world.state / TRACE).read_text() == f"{world.agent.pid} {word}\n"
    world.shell("codex").run("fm-session-start", env={"FM_TRACE_CONTEXT": str(int(word == "off"))})
    assert (world.state / TRACE).read_text() == f"{world.agent.pid} {word}\n"


def load_extensions(world, family, pid, phase):
    for file, role, more in ((f"{family}-watch", "watch", phase), ("turnend-guard", "turnend", "")):
        extension = world.write(f".{family}/extensions/fm-primary-{file}.ts", f"// {role}\n")
        world.write(f"state/.{family}-{role}-extension-loaded", f"{digest_of(extension)}\n{pid}\n{more}")


def extension_warnings(harness, **env):
    return [line for line in harness.run("fm-session-start", env=env).lines if "_WATCH_EXTENSION" in line]


@pytest.mark.parametrize(("name", "family"), [("pi", "pi"), ("pi-signed", "pi"), ("omp", "omp")])
def test_loaded_extensions_are_not_reported_and_edited_ones_are(world, september, name, family):
    harness = world.shell(name)
    load_extensions(world, family, harness.pid, ACTIVE if family == "pi" else "")
    assert extension_warnings(harness) == []
    world.write(f".{family}/extensions/fm-primary-{family}-watch.ts", "// edited\n")
    (warning,) = extension_warnings(harness, FM_PI_HARNESS=name)
    assert warning.startswith(f"{family.upper()}_WATCH_EXTENSION: not loaded - ")
    assert f"restart {name}," in warning


def test_markers_of_another_session_or_a_missing_one_are_reported(world, september):
    pi = world.shell("pi")
    load_extensions(world, "pi", pi.pid + 1, ACTIVE)
    assert extension_warnings(pi)
    load_extensions(world, "pi", pi.pid, ACTIVE)
    (world.state / ".pi-turnend-extension-loaded").unlink()
    assert extension_warnings(pi)


@pytest.mark.parametrize("phase", ["", "generation=3 phase=handoff\n", "generation=0 phase=active\n"])
def test_only_newer_pi_markers_need_an_active_phase(world, checkout, phase):
    pi = world.shell("pi")
    load_extensions(world, "pi", pi.pid, phase)
    assert (extension_warnings(pi) == []) == (checkout.generation == AUGUST)


def test_other_harnesses_have_no_extensions_to_check(world, august):
    assert extension_warnings(world.agent) == []


def test_the_baseline_is_of_the_file_that_a_true_startup_began_with(world, august):
    world.digest("--source", "clear")
    world.digest("--source", "startup", "--reemit")
    assert not (world.state / BASELINE).exists()
    original = digest_of(world.home / "AGENTS.md")
    august.script(BOOTSTRAP, "echo more >>AGENTS.md")
    world.digest("--source", "startup")
    assert (world.state / BASELINE).read_text() == f"{world.agent.pid}\n{original}\n"


def test_a_baseline_that_cannot_be_written_is_reported(world, august):
    world.write(f"state/{BASELINE}/x", "")
    assert "\nSESSION_START_AGENTS_BASELINE: not recorded - " in world.digest("--source", "startup").out


def test_pi_gets_a_changed_agents_file_at_every_compaction(world, checkout):
    pi = world.shell("pi")
    pi.run("fm-session-start", "--source", "startup")
    baseline = (world.state / BASELINE).read_text()
    assert REFRESH not in pi.run("fm-session-start", "--reemit", "--source", "compact").out
    world.write("AGENTS.md", "a new rule\n")
    assert REFRESH not in pi.run("fm-session-start", "--reemit", "--source", "clear").out
    for _ in range(2):
        assert (
            part(pi.run("fm-session-start", "--reemit", "--source", "compact"), REFRESH)[-1] == "a new rule"
        )
    assert (world.state / BASELINE).read_text() == baseline


def test_another_sessions_baseline_does_not_count_and_only_pi_is_refreshed(world, august):
    world.digest("--source", "startup")
    assert REFRESH in world.shell("pi").run("fm-session-start", "--source", "compact").out
    world.write("AGENTS.md", "a new rule\n")
    assert REFRESH not in world.digest("--reemit", "--source", "compact").out


def test_compacted_skills_are_listed_for_claude_after_a_compaction(world, september):
    title = "COMPACTED SKILLS - SUMMARIES ARE VOID"
    assert title not in world.digest("--source", "compact").out
    world.write("state/.compact-skills", "afk\n\nahoy\n")
    assert part(world.digest("--source", "compact"), title)[1:] == ["  - afk", "  - ahoy"]
    assert title not in world.digest("--source", "clear").out
    assert title not in world.shell("codex").run("fm-session-start", "--source", "compact").out


@pytest.mark.parametrize("contract", [False, True])
@pytest.mark.parametrize(("flag", "mode"), [("quiet\n", "quiet"), ("1700000000\n", "away"), (None, None)])
def test_quiet_and_away(world, september, flag, mode, contract):
    if flag:
        world.write("state/.afk", flag)
    if contract:
        world.write("state/.afk-contract", "version: 2\nentered: 2026-09-20T10:00:00Z\nentered: later\n")
    digest = world.digest()
    assert f"--afk {int(bool(mode))} --afk-mode {mode or 'away'} " in september.call(SUPERVISION).args
    (afk,) = part(digest, "AFK")
    assert (afk == "absent") == (not mode and not contract)
    assert ("2026-09-20T10:00:00Z" in afk) == contract
    for word in ("quiet", "away"):
        assert (
            (f"{word}-mode" in afk) == (f"{word.capitalize()} mode is active" in digest.out) == (word == mode)
        )


def test_an_older_script_is_told_of_away_mode_without_the_newer_argument(world, august):
    world.write("state/.afk", "1700000000\n")
    assert part(world.digest(), "SUPERVISION OPERATING") == ["the checkout's instructions"]
    assert august.calls(SUPERVISION)[-1].args == "--harness claude --read-only 0 --afk 1 --x-mode 0"


def test_public_commitments_need_the_relay_a_record_and_something_to_say(world, august):
    owe_public_reply(world)
    assert "Public commitments" not in world.digest().out
    august.forget()
    august.script(PUBLIC, "echo 'r1 is owed to a-pairing-token'")
    assert "Public commitments" not in world.digest(env={"FMX_PAIRING_TOKEN": ""}).out
    assert not august.calls(PUBLIC)
    digest = world.digest()
    assert part(digest, "Public commitments")[0].startswith("r1 is owed")
    assert "a-pairing-token" not in digest.out
    (world.state / "public-followup/registry/r1").rename(world.state / "public-followup/registry/.r1")
    assert "Public commitments" not in world.digest().out


def test_a_read_only_run_counts_public_commitments_without_the_script(world, august):
    owe_public_reply(world)
    assert part(world.digest("--read-only"), "Public commitments")[0].startswith("1 record(s)")
    assert not august.calls(PUBLIC)
