"""The native groups against those of the real tasks-axi."""

import datetime
import json
import random
import re

import pytest

from fmstart.home import backlog

FIELDS = ("--fields", "blocked_by,hold_kind,hold_reason,hold_until")
LISTINGS = {
    "in_flight": ("list", "--state", "in_flight", *FIELDS),
    "held": ("list", "--state", "held", *FIELDS),
    "blocked": ("list", "--state", "queued", "--blocked", *FIELDS),
    "ready": ("ready",),
}
TITLES = [
    "Fix login, quickly",
    "SHIP it",
    "SCOUTS",
    "DOCS-ONLY: é",
    'a "b" \\ (c)',
    "007",
    "x - y",
    "true",
    "(",
]
TAGS = [
    *(
        "(repo: web)",
        "(repo:a b )",
        "(x + repo: api)",
        "(repo: (p)",
        "(kind: scout)",
        "(kind:chore)",
        "(aside)",
    ),
    *("(priority: 2)", "(priority: 7)", "(since 2026-01-01)", "(merged 2026-13-45)", "(since then)"),
    *("(hold: ask first)", "(hold:x)", "(hold: a (b))", "(hold-kind: captain)", "(hold-kind: nope)"),
    *("(hold-until: 2001-01-01)", "(hold-until: 2999-01-01)", "(hold: wait) (hold-until: 2999-01-01)"),
    *("blocked-by: {}", "blocked-by:{}", "blocked-by: {} - why", "blocked-by: {},t1", "parent: {} - see"),
    "discovered-from: {}",
]
HEADINGS = ["## In flight", "## Queued", "##  QUEUED ", "## Done", "## done today", "## Notes", "### Queued"]
BULLETS = [*["- [ ] {} - "] * 9, "- [x] {} - ", "- [x] {} - ", "- **{}** - ", "* [ ] {} - ", "  - [ ] {} - "]


def generate(rng):
    def some_id():
        return f"t{rng.randrange(1200)}"

    # No id twice: tasks-axi then lists a row for its namesake's hold or blocker, where we give a note.
    unused = [f"t{number}" for number in rng.sample(range(1200), 1200)]
    lines = []
    for heading in rng.sample(HEADINGS * 4, len(HEADINGS) * 4):
        lines.append(heading)
        for _ in range(rng.randint(5, 40)):
            tags = [rng.choice(["", " ", " ", "  "]) + tag for tag in rng.choices(TAGS, k=rng.randint(0, 4))]
            rest = rng.choice(TITLES) + "".join(tag.format(some_id()) for tag in tags)
            lines.append(rng.choice(BULLETS).format(unused.pop()) + rest)
            lines += rng.choices(["", "  body", "prose", "  ## Queued"], k=rng.randint(0, 1))
    return rng.choice(["\n", "\r\n"]).join(lines)


def table(output, name):
    """The rows of one TOON table, as dicts."""
    found = re.search(rf"^{name}\[\d+\]\{{(.*)\}}:\n((?:  .*\n)*)", output, re.MULTILINE)
    rows = []
    for line in found[2].splitlines() if found else []:
        cells = re.findall(r'"(?:\\.|[^"\\])*"|[^,]+', line[2:])
        values = [json.loads(cell) if cell.startswith('"') else cell for cell in cells]
        rows.append(dict(zip(found[1].split(","), values, strict=True)))
    return [row | {"title": row["title"].partition("\n")[0]} for row in rows]


def as_listed(row, columns):
    values = row._asdict() | {"blocked_by": ",".join(row.blocked_by) or "none", "title": row.title[:80]}
    return {column: values[column] or "-" for column in columns}


@pytest.fixture
def tasks_axi(world, real):
    real("tasks-axi")
    return lambda *args: world.call("tasks-axi", *args, "--file", world.home / "data/backlog.md")


@pytest.mark.parametrize("seed", range(4))
def test_generated_backlogs_agree(world, tasks_axi, seed):
    text = generate(random.Random(seed))
    world.write("data/backlog.md", text)
    groups = backlog.group(text, datetime.date.today().isoformat())
    for name, args in LISTINGS.items():
        theirs = table(tasks_axi(*args), "ready" if name == "ready" else "tasks")
        assert theirs, name
        assert [as_listed(row, theirs[0]) for row in getattr(groups, name)] == theirs, name


def test_a_followup_that_tasks_axi_wrote_is_read(world, tasks_axi):
    def document(name, **fields):
        return world.write(f"{name}.json", json.dumps(fields))

    def groups():
        return backlog.group(path.read_text(), "2026-01-01")

    path = world.write("data/backlog.md", "## In flight\n## Queued\n## Done\n")
    later = "2999-01-01T00:00:00Z"
    request = document(
        "request",
        request_id="req-1",
        platform="x",
        context_binding={"version": "ctx1", "value": "ctx1_abcdefgh12345678"},
        public_safe_summary="Report the fix, café",
        received_at="2026-01-01T00:00:00Z",
        followup_expires_at=later,
        reservation_expires_at=later,
    )
    expected = document(
        "expected",
        type="pr-merged",
        project="web",
        required_deliverables=["pr_url"],
        completion_policy="all-required",
    )
    tasks_axi(
        *("public-followup", "add", "p1", "--purpose", "promised-final", "--expires-at", later),
        *("--request-context-file", request, "--expected-final-file", expected),
    )
    assert groups() == ([], [], [], [], [], 0, [])

    work = {"home_id": "main", "task_id": "w1"}
    relation = document(
        "relation", relation_id="rel-1", work_ref=work, role="fulfills", required=True, generation=1
    )
    tasks_axi("public-followup", "bind-work", "p1", "--relation-file", relation)
    event = document(
        "event",
        schema_version=1,
        event_id="e1",
        obligation_id="p1",
        relation_id="rel-1",
        generation=1,
        source_home_id="main",
        work_id="w1",
        outcome_type="pr-merged",
        deliverables={"pr_url": "https://example.invalid/o/r/pull/1"},
        public_safe_outcome="Merged",
        occurred_at="2026-01-02T00:00:00Z",
        successor=None,
    )
    tasks_axi("public-followup", "work-event", "p1", "--event-file", event)
    [theirs] = table(tasks_axi("ready"), "ready_public_followups")
    assert theirs.pop("delivery_state") == "ready"
    assert [as_listed(row, theirs) for row in groups().public_ready] == [theirs]


def test_the_reason_that_tasks_axi_reads_for_an_edge_is_kept(world, tasks_axi):
    rows = ["x - Schema", "a - Build blocked-by: x - waits for the schema", "b - Ship parent: a - one half"]
    rows += ["c - Test blocked-by: gone - needs (a) box blocked-by: x blocked-by: a - and (repo: this)"]
    world.write("data/backlog.md", "## Queued\n" + "".join(f"- [ ] {row}\n" for row in rows))
    world.write("data/learnings.md", "padding\n" * 2000)
    # tasks-axi prints no reason, but writes each row anew from what it read.
    tasks_axi("render")
    lines = [
        "- a - Build (blocked-by: x - waits for the schema)",
        "- b - Ship (parent: a - one half)",
        "- c - Test (blocked-by: x) (was blocked-by: gone - needs (a) box) "
        "(blocked-by: a - and (repo: this))",
    ]
    for budget in ("0", "10000"):
        assert {*lines} <= {*world.digest("--max-bytes", budget).lines}
    [row, _] = json.loads(world.digest("--format", "json").out)["fleet"]["backlog"]["groups"]["blocked"]
    assert row["edges"] == [{"kind": "blocked-by", "id": "x", "reason": "waits for the schema"}]
