"""Each page can be read alone, and spends no bytes on what the agent never acts on."""

import re

import pytest

from fmstart.model import Block, Decision, Engine, Unread
from tests.delivery.digests import BULK, HELD, digest, document, fleet, task

LEARNINGS = document("learnings", BULK.lines[:1_000])
ANNOTATION = "wake annotation: unread wake-EVENT since last drain, not current state:"


def with_tail(made, *tail):
    return made._replace(
        status_tail=list(tail), headline=tail[-1], status=made.status._replace(last=tail[-1])
    )


def block(got, name):
    return re.search(rf"(?s)\n--- {name} ---\n(.*?)\n(?:--- |\n|\(end of)", "".join(got.pages))[1].split("\n")


@pytest.mark.parametrize("budget", [2_000, 3_333, 10_000])
def test_every_line_of_a_page_stands_under_its_own_heading(deliver, budget):
    tasks = [with_tail(each, *(f"working: {each.id} step {n}" for n in range(9))) for each in fleet(30)]
    decisions = [Decision(each.id, f"k{n}", "blocked", "x" * 100) for each in tasks for n in range(3)]
    got = deliver(digest(tasks=tasks, decisions=decisions, context=[LEARNINGS]), budget, pages=31)
    assert "need not read" in got.text
    for page in got.pages:
        above = ""
        for line in page.split("\n"):
            if step := re.match(r"working: (\S+) step", line):
                assert "\nFLEET STATE\n" in above and re.findall(r"--- (\S+) ---", above)[-1] == step[1]
            elif "[key=" in line:
                assert "\nWAKE QUEUE\nOPEN DECISIONS (" in above
            elif line == LEARNINGS.lines[0]:
                assert "\ndata/learnings.md" in above
            above += f"{line}\n"


def test_with_no_wakes_the_decisions_still_sit_under_the_wake_queue(deliver):
    text = deliver(digest(decisions=[Decision("t", "k", "blocked", "why")], context=[BULK]), 10_000).text
    assert re.search(r"\nWAKE QUEUE\nOPEN DECISIONS \(.*\nt \[key=k\] blocked: why\n", text)


def test_a_block_says_each_thing_once_and_keeps_what_the_agent_acts_on(deliver):
    def made(name, **keys):
        usual = {"harness": "claude", "mode": "direct-PR", "yolo": "off", "spawn_gen": "s1.2.3"}
        paths = {"worktree": f"/var/lib/worktrees/{name}", "project": "/home/projects/shop"}
        return task(name, **paths | usual | keys)

    odd = made("odd", harness="codex", window="other:3", pr="https://example.com/pull/1", forks_key="1")
    odd = with_tail(odd, "working: old", "working: b", "  more of b", "note: n", "note: n", "working: a")
    odd = odd._replace(meta_lines=[*odd.meta_lines, "ask me first  (not key=value; ignored)"])
    tasks = [*map(made, "abcd"), made("free", yolo="on"), odd, made("lost", state="dead")]
    got = deliver(digest(tasks=tasks, context=[LEARNINGS]), 10_000, pages=8)
    assert block(got, "a") == ["project=shop mode=direct-PR", "working: on it"]
    assert block(got, "free")[0] == "project=shop mode=direct-PR yolo=on"
    assert block(got, "lost")[0] == "worktree=<trees>/lost project=shop mode=direct-PR"
    assert block(got, "lost")[1].startswith("endpoint: dead")
    assert block(got, "odd") == [
        "project=shop harness=codex mode=direct-PR pr=https://example.com/pull/1 forks_key=1",
        "ask me first  (not key=value; ignored)",
        "endpoint: alive (backend=tmux window=other:3)",
        "working: b",
        "  more of b",
        "note: n",
        "working: a",
    ]
    legend = re.search(r"(?m)^Work under way.*", got.pages[0])[0]
    for words in (
        "endpoint alive, yolo=off, harness=claude, kind=ship",
        "<trees>/ is /var/lib/worktrees/",
        "state/<id>.meta",
    ):
        assert words in legend
    assert "spawn_gen=s1.2.3" in got.full


