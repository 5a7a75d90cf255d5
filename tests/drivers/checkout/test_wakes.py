"""When the checkout's drain runs, and what becomes of the lines that it consumes."""

import os
import signal

import pytest

from tests.support.reading import part
from tests.support.stand_ins import (
    ACK,
    BOOTSTRAP,
    DRAIN,
    GUARD,
    HANG,
    NETWORK,
    OUTCOME,
    SEPTEMBER,
    UNREAD,
    queue_wake,
)
from tests.support.world import wait_for

HELD = "## Queued\n- [ ] {} - Choose (hold: ask the captain) (hold-kind: captain){}\n"
SHOWN = "all of the log has been shown"
RESOLVED = {"t1.status": "resolved [key=k1]: yes\n"}
OWED = {
    "a queued row": {".wake-queue": "1\t1\tcheck\tk\tcheck: k\n"},
    "a malformed row": {".wake-queue": "half a row\n"},
    "a pending marker": {".watcher-down": "pending:downtime:g\n"},
    "an announced marker": {".watcher-down": "announced:handling:g\n"},
    "a malformed marker": {".watcher-down": "?\n"},
    "a note": {"t1.status": "note: look\nworking: on\n"},
    "a pending reply's resolution": {"t1.status": "resolved [key=pending-reply-1]: pending-reply-done: ok\n"},
    "a cursor of another file": {"t1.status": "note: look\n", ".status-presentation-cursor": "t1\t1:1\t11\n"},
    "a log that cannot be read": {"t1.status/x": ""},
    "a branch outcome": {"branch-outcomes.jsonl": "{}\n"},
    "a resolved key that is held": RESOLVED | {"../data/backlog.md": HELD.format("k1", "")},
    "a resolved decision that is held": RESOLVED | {"../data/backlog.md": HELD.format("t1-decision-k1", "")},
    "a hold that has expired": RESOLVED
    | {"../data/backlog.md": HELD.format("k1", " (hold-until: 2001-01-01)")},
    "a backlog that cannot be read": RESOLVED | {"../data/backlog.md/x": ""},
    "a backlog kept elsewhere": RESOLVED | {"../.tasks.toml": 'backend = "other"\n'},
}
NOT_OWED = {
    "an empty home": {},
    "an empty queue": {".wake-queue": "", "branch-outcomes.jsonl": ""},
    "an acknowledged marker": {".watcher-down": "acked:handling:g\n"},
    "routine lines": {"t1.status": "working: on\npaused: a while\nnotes are free text\n"},
    "a note that was shown": {"t1.status": "note: look\n", SHOWN: ""},
    "an outcome that was shown": {"t1.status": "done: shipped\n", SHOWN: ""},
    "a resolved key that is not held": RESOLVED | {"../data/backlog.md": HELD.format("other", "")},
}


def arrange(world, files):
    world.task("t1", window=None)
    for name, content in files.items():
        if name == SHOWN:
            log = (world.state / "t1.status").stat()
            world.write(
                "state/.status-presentation-cursor", f"t1\t{log.st_dev}:{log.st_ino}\t{log.st_size}\n"
            )
        else:
            world.write(f"state/{name}", content)


def wakes(world, mode):
    lines = part(world.digest(env={"FM_SESSION_START_WAKES": mode}), "WAKE QUEUE")
    wait_for(lambda: not world.processes(), "the detached work to end")
    return lines


@pytest.mark.parametrize("reason", OWED)
def test_what_is_owed_is_announced_by_preview(world, september, reason):
    arrange(world, OWED[reason])
    september.script(DRAIN, "echo drained")
    (required,) = [line for line in wakes(world, "preview") if line.startswith("WAKE_DRAIN_REQUIRED:")]
    assert required.endswith(f" {world.home}/bin/{DRAIN}")
    assert not september.calls(DRAIN)


@pytest.mark.parametrize("case", NOT_OWED)
def test_with_nothing_owed_there_are_only_the_guards_alarms(world, september, case):
    arrange(world, NOT_OWED[case])
    september.script(GUARD, "echo 'WARNING: an alarm' >&2")
    assert wakes(world, "preview") == wakes(world, "auto") == ["(no queued wakes)", "WARNING: an alarm"]
    assert len(september.calls(DRAIN)) == 1


