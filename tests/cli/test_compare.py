"""`fmstart compare`, on stand-in checkouts and on the one that FM_PEER_CHECKOUT names."""

import shlex

import pytest

from fmstart.drivers.script import fingerprint
from fmstart.home.layout import resolve
from tests.support.digest_script import NEW_STAGE, NEW_SUBSECTION, digest_script, write_digest_script
from tests.support.stand_ins import DRAIN

NATIVE = {"FM_SESSION_START_ENGINE": "native"}
KEEPS_A_TALLY = 'echo counted >"$STATE/.tally"'
# The stand-in's listing is the backlog file itself, which fmstart's is not meant to repeat.
NO_BACKLOG = {"data/backlog.md": ""}


def compare(world, *args, env=None, files=NO_BACKLOG):
    for name, content in files.items():
        world.write(world.dir / "extra" / name, content)
    extra = ["--with", world.dir / "extra"] if files else []
    # With real scripts, its two starts and their detached work can outlast a test's usual patience.
    return world.shell().start("fmstart", "compare", world.home, *extra, *args, env=env).finish(300)


def listed(done, verdict):
    return [" ".join(line.split()[1:]) for line in done.lines if line.startswith(f"{verdict} ")]


@pytest.fixture
def fork(world, august):
    august.script("fm-weather.sh", "echo 'Gales in Fastnet.'")
    write_digest_script(
        world, after_wakes=NEW_STAGE, after_projects=NEW_SUBSECTION, after_context=KEEPS_A_TALLY
    )


def test_a_fork_loses_nothing_and_its_own_home_is_left_alone(world, fork):
    world.task("mine", "note: private", window=None)
    before = sorted(world.home.rglob("*"))
    done = compare(world, "--save", world.dir / "out")
    assert (done.status, listed(done, "lost")) == (0, [])
    assert done.lines[0].startswith("engine: script, because")
    for name in ("script.txt", "fmstart.txt"):
        text = (world.dir / "out" / name).read_text()
        assert ("Gales in Fastnet." in text, "private" in text) == (True, False)
    assert sorted(world.home.rglob("*")) == before
    assert not world.processes() and not list(world.tmp.glob("fmstart-compare-*"))


def test_a_lost_section_fact_and_state_file_are_each_listed(world, fork):
    done = compare(world, env=NATIVE, files={**NO_BACKLOG, "data/handoff.md": "Half done.\n"})
    assert done.status == 1
    # The stand-in's captions of status tails are its own words too.
    assert [line for line in listed(done, "lost") if "status tail (in " not in line] == [
        "section WEATHER",
        "fact WEATHER: Gales in Fastnet.",
        "fact READ-ONCE CONTRACT: Don't read any of this a second time.",
        f"fact task chisel: working: its window has vanished{' far' * 90}",
        "section data/handoff.md",
        "fact data/handoff.md: data/handoff.md (from the last session)",
        "fact data/handoff.md: Half done.",
        "fact NEXT STEP: Now get to work.",
        "state file state/.tally: only the script wrote it",
    ]


def test_what_a_fork_adds_to_a_heading_is_lost_under_native(world, august):
    title = "NEXT STEP - never merge on a Friday"
    write_digest_script(world, digest_script().replace('"NEXT STEP"', f'"{title}"'))
    assert f"fact NEXT STEP: {title}" in listed(compare(world, env=NATIVE), "lost")


def test_the_script_engine_is_not_excused_a_line_that_native_rewords(world, august):
    listing = """subsection data/backlog.md; [ -d "$STATE/.fmstart" ] || echo 'count: 3'"""
    write_digest_script(world, after_fleet=listing)
    assert listed(compare(world), "lost") == ["fact data/backlog.md: count: 3"]


def test_detached_work_that_does_not_end_fails_the_comparison(world, august):
    write_digest_script(world, after_context='[ -d "$STATE/.fmstart" ] || { sleep 1000 >/dev/null 2>&1 & }')
    done = compare(world, env={"FM_SESSION_START_TIMEOUT": "5"})
    assert done.status == 1 and "The script's run was cut short: its detached work" in done.out
    assert not world.processes()


def test_a_line_that_the_detached_drain_finds_later_is_not_lost(world, august):
    write_digest_script(world)
    august.extend(DRAIN, "echo 'QUOTA LOW: 7 left'")
    done = compare(world)
    assert (done.status, done.lines[0].split(",")[0]) == (0, "engine: script")
    assert "fact WAKE QUEUE: comes after the digest, by a wake: QUOTA LOW: 7 left" in listed(done, "differs")
    assert "state file state/.wake-queue" in listed(done, "added")


