"""Digests made from records, fitted to a budget in this process, and read back as an agent would."""

import re
from pathlib import Path
from typing import NamedTuple

from fmstart import model as r
from fmstart.digest.sections import SECTIONS
from fmstart.digest.sections.fleet_state.backlog import captain_holds
from fmstart.drivers.checkout.replies import bootstrap_line
from fmstart.drivers.request import Request
from fmstart.home.layout import resolve
from fmstart.home.settings import Options, Settings
from fmstart.home.status import last_event
from fmstart.lock.harness import Caller
from fmstart.model import Afk, Endpoint, Groups, Row, Wake
from fmstart.model.judgement import Facts, judge
from fmstart.model.lines import Event

ACK = "WAKE_ACK_REQUIRED: run bin/fm-wake-drain.sh --ack-through 9 --recovery-generation 7"
HELD = r.Lock(True, 4242, "claude", "", ["lock acquired: harness pid 4242"], confirmed=True)


def task(name, state="alive", last="working: on it", note="", modified=1.0, **keys):
    meta = {"window": f"firstmate:fm-{name}", "kind": "ship", **keys}
    made = r.Task(
        name,
        meta,
        [f"{key}={value}" for key, value in meta.items()],
        "present",
        "",
        Endpoint(state, "tmux", meta["window"], note, shell_only=note == "shell only"),
        r.Log(f"/home/state/{name}.status", "present", "", modified, last),
        [last],
        [],
    )
    return judge(made, Facts(last_event([last]) or Event("", [])))


def fleet(count, state="alive", name="t", **more):
    return [task(f"{name}{n:04}", state, **more) for n in range(count)]


def wake(number, payload="look"):
    return Wake("1700000000", str(number), "signal", f"key-{number}", payload)


def row(name, title="Do it"):
    return Row(name, "queued", title, "task", "", [], "", "", "", 1)


def document(name, lines):
    return r.Document(f"data/{name}.md", "present", "", lines)


BULK = document("learnings", ["a line of learnings"] * 5_000)


def finding(text):
    down = text.startswith("BACKEND DOWN")
    return r.Finding("backend-down", "error", "", text) if down else r.Finding("no-task", "warning", "", text)


def digest(
    *,
    home="/home",
    lock=HELD,
    bootstrap=(),
    wakes=(),
    decisions=(),
    unread=(),
    consumed=(),
    alarms=(),
    supervision=("- Watch the fleet.",),
    tasks=(),
    findings=(),
    held=(),
    ready=(),
    network=(),
    context=(),
):
    """`consumed` is what a drain printed, and `network` a result that is shown only once."""
    groups = Groups([], list(held), [], list(ready), [], 0, [])
    backlog = r.Backlog("present", "", groups, len(ready))
    holds = captain_holds(backlog)
    via = "drain" if consumed else "preview"
    records = [
        lock,
        r.Bootstrap([bootstrap_line(line, "") for line in bootstrap]),
        r.Wakes(
            via, list(wakes), list(decisions), list(unread), True, False, list(consumed), list(alarms), []
        ),
        r.Supervision("claude", [], list(supervision)),
        r.Prose(["Do not re-read."]),
        r.Fleet(
            list(tasks), list(map(finding, findings)), backlog, [], Afk(None, False, "", ""), [], 0, 0, holds
        ),
        r.Network(list(network), bool(network)),
        r.Context(list(context)),
        r.Prose(["Handle the wakes."]),
    ]
    made = r.Digest(home, reemit=False)
    made.records = dict(zip(SECTIONS, records, strict=True))
    return made


def request(home):
    caller = Caller("claude", True, (4242,), 4242, "")
    return Request(resolve(str(home), {}), Options(source="startup"), Settings(), caller, {}, "2026-01-01")


def saved_path(text):
    return Path(re.search(r"(?m)^FULL DIGEST: (.+)$", text)[1])


class Omission(NamedTuple):
    count: int
    lines: list[str]
    """Those of the full text that it points to."""


def omissions(text, full, how="omitted"):
    """By kind."""
    lines = full.split("\n")
    found = re.findall(rf"(?m)^{how}: (\d+) (.+): lines (\d+)-(\d+)$", text)
    return {kind: Omission(int(n), lines[int(first) - 1 : int(last)]) for n, kind, first, last in found}


def verdicts(text):
    """Of the one-line tasks, in the order shown."""
    return dict(re.findall(r"(?m)^(\S+) (alive|dead|error|unknown)(?:$|, | - )", text))