def test_an_outcome_is_shown_only_where_the_drain_would_present_it(world, checkout):
    world.task("t1", "needs-decision: which?", "done: shipped", window=None)
    lines = wakes(world, "auto")
    newer = checkout.generation == SEPTEMBER
    assert ("t1 done: shipped" in lines) == newer
    assert ("t1 needs-decision: which?" in lines) != newer


def test_drain_mode_drains_with_nothing_owed_and_preview_mode_asks_for_nothing(world, checkout):
    assert wakes(world, "preview") == wakes(world, "drain") == ["(no queued wakes)"]
    assert len(checkout.calls(DRAIN)) == 1


@pytest.mark.parametrize(("mode", "heading"), [("drain", []), ("auto", [UNREAD])])
def test_the_preview_consumes_nothing_and_the_drain_shows_a_note_once(world, checkout, mode, heading):
    row = queue_wake(world)
    world.task("t1", "note: look", window=None)
    assert {row, "t1 note: look"} <= {*wakes(world, "preview")} & {*wakes(world, "preview")}
    assert not (world.state / ".status-presentation-cursor").exists()
    assert wakes(world, mode) == [row, ACK, *heading, "t1 note: look"]
    assert wakes(world, mode) == [row, ACK]


@pytest.mark.parametrize("mode", ["auto", "drain"])
def test_the_guard_speaks_once_when_the_drain_runs_it(world, august, mode):
    queue_wake(world)
    august.script(GUARD, "echo 'WARNING: an alarm' >&2")
    assert wakes(world, mode).count("WARNING: an alarm") == 1


def test_a_note_that_arrives_during_bootstrap_is_shown(world, august):
    world.task("t1", "working: on", window=None)
    august.script(BOOTSTRAP, f'until grep -q {GUARD} "$calls"; do sleep 0.01; done')
    august.extend(BOOTSTRAP, "echo 'note: just now' >>state/t1.status")
    assert wakes(world, "auto") == [UNREAD, "t1 note: just now"]


def test_decisions_that_the_drain_left_out_are_added(world, august):
    world.task("t1", "blocked [key=a]: one", "blocked [key=b]: two", window=None)
    august.script(DRAIN, "echo 't1 [key=a] blocked: one'; echo 'OPEN DECISIONS: 1 more omitted (byte cap)'")
    lines = wakes(world, "drain")
    assert lines.count("t1 [key=a] blocked: one") == lines.count("t1 [key=b] blocked: two") == 1


@pytest.mark.parametrize("line", ["\ufeffnote: look", "Note: look"])
def test_a_note_that_the_drain_does_not_recognise_is_added(world, checkout, line):
    world.task("t1", line, "note: plain", window=None)
    missed = f"t1 {line.removeprefix(chr(0xFEFF))}"
    assert wakes(world, "drain") == ["t1 note: plain", "UNREAD STATUS (left out by the drain):", missed]


def test_a_previewed_decision_says_how_to_answer_it(world, august):
    world.task("t1", "blocked [key=a]: one", window=None)
    *_, decision, hint = wakes(world, "auto")
    assert decision == "t1 [key=a] blocked: one"
    assert "--resolve-key <key>" in hint


def test_a_read_only_session_previews_and_never_drains(world, checkout):
    row = queue_wake(world)
    digest = world.shell().run("fm-session-start", env={"FM_SESSION_START_WAKES": "drain"})
    assert row in part(digest, "WAKE QUEUE")
    assert "WAKE_DRAIN_REQUIRED" not in digest.out
    assert not checkout.calls(DRAIN)


def hang_once(checkout, script, when="true"):
    """Returns the file that appears when the script has done its work and hangs."""
    hung = checkout.world.dir / "hung"
    checkout.extend(script, f"if {when} && [ ! -e {hung} ]; then : >{hung}; {HANG}; fi")
    return hung


def kill_at(start, hung, number=signal.SIGKILL):
    wait_for(hung.exists, "the script to hang")
    os.kill(start.pid, number)
    return start.finish()


