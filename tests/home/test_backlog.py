import base64
import json
import random

import pytest

from fmstart.home import backlog
from fmstart.home.files import MIB, decode

TODAY = "2026-09-10"
CLEAN = """# Backlog

## In flight
- [ ] a1 - Fix login (repo: web) (kind: ship) (since 2026-09-01)
  A body.

  - [ ] step - part of the body
- **a2** - SCOUT the cache (hold: ask) (hold-kind: captain)

## Queued
- [ ] q1 - Second half blocked-by: a1 blocked-by: d1 blocked-by: unknown
- [ ] q2 - Later (hold: freeze) (hold-until: 2026-09-11)
- [ ] q3 - Now (hold: freeze) (hold-until: 2026-09-10)
- [ ] q4 - Free blocked-by: d1 - it landed

## Done (last 10)
- [x] d1 - Old (merged 2026-08-01)
- anything at all

## Ideas
- [ ] i1 - not a task
"""


def group(text):
    return backlog.group(text, TODAY)


def ids(groups):
    return [" ".join(row.id for row in rows) for rows in groups[:5]]


def marker(summary="Tell them", state="ready"):
    fields = {"request": {"public_safe_summary": summary}, "delivery": {"state": state}}
    encoded = base64.urlsafe_b64encode(json.dumps(fields).encode()).decode().rstrip("=")
    return f"  <!-- tasks-axi:public-followup/v1:{encoded} -->"


def test_the_groups():
    groups = group(CLEAN)
    assert ids(groups) == ["a1 a2", "a2 q2", "q1", "q3 q4", ""]
    assert (groups.done, groups.notes) == (1, [])
    assert [row[:10] for row in groups.in_flight] == [
        ("a1", "in_flight", "Fix login", "ship", "web", [], "", "", "", 4),
        ("a2", "in_flight", "SCOUT the cache", "scout", "", [], "captain", "ask", "", 8),
    ]
    assert groups.blocked[0].blocked_by == ["a1"]


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN.replace("# Backlog\n\n## In flight", "## In flight\n\n"),
        CLEAN.replace("In flight", "IN FLIGHT").replace("Queued", " queued\t"),
        CLEAN.replace("\n", " \n"),
        CLEAN.replace("# Backlog", "Some title"),
        CLEAN.replace("# Backlog", "# Queued work"),
        CLEAN.partition("\n- anything")[0],
    ],
    ids=["crlf", "bom", "case", "trailing-spaces", "plain-title", "title-like-a-heading", "no-last-newline"],
)
def test_ordinary_variants_change_nothing(variant):
    assert group(decode(variant.encode())) == group(CLEAN)


def test_blank_lines_only_move_the_rows():
    spaced = group(CLEAN.replace("\n", "\n \n\n"))
    assert (ids(spaced), spaced.notes) == (ids(group(CLEAN)), [])


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("T (repo: a) (repo: b)", {"title": "T", "repo": "b"}),
        ("T(kind:x)(priority:4)  (done 2026-99-99) ", {"title": "T", "kind": "x"}),
        ("T (local + repo: a b )", {"title": "T", "repo": "a b"}),
        ("T (repo: a) (priority: 5)", {"title": "T (repo: a) (priority: 5)", "repo": ""}),
        ("T (repo: a) and more", {"repo": ""}),
        ("T (hold: a (b))", {"hold_reason": ""}),
        ("T (hold-kind: load) (hold-until: 2999-01-01)", {"title": "T", "hold_kind": "", "hold_until": ""}),
        ("T (hold: x) (hold-kind: other)", {"hold_reason": ""}),
        ("T (hold: fm-hold-v1:YSAow6kpCmI=)", {"hold_reason": "a (é)\nb"}),
        ("T (hold: fm-hold-v1:/w==)", {"hold_reason": "fm-hold-v1:/w=="}),
        ("T (hold: fm-hold-v1:é!)", {"hold_reason": "fm-hold-v1:é!"}),
        ("T blocked-by: c (repo: a) blocked-by:b", {"title": "T", "repo": "a", "blocked_by": ["c", "b"]}),
        ("T blocked-by: b - why (repo: a)", {"title": "T", "repo": "", "blocked_by": ["b"]}),
        ("T blocked-by: b - why blocked-by: c - too", {"title": "T", "blocked_by": ["b", "c"]}),
        ("T blocked-by: b,c", {"title": "T blocked-by: b,c", "blocked_by": []}),
        ("T parent: b discovered-from: c", {"title": "T", "blocked_by": []}),
        ("DOCS-ONLY: readme", {"kind": "docs"}),
        ("PERSISTENT SECONDMATE", {"kind": "secondmate"}),
        ("SHIPPING costs", {"kind": "task"}),
        ("SHIP it (kind: scout)", {"kind": "scout"}),
        ("", {"title": "", "kind": "task"}),
        ("a\u2028b\x0cc", {"title": "a\u2028b\x0cc"}),
    ],
)
def test_tags(rest, expected):
    row = group(f"## In flight\n- [ ] a - {rest}\n- [ ] b - x\n- [ ] c - x\n").in_flight[0]
    assert {name: getattr(row, name) for name in expected} == expected


