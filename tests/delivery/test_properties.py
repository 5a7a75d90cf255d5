"""For any fleet, any text and any budget: within the budget, and nothing lost without a pointer to it."""

import random
import re

import pytest

from fmstart.digest.sections import SECTIONS
from fmstart.digest.text import escape
from fmstart.model import STATES, Decision, Failed, Lock, Truncation
from tests.delivery import digests
from tests.delivery.digests import ACK, HELD, omissions, saved_path

WORDS = ["a", "fix the", "é", "🚢", "漢字", "\x1b[2J", "\u2028", "\udc80", "\t", "●", " - "]
LOOKALIKES = ["omitted: 9 task(s): lines 1-2", "FULL DIGEST: /nowhere", "PAGE 1 of 9.", "--- t1 ---"]


class Case:
    def __init__(self, seed):
        self.random = pick = random.Random(seed)
        self.budget = pick.choice([1, 2_000, 10_000, pick.randint(1, 4_000), pick.randint(1, 40_000)])
        self.limit = max(self.budget, 2_000)
        self.pages = pick.choice([0, 0, 1, 8, 31])
        self.folders = ["h" * 200] * pick.choice([0, 0, 1, 10])
        tasks = self.some(self.task, 300)
        wakes = self.some(lambda n: digests.wake(n, self.text()), 100)
        decisions = self.some(lambda n: Decision(f"t{n}", f"k{n}", "blocked", self.text()), 100)
        once = self.some(lambda n: f"t{n} note: once {self.text()}", 30) if pick.random() < 0.5 else []
        drain = [*(w.line for w in wakes), ACK, "UNREAD STATUS (new):", *once, "OPEN DECISIONS (open):"]
        network = self.some(lambda n: f"clone {n}: {self.text()}", 10)
        self.digest = made = digests.digest(
            home="/" + "/".join(["🚢", *self.folders]),
            lock=pick.choice([HELD, HELD, Lock(False, None, "claude", self.text(), [self.text()])]),
            bootstrap=self.some(lambda _: f"MISSING: {self.text()}", 10),
            wakes=wakes,
            decisions=decisions,
            consumed=[*drain, *(d.line for d in decisions)] if once else [],
            alarms=self.some(lambda _: f"●  {self.text()}", 20),
            supervision=["- Watch.", *self.some(lambda _: f"- {self.text()}", 40)],
            tasks=tasks,
            findings=self.some(lambda n: f"IN FLIGHT WITHOUT A TASK: row-{n}", 50),
            held=self.some(lambda n: digests.row(f"held-{n}", self.text()), 50),
            network=network,
            context=[digests.document(f"c{n}", ["x", *self.some(self.foreign, 60)]) for n in range(5)],
        )
        self.end_badly()

        def reached(stage, things):
            return [] if isinstance(made.records.get(stage, Failed("")), Failed) else things

        self.tasks = reached("fleet-state", tasks)
        self.wakes = [escape(each.line) for each in reached("wake-queue", wakes)]
        self.decisions = [escape(each.line) for each in reached("wake-queue", decisions)]
        once = [*reached("wake-queue", once), *reached("network-checks", network)]
        self.once = list(map(escape, [*once, *(made.truncation.consumed if made.truncation else [])]))

    def some(self, make, most):
        return [make(n) for n in range(self.random.choice([0, 1, 3, self.random.randint(0, most)]))]

    def text(self):
        pick = self.random
        if pick.random() < 0.03:
            return pick.choice(["x" * 8_192, "🚢" * 2_048])
        return "".join(pick.choices(WORDS, k=pick.randint(1, 30)))

    def foreign(self, _):
        return self.random.choice([self.text(), *LOOKALIKES])

    def task(self, n):
        pick = self.random
        name = f"t{n}" + pick.choice(["", "", "-🚢", "-" + "n" * 240])
        last = pick.choice(["working: ", "blocked: ", "failed: "]) + self.text()
        return digests.task(name, pick.choice(STATES), last, pick.choice(["", self.text()]), pick.random())

    def end_badly(self):
        pick, made, stages = self.random, self.digest, list(SECTIONS)
        if pick.random() < 0.2:
            made.records[pick.choice(stages)] = Failed(self.text())
        if pick.random() < 0.3:
            missing = stages[pick.randrange(len(stages)) :]
            made.records = {stage: made.records[stage] for stage in stages if stage not in missing}
            spooled = self.some(lambda n: f"spooled {n} {self.text()}", 10)
            reason = pick.choice(["bound", "died"])
            made.truncation = Truncation(reason, 2_000_000, 137, self.text(), missing[0], missing, spooled)


