"""What the compact text and the pages keep, and in which order."""

import cProfile
import pstats

import pytest

from fmstart.model import Decision, Failed, Lock, Unread
from tests.delivery.digests import (
    ACK,
    BULK,
    digest,
    document,
    fleet,
    omissions,
    row,
    saved_path,
    task,
    verdicts,
    wake,
)


def test_a_text_that_just_fits_is_printed_whole_and_not_saved(deliver, tmp_path):
    made = digest(tasks=fleet(20))
    size = len(deliver(made, 0).text.encode())
    assert (got := deliver(made, size)).text == got.full
    assert list(tmp_path.rglob("*.txt")) == []
    assert saved_path(deliver(made, size - 1).text).read_text() == got.full


EARLIER = "wake annotation: unread wake-EVENT since last drain, not current state: t0001.status:"


@pytest.mark.parametrize(
    "flood",
    [
        {"unread": [Unread("t0001", f"note: {n} {'x' * 70}") for n in range(200)]},
        {"consumed": [f"{EARLIER} working: step {n}" for n in range(200)]},
    ],
)
def test_previewed_notes_and_earlier_progress_crowd_out_no_verdict(deliver, flood):
    text = deliver(
        digest(tasks=fleet(25), decisions=[Decision("t0002", "k", "blocked", "x")], **flood), 10_000
    ).text
    assert len(verdicts(text)) == 25
    assert "t0002 [key=k] blocked: x" in text and "Watch the fleet" in text


def test_backlog_rows_stand_below_the_fleets_heading(deliver):
    text = deliver(digest(tasks=fleet(2), ready=[row("r1")], context=[BULK]), 10_000).text
    assert text.index("\nFLEET STATE\n") < text.index("\ndata/backlog.md, ready")


def test_tasks_are_cut_by_concern_and_then_by_age_but_never_by_name(deliver):
    troubled = [
        task("z6", "dead"),
        task("z5", "error", note="no answer"),
        task("z4", last="failed: tests"),
        task("z3", last="blocked: no key"),
        task("z2", note="shell only"),
        task("z1", "unknown"),
    ]
    tasks = sorted([*fleet(900), *troubled, task("y-recent", modified=2.0)])
    text = deliver(digest(tasks=tasks), 2_000).text
    assert list(verdicts(text))[:7] == ["z6", "z5", "z4", "z3", "z2", "z1", "y-recent"]
    assert "\nz3 alive, blocked\nz2 alive, shell only\n" in text


@pytest.mark.parametrize("drained", [False, True])
def test_decisions_are_not_cut_by_name_either(deliver, drained):
    tasks = [*fleet(200), task("y-recent", modified=2.0), task("z-dead", "dead")]
    decisions = [Decision(each.id, "api", "needs-decision", "which one?") for each in tasks]
    printed = ["OPEN DECISIONS (still open):", *(each.line for each in decisions)] if drained else []
    got = deliver(digest(tasks=tasks, decisions=decisions, consumed=printed), 2_000)
    assert "\nz-dead [key=api] " in got.text and "\ny-recent [key=api] " in got.text
    assert omissions(got.text, got.full)["open decision(s)"].count + got.text.count("[key=api]") == 202
    assert "\nOPEN DECISIONS (" in got.text


def test_a_backend_that_is_down_is_not_crowded_out_by_its_own_tasks(deliver):
    down = "BACKEND DOWN: tmux, with all its 2000 task(s): no server running"
    assert f"\n{down}\n" in deliver(digest(tasks=fleet(2_000, "dead"), findings=[down]), 10_000).text


def test_a_failed_stage_is_in_the_first_2000_bytes_however_many_alarms_come_before(deliver):
    made = digest(alarms=[f"●  alarm {n} {'x' * 100}" for n in range(30)], context=[BULK])
    made.records["fleet-state"] = Failed("OSError: no such luck")
    head = deliver(made, 10_000).text.encode()[:2_000].decode(errors="ignore")
    assert '●  STAGE FAILED: "fleet-state"' in head and "\nfleet: not read\n" in head