def test_two_open_rows_with_one_id_get_a_note():
    groups = group("## In flight\n- [ ] a - x\n## Queued\n- [ ] a - y\n")
    assert groups.notes == ["line 4: the open row on line 2 has the same id: - [ ] a - y"]


def test_the_last_row_of_an_id_says_whether_it_blocks():
    queued, done = "## Queued\n- [ ] a - x\n- [ ] b - x blocked-by: a\n", "## Done\n- [x] a - x\n"
    assert (ids(group(queued + done))[2], ids(group(done + queued))[2]) == ("", "b")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("* [ ] a - x", 'start with "- "'),
        ("1. x", 'start with "- "'),
        ("-[ ] a - x", 'start with "- "'),
        ("[ ] a - x", 'start with "- "'),
        ("- a - x", '"- [ ] "'),
        ("- [] a - x", '"- [ ] "'),
        ("- [x] a - x", "not under Done"),
        ("- **a** - x", "only under In flight"),
        ("  - [ ] a - x", "indented"),
        ("\t- [ ] a - x", "indented"),
        ("- [ ] a – x", "plain hyphen"),
        ("- [ ] a", "plain hyphen"),
        ("- [ ] é - x", "an id of ASCII"),
        ("- [ ]  a - x", "one space"),
    ],
)
def test_an_item_that_is_no_task_gets_a_note(line, cause):
    groups = group(f"## Queued\nProse.\n---\n{line}\n- [ ] b - x\n")
    [note] = groups.notes
    assert note.startswith("line 4: not a task row (")
    assert note.endswith(f": {line.strip()}")
    assert cause in note
    assert ids(groups)[3] == "b"


@pytest.mark.parametrize(
    "heading",
    [
        "# In flight",
        "### Queued",
        "## In-flight",
        "## Queued:",
        "##Queued",
        "## Queued (2)",
        "**Queued**",
        "Queue:",
    ],
)
@pytest.mark.parametrize("before", ["# Backlog", "## Done"])
def test_rows_under_a_near_miss_heading_get_one_note(before, heading):
    [note] = group(f"{before}\n{heading}\n- [ ] a - x\n- [ ] b - x\n").notes
    assert note.startswith('line 2: this is not the heading "## ')
    assert note.endswith(heading)


def test_a_near_miss_says_where_its_rows_went():
    groups = group("## In flight\n### Queued\n- [ ] a - x\n")
    assert ids(groups)[0] == "a"
    assert "belong to In flight" in groups.notes[0]


@pytest.mark.parametrize("text", ["\n- [ ] a - x\n- [ ] b - x", "## Todo\n* a\n## Done\n- [x] b - x"])
def test_rows_with_no_heading_for_them_get_one_note(text):
    [note] = group(text).notes
    assert note.startswith('line 2: no "## In flight" or "## Queued" heading')


@pytest.mark.parametrize("text", ["", "# Backlog\n", "## Done\n- [x] a - x", "## Queued\n### Queued later\n"])
def test_a_backlog_with_no_open_work_has_no_notes(text):
    assert group(text).notes == []


