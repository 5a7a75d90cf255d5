"""What a single hook keeps when it cannot keep everything, and what NEXT STEP then says."""

import re

import pytest

from fmstart.home.layout import CONTEXT_FILES
from fmstart.model import Decision, Lock
from tests.delivery.digests import ACK, BULK, digest, document, fleet, row, task, verdicts, wake

RULE = "- Never merge billing on a Friday."
PULL = "https://example.com/acme/shop/pull/41"


def hold(name):
    return row(name)._replace(hold_kind="captain", hold_reason="approve the cost")


def one_of_each(count):
    """For each kind that needs action: that many of it, and the words of its first."""
    numbers = range(count)
    return {
        "wakes": ({"wakes": [wake(n, "x" * 100) for n in numbers]}, "\tkey-0\t"),
        "notes": ({"consumed": [f"t note: once {n} {'x' * 100}" for n in numbers]}, "note: once 0 "),
        "decisions": ({"decisions": [Decision("t", f"k{n}", "blocked", "why") for n in numbers]}, "[key=k0]"),
        "dead tasks": ({"tasks": fleet(count, "dead")}, "\nt0000 dead"),
        "holds": ({"held": [hold(f"held-{n}") for n in numbers]}, "- held-0 - "),
        "findings": ({"findings": [f"IN FLIGHT WITHOUT A TASK: {n} " for n in numbers]}, "TASK: 0 "),
        "bootstrap": ({"bootstrap": [f"MISSING: tool-{n} " for n in numbers]}, "MISSING: tool-0 "),
        "alarms": ({"alarms": [f"●  alarm {n} " for n in numbers]}, "alarm 0 "),
    }


@pytest.mark.parametrize("flood", one_of_each(0))
def test_a_flood_of_one_kind_hides_no_other_kind_and_no_small_file(deliver, flood):
    kinds = one_of_each(1) | {flood: one_of_each(1_000)[flood]}
    parts = {name: value for made, _ in kinds.values() for name, value in made.items()}
    parts["consumed"] = [*parts["consumed"], ACK]
    small = [document(name, [f"all of {name} {'x' * 900}"]) for name in ("projects", "captain", "learnings")]
    text = deliver(digest(**parts, context=small), 10_000).text
    wanted = [words for _, words in kinds.values()] + [each.lines[0] for each in small]
    assert [words for words in (*wanted, ACK, "Watch the fleet") if words not in text] == []


def test_five_small_files_and_one_of_each_kind_outlast_every_flood_at_once(deliver):
    kinds = one_of_each(1_000)
    parts = {name: value for made, _ in kinds.values() for name, value in made.items()}
    small = [
        document(name.removesuffix(".md"), [f"all of {name} ".ljust(999, "x")]) for name in CONTEXT_FILES
    ]
    text = deliver(digest(**parts, context=small), 10_000).text
    wanted = [words for _, words in kinds.values()] + [each.lines[0] for each in small]
    assert [words[:30] for words in wanted if words not in text] == []


@pytest.mark.parametrize("drained", [True, False], ids=["drained", "previewed"])
def test_next_step_orders_the_agent_to_read_wakes_that_are_left_out(deliver, drained):
    def next_step(count, pages=0):
        wakes = [wake(n, "x" * 100) for n in range(count)]
        queue = {"consumed": [*(each.line for each in wakes), ACK]} if drained else {"wakes": wakes}
        return deliver(digest(**queue, context=[BULK]), 10_000, pages).text.partition("\nNEXT STEP\n")[2]

    assert next_step(120).startswith("Before you act, read what is left out here: more wakes; ")
    assert next_step(120, 31).startswith("Before you act, read the other pages.\n")
    assert "more wakes" not in next_step(5)


