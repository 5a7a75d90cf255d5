"""The drain runs on after the digest. What it finds then becomes one wake, and no line is lost."""

import contextlib
import os
import signal
from pathlib import Path

import psutil
import pytest

from tests.support.reading import is_whole, part
from tests.support.stand_ins import (
    ACK,
    DRAIN,
    GUARD,
    HANG,
    NETWORK,
    UNREAD,
    add_note,
    queue_wake,
    times_shown,
)
from tests.support.world import wait_for


class Gate:
    """Holds the stand-in drain after its wakes, before it reads the status logs."""

    def __init__(self, checkout, then=""):
        self.checkout = checkout
        self.reached, self._open = checkout.world.dir / "reached", checkout.world.dir / "open"
        wait = f": >{self.reached}; until [ -e {self._open} ]; do sleep 0.01; done; {then}"
        checkout.insert(DRAIN, wait, before="cursors=")

    def open(self):
        self._open.touch()
        self.checkout.settle()


def late_wakes(world):
    queue = world.state / ".wake-queue"
    return (
        [row for row in queue.read_text().split("\n") if "\tfmstart-drain\t" in row] if queue.exists() else []
    )


def report(world):
    """As an operator sees it, which delivers nothing to the agent."""
    return world.shell().run("fmstart", "report").out


def test_the_digest_waits_only_for_the_wakes_and_their_acknowledgement(world, checkout):
    row, gate = queue_wake(world), Gate(checkout)
    add_note(world, "early")
    assert part(world.digest(), "WAKE QUEUE") == [row, ACK, UNREAD, "crew note: early"]
    assert checkout.call(DRAIN).ended == float("inf")
    gate.open()
    assert (world.state / ".status-presentation-cursor").exists()
    assert late_wakes(world) == []
    assert times_shown(world.digest(), "early") == 0


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_far_from_the_end_of_a_log_are_told_before_the_drain_passes_them(world, august, end):
    far = ["failed: the migration dropped a table", "Reason: no backup", "note: so", "parked: a fork's verb"]
    routine = ["working: on", f"Step: {'on it ' * 200}", "resolved [key=a]: yes"] * 1000
    lines = [*far, *routine, "PR ready", *routine, "note: last", ""]
    world.write("state/crew.status", end.join(lines).encode())
    told = [f"crew {line}" for line in (*far, "PR ready", "note: last")]
    assert part(world.digest(), "WAKE QUEUE") == [UNREAD, *told]


def test_no_secret_outlives_the_drain_in_our_files(world, august):
    world.write("state/.wake-queue", "1700000000\t1\tcheck\tci\tcheck: https://me:hush@h/x is down\n")
    gate = Gate(august, "echo 'a line of a later tree, with --token hush'")
    world.digest()
    add_note(world, "tried DB_PASS=hush")
    gate.open()
    stored = [path for path in (world.state / ".fmstart").rglob("*") if path.is_file()]
    assert [path.name for path in stored if "hush" in path.read_text()] == []
    assert "crew note: tried DB_PASS=[redacted]" in report(world)


def test_a_second_start_during_the_drain_does_not_repeat_a_note(world, august):
    gate = Gate(august)
    add_note(world, "early")
    assert [times_shown(world.digest(), "early") for _ in range(2)] == [1, 0]
    gate.open()
    assert late_wakes(world) == []


@pytest.mark.parametrize("line", ["note: late", "Note: late", "\ufeffnote: late"])
def test_a_note_written_during_the_drain_becomes_a_wake_and_is_kept_until_a_digest_has_it(
    world, checkout, line
):
    gate = Gate(checkout)
    world.task("t1", "note: early", window=None)
    world.digest()
    with open(world.state / "t1.status", "a") as log:
        print(line, file=log)
    gate.open()
    (wake,) = late_wakes(world)
    assert wake.split("\t")[2] == "check"
    assert "1 line(s)" in wake
    late = f"t1 {line.removeprefix(chr(0xFEFF))}"
    assert late in report(world)
    assert "early" not in report(world)
    assert world.digest().lines.count(late) == 1
    checkout.settle()
    assert late not in world.digest().lines
    assert late not in report(world)


