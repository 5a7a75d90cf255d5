"""The backlog, each task with its endpoint and status tail, and what else is under way."""

import time
from collections.abc import Iterator

from fmstart.digest import items
from fmstart.digest.items import NONE, Item, Rank
from fmstart.digest.schedule import Schedule
from fmstart.digest.sections.fleet_state import backlog, facts, notes, tasks
from fmstart.digest.sections.fleet_state.brief import Briefs
from fmstart.digest.sections.section import Section
from fmstart.digest.text import Styled, escape, quote
from fmstart.home import modes
from fmstart.home.meta import TASK_LIMIT
from fmstart.model import Afk, Digest, Fleet

_OTHER = "other fleet line(s)"
_QUIET = "quiet mode: the captain is present, nothing is held for a return, and only /quiet off ends it"
_AWAY = "the captain is away, and `bin/fm-afk-contract.sh readback` gives the mandate"
_ORPHANS = "Orphan status logs (state/*.status without matching .meta)"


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


def _items(fleet: Fleet, title: str, digest: Digest) -> Iterator[Item]:
    yield Item([counts_line(fleet)])
    for finding in fleet.findings:
        grave = finding.severity == "error"
        text = Styled(escape(finding.text), "bad" if grave else "notice")
        yield items.line(text, "finding(s)", title, Rank.FINDING, order=(-grave,))
    for note in notes.attention_lines(digest):
        yield items.line(Styled(note, "notice"), "finding(s)", title, Rank.FINDING)
    briefs = Briefs(fleet, digest)
    yield from briefs.shared_causes(title)
    yield from backlog.backlog_items(fleet, title)

    yield items.subsection("Work under way (state/*.meta)")
    yield from [tasks.task_item(task, title, briefs) for task in fleet.tasks] or [NONE]
    yield from _past_limit(fleet.tasks_not_read, "task(s)", title)

    yield items.subsection(_ORPHANS)
    yield from [tasks.orphan_item(orphan, _ORPHANS) for orphan in fleet.orphans] or [NONE]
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


SECTION = Section(
    "fleet-state", key="fleet", title="FLEET STATE", nested=False, collect=_collect, items=_items
)