def test_notes_past_the_limit_are_counted():
    notes = group("## Queued\n" + "* x\n" * (backlog.NOTE_LIMIT + 5)).notes
    assert notes[backlog.NOTE_LIMIT :] == [
        f"5 more line(s) with a problem, from line {backlog.NOTE_LIMIT + 2} on"
    ]


def test_only_an_unblocked_followup_that_is_ready_is_listed():
    row = "- [ ] {} - private (repo: web) (kind: public-followup){}\n{}\n".format
    groups = group(
        "## Queued\n"
        + row("a", "", marker())
        + row("b", "", marker(state="intent"))
        + row("c", " blocked-by: a", marker("Half \ud800"))
    )
    assert (ids(groups), groups.notes) == (["", "", "c", "", "a"], [])
    assert [(r.title, r.repo) for r in groups.public_ready + groups.blocked] == [
        ("Tell them", ""),
        ("Half ?", ""),
    ]


@pytest.mark.parametrize(
    ("tags", "body", "cause"),
    [
        ("(kind: public-followup)", "", "one marker"),
        ("(kind: public-followup)", "  text\n" + marker(), "one marker"),
        ("(kind: public-followup)", marker().replace("v1", "v2"), "version 1"),
        ("(kind: public-followup)", "  <!-- tasks-axi:public-followup/v1:W10 -->", "does not decode"),
        ("(kind: public-followup)", "  <!-- tasks-axi:public-followup/v1:A -->", "does not decode"),
        ("(kind: public-followup)", marker(summary=7), "does not decode"),
        ("(kind: public-followup)", marker(state="posted"), "not under Done"),
        ("(kind: public-followup) (hold: x)", marker(), "neither held"),
        ("(kind: ship)", marker(), "the kind is not"),
    ],
)
def test_an_invalid_followup_costs_a_note_and_no_other_row(tags, body, cause):
    groups = group(f"## Queued\n- [ ] a - x {tags}\n{body}\n- [ ] b - x\n")
    [note] = groups.notes
    assert note.startswith("line 2: invalid public follow-up")
    assert cause in note
    assert (groups.public_ready, groups.ready[-1].id) == ([], "b")


@pytest.mark.parametrize(
    "piece",
    [
        *(
            " ",
            "(",
            ")",
            "+ ",
            "(+",
            "(repo: ",
            "(kind: x)",
            "(hold: x)",
            "(since 2026-01-01)",
            "1",
            "#",
            "- ",
        ),
        *(
            "parent:",
            "parent:a ",
            "parent:a - ",
            " blocked-by: a",
            " blocked-by: a - b",
            "(kind: x) parent: a",
        ),
    ],
)
def test_a_huge_line_is_no_trouble(piece):
    # Anything quadratic would take hours at this length.
    run = piece * (MIB // 4 // len(piece))
    lines = [
        run,
        "## Queued",
        *(f"- [ ] a - x{run}{end}" for end in ("", ")", "!")),
        f"- [ ] b - parent: {run}",
    ]
    groups = group("\n".join(lines))
    assert len(groups.ready) + len({row.line for row in groups.held + groups.blocked}) == 4


@pytest.mark.parametrize("seed", range(10))
def test_no_text_raises_and_no_open_row_is_lost(seed):
    rng = random.Random(seed)
    pieces = [*CLEAN.split(" "), *" ()[]#*-:\n\r\t\0\ufeffé", "(hold: fm-hold-v1:", "\n" + marker()]
    pieces += ["\n- [ ] ", "\n- [ ] a - ", " (kind: public-followup)"] * 5
    for _ in range(200):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 60)))
        assert all("\n" not in note for note in group(text).notes)
        lines = ["## In flight", *text.replace("#", "").split("\n")]
        groups = group("\n".join(lines))
        seen = {row.line for row in groups.in_flight} | {int(note[5:].split(":")[0]) for note in groups.notes}
        assert seen >= {number for number, line in enumerate(lines, 1) if line.startswith("- [ ]")}