def test_the_wakes_command_gives_the_agent_the_lines_once(world, august):
    gate = Gate(august)
    world.digest()
    add_note(world, "late")
    gate.open()
    (wake,) = late_wakes(world)
    assert times_shown(world.agent.run("/bin/sh", "-c", wake.split("read them with ")[1]), "late") == 1
    assert times_shown(world.digest(), "late") == 0


def test_a_report_that_nobody_reads_keeps_its_lines(world, august):
    gate = Gate(august)
    world.digest()
    add_note(world, "late")
    gate.open()
    # The reader has gone before the report begins.
    gone = f"(until [ -e gone ]; do sleep 0.01; done; {world.commands}/fmstart report) | (exec <&-; : >gone)"
    assert world.agent.run("/bin/sh", "-c", gone).err == ""
    assert [times_shown(world.agent.run("fmstart", "report"), "late") for _ in range(2)] == [1, 0]


def test_a_report_fits_its_reader_and_the_rest_is_saved(world, august):
    world.harness, gate = "codex", Gate(august)
    world.digest()
    for number in range(300):
        add_note(world, f"late {number} {'word ' * 18}")
    world.write("state/zz.status", "note: starting\nfailed: last of all\n")
    gate.open()
    done = world.agent.run("fmstart", "report")
    assert len(done.raw) <= 10_000 and "zz failed: last of all" in done.lines
    copy = Path(done.lines[0].removeprefix("FULL REPORT: "))
    assert copy.read_text().count("crew note: late") == 300 and Path(f"{copy}.keep").exists()
    assert times_shown(world.agent.run("fmstart", "report"), "late") == 0


def test_a_second_note_in_the_same_words_is_new(world, august):
    gate = Gate(august)
    add_note(world, "again")
    world.digest()
    add_note(world, "again")
    gate.open()
    assert len(late_wakes(world)) == 1


@pytest.mark.parametrize(
    "line", ["RECORD DIVERGENCE: t1 is closed in its log only", "a line of a later tree"]
)
def test_a_line_that_we_do_not_know_is_news(world, september, line):
    gate = Gate(september, f"echo '{line}'")
    world.digest()
    gate.open()
    assert len(late_wakes(world)) == 1
    assert line in report(world)


def test_an_unknown_warning_after_the_decisions_is_news(world, august):
    august.script(GUARD, "echo 'WARNING: queued wakes pending'")
    world.task("t1", "blocked: on what?", window=None)
    lines = "'OPEN DECISIONS (still open):' 't1 blocked: on wh' 'WARNING: of a later tree'"
    august.script(DRAIN, f"printf '%s\\n' {lines}")
    world.digest()
    august.settle()
    assert len(late_wakes(world)) == 1
    assert "WARNING: of a later tree" in report(world)
    assert "t1 blocked" not in report(world)


@pytest.mark.parametrize(
    ("heading", "line"),
    [("OPEN DECISIONS (still open):", "blocked: on what?"), ("STATUS OUTCOME BACKSTOP (new):", "done: it")],
)
def test_a_late_line_that_the_drain_prints_without_passing_it_is_told_once(world, september, heading, line):
    world.task("t1", "working: on", window=None)
    september.script(DRAIN, f"""echo '{line}' >>"$state/t1.status"; echo '{heading}'; echo 't1 {line}'""")
    world.digest()
    september.settle()
    assert (len(late_wakes(world)), report(world).count(f"t1 {line}")) == (1, 1)


def test_a_note_that_the_agents_own_drain_gave_is_not_told_again(world, august):
    gate = Gate(august)
    world.digest()
    wait_for(gate.reached.exists)
    add_note(world, "late")
    log = (world.state / "crew.status").stat()
    world.write("state/.status-presentation-cursor", f"crew\t{log.st_dev}:{log.st_ino}\t{log.st_size}\n")
    gate.open()
    assert late_wakes(world) == []