def test_a_line_that_a_state_file_lacks_is_quoted_as_written(world, august):
    write_digest_script(world)
    august.extend(DRAIN, 'echo "$$ drained 7${FM_SESSION_START_STAGE_FILE:+ in full}" >"$state/.tally"')
    (lost,) = listed(compare(world), "lost")
    assert lost.startswith("state file state/.tally: only the script wrote: ")
    assert lost.endswith(" drained 7 in full")


@pytest.mark.parametrize("line", ["QUOTA LOW: top it up", "1\t3\tcheck\tquota\tcheck: low", "●  QUOTA LOW"])
def test_a_line_of_the_drain_that_never_arrives_is_lost(world, august, line):
    write_digest_script(world)
    august.extend(DRAIN, f"[ -z \"$FM_SESSION_START_STAGE_FILE\" ] || echo '{line}'")
    (lost,) = listed(compare(world), "lost")
    assert lost.startswith("fact WAKE QUEUE: ") and lost.endswith(line.split()[-1])


def test_a_state_file_that_is_named_by_chance_is_matched(world, august):
    write_digest_script(world)
    august.extend(DRAIN, 'echo drained >"$(mktemp "$state/.receipt.$$.XXXXXX")"')
    assert "receipt" not in compare(world).out


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("state/sm.meta", "kind=secondmate\nhome={}\n"),
        ("data/secondmates.md", "- sm - docs (home: {}; scope: all)\n"),
    ],
)
def test_files_that_lead_to_a_real_home_are_refused(world, fork, name, text):
    (real := world.dir / "a secondmate").mkdir()
    done = compare(world, files={name: text.format(real)})
    assert (done.status, f"{name} names {real}" in done.err) == (2, True)


def test_a_folder_that_is_no_checkout_is_refused(world):
    done = compare(world)
    assert (done.status, "is not a firstmate checkout" in done.err) == (2, True)


def test_a_script_that_starts_no_session_is_an_error_and_no_pass(world, august):
    write_digest_script(world, "#!/bin/sh\necho 'jq is missing'\n")
    done = compare(world)
    assert (done.status, "jq is missing" in done.err, done.out) == (1, True, "")


@pytest.mark.parametrize("engine", ["auto", "script"])
def test_the_real_checkout_loses_nothing(world, peer, engine):
    done = compare(world, env={"FM_SESSION_START_ENGINE": engine}, files={})
    assert (done.status, listed(done, "lost")) == (0, []), done.err
    assert "\nNothing lost; " in done.out


def edit_script(world, old, new):
    script = world.home / "bin/fm-session-start.sh"
    code = script.read_text()
    assert old in code
    script.write_text(code.replace(old, new))


def test_a_forks_own_lines_and_numbers_are_lost_under_native(world, peer):
    own = ["Never merge on a Friday.", "金曜日は禁止", "endpoint: alive means nothing here"]
    edit_script(world, 'section "NEXT STEP"\n', f'section "NEXT STEP"\nprintf "%s\\n" {shlex.join(own)}\n')
    edit_script(world, "FM_SESSION_START_STATUS_TAIL:-5", "FM_SESSION_START_STATUS_TAIL:-12")
    done = compare(world, env=NATIVE, files={})
    lost = listed(done, "lost")
    assert done.status == 1 and "KNOWN" not in done.out
    assert {*(f"fact NEXT STEP: {line}" for line in own), "fact task chisel: working: cut 19"} <= {*lost}
    assert any(line.startswith("fact task anvil: status tail (last 12 ") for line in lost)


def test_a_fork_that_native_covers_gets_its_line_for_the_table(world, peer):
    edit_script(world, 'section "NEXT STEP"\n', 'section "NEXT STEP"\nunused=1\n')
    done = compare(world, env=NATIVE, files={})
    script = fingerprint.of(resolve(str(world.home), {}))
    assert (done.status, done.lines[-2]) == (0, script.table_line("home")), done.out


@pytest.mark.parametrize(
    ("code", "whose"),
    [
        ("exit 0", "The script's"),
        ("echo '●  STARTUP TRUNCATED - out of time'", "The script's"),
        ('[ ! -d "$STATE/.fmstart" ] || exit 3', "fmstart's"),
    ],
)
def test_a_run_that_was_cut_short_fails_the_comparison(world, august, code, whose):
    write_digest_script(world, after_context=code)
    done = compare(world)
    assert done.status == 1 and f"\n{whose} run was cut short: " in done.out
    assert "Nothing lost" not in done.out and "KNOWN" not in done.out