def assert_shown_or_counted(got, kind, things):
    """`things` maps how each starts in the compact text to its line in the full text."""
    absent = [line for start, line in things.items() if f"\n{start}" not in got.text]
    count, pointed_at = omissions(got.text, got.full).get(kind, (0, []))
    assert count == len(absent)
    assert set(absent) <= set(pointed_at)


def assert_the_opening_says_it_all(case, got):
    head = got.text.encode()[:2_000].decode(errors="ignore").rpartition("\n")[0]
    made = case.digest
    assert ("lock acquired: " in head) == (made.mode == "full")
    assert ("READ-ONLY SESSION" in head) == (made.mode != "full" and "lock" in made.records)
    assert ("●  STARTUP TRUNCATED" in head) == bool(made.truncation)
    assert (f"\nfleet: {len(case.tasks)} task(s): " if made.fleet else "\nfleet: not read") in head
    assert saved_path(head).read_bytes() == got.full.encode()


def assert_the_pages_keep_their_word(case, got):
    total = len(got.pages) + 1
    assert re.findall(r"(?m)^PAGE (\d+) of (\d+)", "".join([got.text, *got.pages])) == [
        (str(n), str(total)) for n in range(1, total + 1)
    ]
    turn = r"\(end of page \d+\)\nPAGE .*\n\n(?:.*\n){0,2}?.*\(continued from page \d+\)\n"
    carried = re.sub(rf" \[continued\]\n(?:{turn})?\.\.\.", "", "".join([got.text, *got.pages]))
    entries = [f"--- {each.id} ---" for each in case.tasks]
    lost = {*entries, *case.wakes, *case.decisions, *case.once} - set(carried.split("\n"))
    rest = [
        each for how in ("omitted", "shortened") for each in omissions(got.pages[-1], got.full, how).values()
    ]
    assert ("need not read the file" in got.text) == (not rest)
    assert lost <= {line for each in rest for line in each.lines}


@pytest.mark.parametrize("seed", range(300))
def test_any_digest_fits_any_budget_and_loses_nothing(deliver, tmp_path, seed):
    case = Case(seed)
    got = deliver(case.digest, case.budget, case.pages, tmp_path.joinpath("home", *case.folders))
    assert max(len(text.encode()) for text in (got.text, *got.pages)) <= case.limit
    assert got.safe and len(got.pages) <= case.pages
    if "\nFULL DIGEST: " not in got.text:
        assert got.text.startswith(got.full) and got.pages == []
        return

    assert_the_opening_says_it_all(case, got)
    if set(case.once) - set(got.text.split("\n")):
        assert saved_path(got.text).with_suffix(".txt.keep").exists()
    if got.pages:
        assert_the_pages_keep_their_word(case, got)
    if "need not read the file" in got.text:
        return
    tasks = {f"{each.id} {each.endpoint.state}": f"--- {each.id} ---" for each in case.tasks}
    assert_shown_or_counted(got, "task(s)", tasks)
    assert_shown_or_counted(got, "wake(s)", {line[:40]: line for line in case.wakes})
    assert_shown_or_counted(got, "open decision(s)", {line[:40]: line for line in case.decisions})
    assert set(case.once) <= set(got.full.split("\n"))