def test_the_count_of_omissions_does_not_crowd_out_the_acknowledgement(deliver):
    made = digest(
        home="/" + "h" * 200,
        consumed=["t note: once", "UNREAD STATUS (new):", "●  alarm", ACK],
        wakes=[wake(1)],
        decisions=[Decision("t", "api", "blocked", "why")],
        bootstrap=["MISSING: gh"],
        tasks=fleet(5),
        findings=["IN FLIGHT WITHOUT A TASK: x"],
        held=[row("held")],
        network=["done"],
        context=[document(f"a-context-file-with-a-long-name-of-its-own-{n}", BULK.lines) for n in range(5)],
    )
    # A longer cause leaves less room, down to just enough for the counts.
    for length in range(0, 180, 20):
        made.records["lock"] = Lock(False, None, "claude", "c" * length, [])
        assert ACK in deliver(made, 2_000, pages=1).text


def test_a_context_file_is_whole_or_absent_and_a_large_one_does_not_keep_out_a_small_one(deliver):
    got = deliver(digest(context=[BULK, document("captain", ["short", "and whole"])]), 10_000)
    assert "\ndata/captain.md\nshort\nand whole\n" in got.text and BULK.lines[0] not in got.text
    assert omissions(got.text, got.full) == {"file, data/learnings.md": (1, BULK.lines)}


def test_one_long_line_is_shortened_and_says_where_it_is_whole(deliver):
    long = wake(1, "x" * 20_000)
    got = deliver(digest(wakes=[long, wake(2)], tasks=[task("sick", "dead")]), 10_000)
    assert "x [truncated]\n" in got.text and wake(2).line in got.text and "sick dead" in got.text
    assert omissions(got.text, got.full, "shortened")["wake(s)"] == (1, [long.line])


def test_a_long_cause_of_a_refused_lock_is_not_lost(deliver):
    cause = f"firstmate's scripts are not in /{'long/' * 40}; set FM_ROOT_OVERRIDE"
    assert cause in deliver(digest(lock=Lock(False, None, "claude", cause, []), context=[BULK]), 10_000).text


def test_pages_that_cannot_hold_everything_hold_what_matters_and_count_the_rest(deliver):
    tasks = [*fleet(500), task("z-dead", "dead")]
    ready = [row(f"ready-{n}", "x" * 200) for n in range(300)]
    got = deliver(digest(tasks=[*tasks, *fleet(300, name="u")], ready=ready, context=[BULK]), 10_000, pages=2)
    pages = "".join(got.pages)
    assert "\n--- z-dead ---\n" in pages and "ready-" not in pages and BULK.lines[0] not in pages
    assert "PAGE 1 of 3." in got.text and "need not read" not in got.text
    rest = omissions(got.pages[-1], got.full)
    one_line = omissions(got.pages[-1], got.full, "shortened")["task(s)"]
    assert one_line.count + pages.count(" ---\n") == 801
    assert rest["file, data/learnings.md"].lines == BULK.lines


def test_a_file_too_large_for_the_pages_does_not_keep_out_the_next(deliver):
    captain = document("captain", [f"preference {n}" for n in range(1_000)])
    pages = "".join(deliver(digest(context=[BULK, captain]), 10_000, pages=8).pages)
    assert set(captain.lines) <= set(pages.split("\n")) and BULK.lines[0] not in pages


def test_a_line_longer_than_a_page_goes_on_in_the_next(deliver):
    line = "".join(f"{n}🚢" for n in range(4_000))
    got = deliver(digest(context=[document("captain", [line])]), 10_000, pages=8)
    parts = [text for page in got.pages for text in page.split("\n") if "🚢" in text]
    assert "".join(part.removeprefix("...").removesuffix(" [continued]") for part in parts) == line


@pytest.mark.parametrize("grown", ["tasks", "held"])
def test_the_work_grows_no_faster_than_the_fleet_and_the_backlog(deliver, grown):
    def calls(count):
        made = digest(**{grown: fleet(count) if grown == "tasks" else [row(f"r{n}") for n in range(count)]})
        with cProfile.Profile() as profile:
            got = deliver(made, 10_000, pages=2)
        # Pages that hold everything take fewer passes, so both sizes must overflow them.
        assert "The pages had no room" in got.pages[-1]
        return pstats.Stats(profile).total_calls

    assert calls(8_000) < 5 * calls(2_000)
