"""The backlog, each task with its endpoint and status tail, and what else is under way."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from fmstart.digest import items
from fmstart.digest.items import NONE, TASK, Item, Rank
from fmstart.digest.schedule import Schedule
from fmstart.digest.sections import Section
from fmstart.digest.sections.fleet_state import backlog, facts, notes
from fmstart.digest.text import Style, Styled, escape, quote
from fmstart.home import modes
from fmstart.home.meta import TASK_LIMIT
from fmstart.model import Afk, Digest, Endpoint, Fleet, Log, Orphan, Task
from fmstart.model.lines import LINE_CAP

if TYPE_CHECKING:
    from fmstart.digest.sections.fleet_state.brief import Briefs

_OTHER = "other fleet line(s)"
_QUIET = "quiet mode: the captain is present, nothing is held for a return, and only /quiet off ends it"
_AWAY = "the captain is away, and `bin/fm-afk-contract.sh readback` gives the mandate"
_ORPHANS = "Orphan status logs"
_STYLES: dict[str, Style] = {"alive": "good", "dead": "bad", "error": "bad", "unknown": "notice"}


def _collect(schedule: Schedule) -> Fleet:
    commitments = schedule.driver.public_commitments(schedule.claim)
    whole_backlog = backlog.collect(schedule)
    home, endpoints, outages = schedule.verdicts()
    chosen, now = schedule.request.settings, 0 if home.portable else time.time()
    return Fleet(
        facts.judged_tasks(schedule, home, endpoints, whole_backlog, now),
        [
            *outages,
            *backlog.rows_without_task(home, whole_backlog),
            *facts.secondmates_without_task(home),
            *facts.misplaced_together(endpoints),
        ],
        backlog.limited(whole_backlog, chosen.queued_limit),
        facts.orphans(home, chosen.status_tail),
        modes.read_afk(home.layout),
        commitments(),
        home.listing.tasks_past_limit,
        home.listing.orphans_past_limit,
        backlog.captain_holds(whole_backlog),
        now,
    )


def counts_line(fleet: Fleet) -> str:
    counts = ", ".join(f"{n} {state}" for state, n in fleet.counts.items())
    return Styled(f"fleet: {sum(fleet.counts.values())} task(s): {counts}", "title")


def _items_with_briefs(fleet: Fleet, title: str, digest: Digest) -> Iterator[Item]:
    from fmstart.digest.sections.fleet_state.brief import Briefs

    return _items(fleet, title, digest, Briefs(fleet, digest))


def _items(fleet: Fleet, title: str, digest: Digest, briefs: "Briefs | None" = None) -> Iterator[Item]:
    yield Item([counts_line(fleet)])
    for finding in fleet.findings:
        grave = finding.severity == "error"
        text = Styled(escape(finding.text), "bad" if grave else "notice")
        yield items.line(text, "finding(s)", title, Rank.FINDING, order=(-grave,))
    for note in notes.attention_lines(digest):
        yield items.line(Styled(note, "notice"), "finding(s)", title, Rank.FINDING)
    yield from briefs.shared_causes(title) if briefs else ()
    yield from backlog.backlog_items(fleet, title)

    yield items.subsection("Work under way (state/*.meta)")
    yield from [_task_item(task, title, briefs) for task in fleet.tasks] or [NONE]
    yield from _past_limit(fleet.tasks_not_read, "task(s)", title)

    yield items.subsection(f"{_ORPHANS} (state/*.status without matching .meta)")
    yield from [_orphan_item(orphan, briefs) for orphan in fleet.orphans] or [NONE]
    yield from _past_limit(fleet.orphans_not_read, "orphan log(s)", title)

    yield items.subsection("AFK")
    present = fleet.afk.daemon or fleet.afk.contract
    yield items.line(escape(_afk(fleet.afk)), _OTHER, "AFK", Rank.ACTIONABLE if present else Rank.REMARK)
    if fleet.public_commitments:
        yield items.subsection(heading := "Public commitments awaiting delivery")
        for line in fleet.public_commitments:
            yield items.line(quote(line), _OTHER, heading, Rank.ACTIONABLE)


def _past_limit(count: int, what: str, heading: str) -> Iterator[Item]:
    if count:
        text = f"({count} more {what} in state/ not read: the limit is {TASK_LIMIT})"
        yield items.line(text, _OTHER, heading, Rank.ALARM)


def _afk(afk: Afk) -> str:
    parts = (
        [f"{afk.daemon}-mode supervision is active, and its daemon owns the watcher"] if afk.daemon else []
    )
    if afk.contract:
        back = f", expected back {afk.expected_return}" if afk.expected_return else ""
        parts.append(f"state/.afk-contract was entered {afk.entered or 'at an unknown time'}{back}")
        parts += [_QUIET if afk.quiet else _AWAY]
        parts += [] if afk.daemon else ["no daemon is running"]
    return f"present - {'; '.join(parts)}" if parts else "absent"


def endpoint_lines(endpoint: Endpoint) -> list[str]:
    state, backend, window, note, bound, *_ = endpoint
    where = f"backend={backend} window={window}"
    if not window:
        detail = "no window recorded"
    elif bound is not None:
        detail = f"{where} - the endpoint read died or hit its {bound}s bound; the digest continued past it"
    elif state == "error":
        detail, note = f"{where} - {note}; the digest continued past it", ""
    elif state == "unknown":
        detail, note = f"{where} - {note}", ""
    else:
        detail = where
    verdict = Styled(escape(f"endpoint: {state} ({detail})"), _STYLES[state])
    return [verdict, *([Styled(escape(f"endpoint note: {note}"), "notice")] if note else [])]


def _task_item(task: Task, heading: str, briefs: "Briefs | None") -> Item:
    lines = [
        "",
        _name(task.id),
        *items.marker(task.meta_state, task.meta_cause),
        *map(quote, task.meta_lines),
        *endpoint_lines(task.endpoint),
        *_tail(task.status, task.status_tail),
    ]
    forms, lean = (briefs.forms(task), briefs.block(task, _name(task.id))) if briefs else ((), None)
    return Item(lines, TASK, heading, forms, task.urgency, lean=lean, opens=("task", task.id))


def _orphan_item(orphan: Orphan, briefs: "Briefs | None") -> Item:
    lines = ["", _name(orphan.id), *_tail(orphan.status, orphan.status_tail)]
    forms, lean = briefs.of_orphan(orphan, _name(orphan.id)) if briefs else ((), None)
    order = (-(orphan.status.modified or 0),)
    return Item(lines, "orphan log(s)", _ORPHANS, forms, order, lean=lean, opens=("task", orphan.id))


def _name(task: str) -> str:
    return Styled(f"--- {escape(task)} ---", "title")


def _tail(log: Log, lines: list[str]) -> list[str]:
    if log.state != "present":
        return [Styled(escape(f"status tail ({log.path}): {items.marker(log.state, log.cause)[0]}"), "dim")]
    remarks = [f"last {len(lines)}", *filter(None, [log.cause])]
    if any(len(text) >= LINE_CAP for text in lines):
        remarks.append(f"each capped at {LINE_CAP} characters")
    return [
        Styled(escape(f"status tail ({', '.join(remarks)}; full log: {log.path}):"), "dim"),
        *map(quote, lines),
    ]


FLEET_STATE = Section(
    "fleet-state",
    key="fleet",
    title="FLEET STATE",
    nested=False,
    collect=_collect,
    items=_items_with_briefs,
    full_items=_items,
)