def test_a_task_that_lacks_a_key_is_not_given_the_usual_value(deliver):
    tasks = [*fleet(5, harness="claude"), task("bare")]
    got = deliver(digest(tasks=tasks, context=[LEARNINGS]), 10_000, pages=8)
    assert "".join(got.pages).count("harness=claude") == 5


@pytest.mark.parametrize("pages", [0, 1, 8], ids=["no pages", "too few", "enough"])
def test_a_drained_line_is_left_to_the_status_tail_only_if_that_arrives(deliver, pages):
    lines = ["note: older than the tail", "failed: the build"]
    tasks = [*fleet(400), task("z", last=lines[1])]
    made = digest(tasks=tasks, consumed=[f"{ANNOTATION} z.status: {line}" for line in lines])
    got = deliver(made, 10_000, pages)
    assert f"\nz.status: {lines[0]}\n" in got.text
    assert (f"\nz.status: {lines[1]}\n" in got.text) == (pages < 8)
    assert pages < 8 or lines[1] in block(got, "z")


def test_unread_progress_is_left_to_the_tail_and_a_note_stays_marked_as_unread(deliver):
    lines = ["working: old", "working: old", "working: new", "note: mind the cache", "blocked: no key"]
    tasks = [with_tail(task("z"), *lines[2:])]
    made = digest(tasks=tasks, unread=[Unread("z", line) for line in lines], context=[LEARNINGS])
    got = deliver(made, 10_000, pages=8)
    assert sorted(re.findall(r"(?m)^z (\w+: .*)", "".join([got.text, *got.pages]))) == [lines[3]]
    assert block(got, "z")[-2:] == lines[3:]


def test_a_block_points_to_a_line_that_is_shown_as_unread_and_gives_a_link_once(deliver):
    url, failure = "https://example.com/acme/shop/pull/12", "failed: the runner image lacks the compiler"
    tasks = [with_tail(task("y", pr=url), f"done: PR {url} checks green"), with_tail(task("z"), failure)]
    made = digest(tasks=tasks, unread=[Unread("z", failure)], context=[LEARNINGS])
    made.records["wake-queue"] = made.wakes._replace(draining=True)
    got = deliver(made, 10_000, pages=8)
    assert f"\nz {failure}\n" in got.text and block(got, "z")[-1] == "failed: (in UNREAD STATUS)"
    assert "pr=<below>" in block(got, "y")[0] and url in block(got, "y")[-1]


@pytest.mark.parametrize("copies", [1, 100], ids=["on the first page", "on a later one"])
def test_a_scripts_backlog_row_is_left_to_its_task_only_if_that_says_all_of_it(deliver, copies):
    tasks = [task(name, project="/home/projects/shop")._replace(title="Mend, then test") for name in "abc"]
    rows = [
        '  a,in_flight,ship,shop,"Mend, then test",none,"-","-"',
        '  b,in_flight,ship,shop,"Mend, then test",none,captain,which way',
        '  c,in_flight,ship,shop,"Mend, then test",none,"-","-"',
    ]
    blocks = [Block("subsection", "data/backlog.md", rows * copies, [])]
    blocks += [Block("task", each.id, [*each.meta_lines, *each.status_tail], []) for each in tasks[:2]]
    context = [Block("subsection", "data/learnings.md", list(LEARNINGS.lines), [])]
    made = digest(tasks=tasks, context=[LEARNINGS], lock=HELD._replace(engine=Engine("script", "asked")))
    made.printed = {"fleet-state": blocks, "context": context}
    got = deliver(made, 10_000, pages=8)
    assert ["".join([got.text, *got.pages]).count(row) for row in rows] == [copies == 1, copies, copies]
    assert "Mend, then test" in block(got, "a") and rows[0] in got.full