def test_what_waits_for_the_captain_and_their_rules_come_before_ready_rows_and_old_progress(deliver):
    earlier = "wake annotation: unread wake-EVENT since last drain, not current state: t0001.status:"
    made = digest(
        consumed=[f"{earlier} working: step {n}" for n in range(20)],
        tasks=[*fleet(8), task("done", last=f"done: PR {PULL} checks green")],
        held=[hold("held")],
        ready=[row(f"ready-{n}", "x" * 100) for n in range(20)],
        context=[document("captain", [RULE] * 60), BULK],
    )
    texts = [deliver(made, budget).text for budget in range(2_000, 10_000, 100)]
    assert PULL in texts[0] and "approve the cost" in texts[0]
    first_with_rules = next(text for text in texts if RULE in text)
    assert "ready-0" not in first_with_rules and "working: step" not in first_with_rules
    assert "ready-19" in texts[-1] and "working: step 0" in texts[-1]


@pytest.mark.parametrize("name", ["captain", "captain-shared", "projects", "secondmates"])
@pytest.mark.parametrize("held", [True, False], ids=["locked", "read-only"])
def test_next_step_orders_the_agent_to_read_a_context_file_that_is_left_out(deliver, name, held):
    def next_step(lines, budget):
        made = digest(tasks=fleet(1_000), context=[document(name, lines), BULK])
        if not held:
            made.records["lock"] = Lock(False, None, "claude", "another session holds it", [])
        return deliver(made, budget).text.partition("\nNEXT STEP\n")[2]

    order = re.compile(rf"Before you act, read what is left out [^;]*data/{name}.md; data/learnings.md.")
    assert order.match(next_step([RULE] * 300, 10_000)) and order.match(next_step([RULE] * 300, 2_000))
    assert f"data/{name}.md" not in next_step([RULE], 10_000)


@pytest.mark.parametrize("drained", [True, False], ids=["drained", "previewed"])
def test_a_wake_does_not_repeat_the_paths_of_an_earlier_one(deliver, drained):
    paths = [f"/srv/the fleet/state/task-{n}.status" for n in range(7)]
    wakes = [wake(n, "")._replace(payload=f"signal: {' '.join(paths[:6])}") for n in range(6)]
    wakes.append(wake(6, "")._replace(payload=f"signal: {' '.join(paths[4:])}"))
    queue = {"consumed": [*(each.line for each in wakes), ACK]} if drained else {"wakes": wakes}
    got = deliver(digest(**queue, context=[BULK]), 10_000)
    assert [got.text.count(path) for path in paths] == [1] * 7
    assert all("\t".join(each[:4]) in got.text and each.line in got.full for each in wakes)
    assert "wake(s)" not in got.text and "more wakes" not in got.text


@pytest.mark.parametrize("budget", [10_000, 512_000], ids=["compact", "whole"])
@pytest.mark.parametrize(
    ("state", "advice"),
    [("dead", "is dead (15 of 20 tasks). That points to one cause"), ("error", "relaunch none of them")],
)
def test_next_step_fits_a_fault_of_most_of_the_fleet(deliver, budget, state, advice):
    def delivered(faulty):
        tasks = [*fleet(faulty, state), *fleet(20 - faulty, name="u")]
        return deliver(digest(tasks=tasks, context=[BULK]), budget)

    got = delivered(15)
    assert advice in got.text.partition("\nNEXT STEP\n")[2] and advice in got.full
    assert "Most of the fleet" not in delivered(10).text


@pytest.mark.parametrize("pages", [0, 8])
def test_a_cause_that_many_tasks_share_is_said_once(deliver, pages):
    cause = "tmux: protocol version mismatch (client 8, server 7)"
    tasks = [*fleet(20, "error", note=cause), task("other", "error", note="a cause of its own")]
    got = deliver(digest(tasks=tasks, context=[document("learnings", BULK.lines[:1_000])]), 10_000, pages)
    everything = "".join([got.text, *got.pages])
    assert everything.count(cause) == 1 and f"\ncause 1, of 20 task(s): {cause}\n" in got.text
    assert everything.count(" - cause 1") == 20 and "a cause of its own" in everything
    assert len(verdicts(got.text)) == 21