@pytest.mark.parametrize(("mode", "stuck_in"), [("drain", DRAIN), ("drain", NETWORK), ("auto", NETWORK)])
def test_a_note_consumed_by_a_killed_run_is_printed_by_the_next_start_only(world, checkout, mode, stuck_in):
    queue_wake(world)
    world.task("t1", "note: shown once", window=None)
    hung = hang_once(checkout, stuck_in, '[ "$1" != start ]')
    start = world.start("--source", "startup", "--max-bytes", "10000", env={"FM_SESSION_START_WAKES": mode})
    assert kill_at(start, hung).out == ""
    checkout.settle()
    assert "t1 note: shown once" not in world.digest("--read-only").lines
    lines = wakes(world, "auto")
    assert lines.count("t1 note: shown once") == 1
    assert [line for line in lines if line.startswith("WAKE_ACK_REQUIRED:")] == [ACK]
    assert "t1 note: shown once" not in wakes(world, "auto")


def test_a_cancelled_run_prints_what_the_drain_had_consumed(world, august):
    world.task("t1", "note: shown once", window=None)
    hung = hang_once(august, DRAIN)
    cancelled = kill_at(world.start(env={"FM_SESSION_START_WAKES": "drain"}), hung, signal.SIGTERM)
    assert "STARTUP TRUNCATED" in cancelled.out
    assert "t1 note: shown once" in cancelled.lines
    assert "t1 note: shown once" not in wakes(world, "auto")


@pytest.mark.parametrize(("script", "verb"), [(OUTCOME, "startup-replay"), (NETWORK, "harvest")])
def test_the_replay_and_the_harvest_of_a_killed_run_are_printed_too(world, september, script, verb):
    september.script(script, "echo only this once")
    hung = hang_once(september, script, f'[ "$1" = {verb} ]')
    pi = world.shell("pi")
    kill_at(pi.start("fm-session-start"), hung)
    september.settle()
    september.script(script, "")
    assert pi.run("fm-session-start").lines.count("only this once") == 1


@pytest.mark.parametrize("line", ["PR ready for review", "blocked [key=a b]: x"])
def test_an_outcome_in_free_text_or_with_a_bad_key_is_owed(world, september, line):
    world.task("t1", line, window=None)
    assert any(text.startswith("WAKE_DRAIN_REQUIRED:") for text in wakes(world, "preview"))


def test_a_queue_that_would_block_the_drain_is_not_drained(world, august):
    os.mkfifo(world.state / ".wake-queue")
    august.script(DRAIN, "echo drained")
    assert wakes(world, "auto") == ["state/.wake-queue: UNREADABLE (a FIFO, not a regular file)"]


def test_a_drain_that_succeeds_in_silence_hides_no_decision_and_no_gap(world, august):
    world.task("t1", "blocked: still", window=None)
    (world.state / "t2.status").symlink_to("t1.status")
    august.script(DRAIN, "exit 0")
    lines = wakes(world, "drain")
    assert "t1 blocked: still" in lines
    assert any(line.startswith("t2: decisions were not folded") for line in lines)
    assert "(no queued wakes)" not in lines


def test_a_decision_that_was_answered_during_the_drain_is_not_shown(world, august):
    world.task("t1", "blocked: for now", window=None)
    august.script(DRAIN, "echo 'resolved: ok' >>state/t1.status")
    assert wakes(world, "drain") == ["(no queued wakes)"]


@pytest.mark.parametrize(("says", "cursor"), [("WAKE DRAIN SKIPPED: busy", ""), ("", "damaged\n")])
def test_a_drain_that_could_not_present_gains_the_preview(world, august, says, cursor):
    world.task("t1", "note: look", window=None)
    world.write("state/.status-presentation-cursor", cursor)
    august.script(DRAIN, f"echo '{says}'")
    assert "t1 note: look" in wakes(world, "drain")


def test_what_bootstrap_printed_survives_a_cancellation(world, august):
    august.script(BOOTSTRAP, f"echo 'BACKLOG_RECONCILE: moved t1'; touch said; {HANG}")
    start = world.start()
    wait_for((world.home / "said").exists)
    os.kill(start.pid, signal.SIGTERM)
    assert "BACKLOG_RECONCILE: moved t1" in start.finish().lines