def test_a_wake_that_only_the_drain_has_seen_is_news(world, august):
    row = "1700000000\t1\tcheck\tstartup-network\tcheck: finished"
    august.extend(NETWORK, f"""[ $1 != harvest ] || echo '{row}' >>"$state/.wake-queue" """)
    assert row not in world.digest().out
    august.settle()
    assert len(late_wakes(world)) == 1


def test_a_note_that_bash_prints_without_its_nul_is_no_news(world, august):
    world.task("t1", "note: a\0b", window=None)
    august.script(DRAIN, "echo 't1 note: ab'")
    world.digest()
    august.settle()
    assert late_wakes(world) == []


def test_a_drain_that_fails_or_passes_its_bound_after_the_digest_says_so(world, august):
    august.extend(DRAIN, HANG)
    assert is_whole(world.digest(env={"FM_SESSION_START_DRAIN_TIMEOUT": "3"}))
    august.settle()
    assert len(late_wakes(world)) == 1
    assert f"COMPANION_FAILED: {DRAIN}" in report(world)


def test_a_drain_that_gives_no_wakes_in_time_leaves_our_view_and_the_order_to_run_it(world, august):
    row = queue_wake(world)
    august.script(DRAIN, HANG)
    digest = world.digest(env={"FM_SESSION_START_TIMEOUT": "15"})
    assert is_whole(digest)
    wake, required = part(digest, "WAKE QUEUE")
    assert wake == row
    assert required.startswith("WAKE_DRAIN_REQUIRED: the drain has not given")


def test_a_pending_recovery_gets_its_acknowledgement_with_an_empty_queue(world, august):
    world.write("state/.watcher-down", "pending:downtime:g7\n")
    august.script(DRAIN, f'echo pending:handling:g7 >"$state/.watcher-down"; {HANG}')
    (line,) = part(world.digest(), "WAKE QUEUE")
    assert line.startswith("WAKE_ACK_REQUIRED:")
    assert line.endswith("bin/fm-wake-drain.sh --ack-through 0 --recovery-generation g7")


def test_the_next_start_prints_what_a_killed_drain_had_consumed(world, august):
    gate = Gate(august)
    consumed = world.dir / "consumed"
    august.extend(DRAIN, f"[ -e {consumed} ] || {{ : >{consumed}; {HANG}; }}")
    world.digest()
    add_note(world, "late")
    wait_for(gate.reached.exists)
    (world.dir / "open").touch()
    wait_for(consumed.exists)
    # The drain's keeper first, so that it cannot report the kill.
    psutil.Process(august.call(DRAIN).pid).parent().kill()
    for process in world.processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    august.settle()
    assert late_wakes(world) == []
    assert times_shown(world.digest(), "late") == 1
    august.settle()
    assert times_shown(world.digest(), "late") == 0


@pytest.mark.parametrize("mode", ["auto", "drain"])
@pytest.mark.parametrize("first", ["Note: passed over", "\ufeffnote: passed over"])
def test_a_note_that_the_drain_passes_over_survives_a_kill_and_30_later_notes(world, august, mode, first):
    world.task(
        "t1", first, *(f"note: number {number}" for number in range(30)), backend="herdr", window="s:p1"
    )
    # With no wake, the drain would begin only after the digest.
    queue_wake(world, "another.status")
    world.script("herdr", f"[ $1 = pane ] && exec {HANG}")
    env = {"FM_SESSION_START_WAKES": mode, "FM_SESSION_START_ENDPOINT_TIMEOUT": "600"}
    start = world.start("--source", "startup", "--max-bytes", "10000", env=env)
    cursors = world.state / ".status-presentation-cursor"
    wait_for(lambda: cursors.exists() and cursors.read_text(), "the drain to move its cursor")
    os.kill(start.pid, signal.SIGKILL)
    assert start.finish().out == ""
    august.settle()
    world.task("t1", window=None)
    lines = world.digest().lines
    assert lines.count(f"t1 {first.removeprefix(chr(0xFEFF))}") == 1
    assert [lines.count(f"t1 note: number {number}") for number in range(30)] == [1] * 30
