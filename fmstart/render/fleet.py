"""The items of FLEET STATE."""

from collections.abc import Iterator

from fmstart.home.meta import TASK_LIMIT
from fmstart.model import Afk, Backlog, Endpoint, Fleet, Log, Row, Task
from fmstart.model.lines import LINE_CAP, cap
from fmstart.text import items
from fmstart.text.items import Form, Item, Rank
from fmstart.text.safe import clip, escape, quote

HEADING = "FLEET STATE"
TASK = "task(s)"
BACKLOG = "data/backlog.md"
_ROW, _OTHER = "backlog line(s)", "other fleet line(s)"
_ORPHANS = "Orphan status logs (state/*.status without matching .meta)"
_NONE = Item(["(none)"])


def counts_line(fleet: Fleet) -> str:
    counts = fleet.counts
    return f"fleet: {sum(counts.values())} task(s): " + ", ".join(
        f"{n} {state}" for state, n in counts.items()
    )


def fleet_items(fleet: Fleet) -> Iterator[Item]:
    yield items.section(HEADING)
    yield Item([counts_line(fleet)])
    for finding in fleet.findings:
        # Or the tasks of a backend that is down would crowd out the one line that explains them all.
        rank = Rank.ALARM if finding.severity == "error" else Rank.FINDING
        yield items.line(escape(finding.text), "finding(s)", HEADING, rank)
    yield items.subsection(BACKLOG)
    yield from _backlog(fleet.backlog)

    yield items.subsection("Work under way (state/*.meta)")
    yield from map(_task, fleet.tasks) if fleet.tasks else [_NONE]
    yield from _past_limit(fleet.tasks_not_read, "task(s)")

    yield items.subsection(_ORPHANS)
    for orphan in fleet.orphans:
        name = escape(orphan.id)
        brief = Form(Rank.ORPHAN, [clip(quote(f"{orphan.id}: {orphan.status.last}"), 200)])
        lines = ["", f"--- {name} ---", *_tail(orphan.status, orphan.status_tail)]
        yield Item(lines, "orphan log(s)", _ORPHANS, (brief,), (-(orphan.status.modified or 0),))
    if not fleet.orphans:
        yield _NONE
    yield from _past_limit(fleet.orphans_not_read, "orphan log(s)")

    yield items.subsection("AFK")
    present = fleet.afk.daemon or fleet.afk.contract
    yield items.line(escape(_afk(fleet.afk)), _OTHER, "AFK", Rank.ACTIONABLE if present else Rank.REMARK)
    if fleet.public_commitments:
        yield items.subsection(title := "Public commitments")
        yield from (
            items.line(quote(text), _OTHER, title, Rank.ACTIONABLE) for text in fleet.public_commitments
        )


def _past_limit(count: int, what: str) -> Iterator[Item]:
    if count:
        text = f"({count} more {what} in state/ not read: the limit is {TASK_LIMIT})"
        yield items.line(text, _OTHER, HEADING, Rank.ALARM)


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
    return [escape(f"endpoint: {state} ({detail})"), *([escape(f"endpoint note: {note}")] if note else [])]


def _task(task: Task) -> Item:
    lines = [
        "",
        f"--- {escape(task.id)} ---",
        *items.marker(task.meta_state, task.meta_cause),
        *map(quote, task.meta_lines),
        *endpoint_lines(task.endpoint),
        *_tail(task.status, task.status_tail),
    ]
    endpoint, concern = task.endpoint, task.concern
    verdict = f"{task.id} {endpoint.state}" + (f", {concern}" if concern not in ("", endpoint.state) else "")
    why = endpoint.note if endpoint.window or endpoint.note else "no window recorded"
    detail = [clip(escape(text), 120) for text in (why, task.status.last) if text and text != concern]
    ranks = (Rank.ATTENTION, Rank.ATTENTION_DETAIL) if concern else (Rank.HEALTHY, Rank.HEALTHY_DETAIL)
    forms = Form(ranks[0], [quote(verdict)]), Form(ranks[1], [quote(" - ".join([verdict, *detail]))])
    return Item(lines, TASK, HEADING, forms, task.urgency)


def _tail(log: Log, lines: list[str]) -> list[str]:
    if log.state != "present":
        return [escape(f"status tail ({log.path}): {items.marker(log.state, log.cause)[0]}")]
    remarks = [f"last {len(lines)}", *filter(None, [log.cause])]
    if any(len(text) >= LINE_CAP for text in lines):
        remarks.append(f"each capped at {LINE_CAP} characters")
    return [escape(f"status tail ({', '.join(remarks)}; full log: {log.path}):"), *map(quote, lines)]


def _backlog(backlog: Backlog) -> Iterator[Item]:
    rank = Rank.ACTIONABLE if backlog.state == "unreadable" else Rank.REMARK
    yield from (items.line(text, _ROW, BACKLOG, rank) for text in items.marker(backlog.state, backlog.cause))
    yield from (items.line(quote(text), _ROW, BACKLOG, Rank.HELD_ROW) for text in backlog.listing or ())
    if not (groups := backlog.groups):
        return
    yield from (items.line(escape(f"note: {text}"), _ROW, BACKLOG, Rank.REMARK) for text in groups.notes)
    listed = [
        ("in flight", groups.in_flight, len(groups.in_flight), Rank.IN_FLIGHT_ROW),
        ("held", groups.held, len(groups.held), Rank.HELD_ROW),
        ("blocked", groups.blocked, len(groups.blocked), Rank.BLOCKED_ROW),
        ("ready", groups.ready, backlog.ready_total, Rank.READY_ROW),
    ]
    if groups.public_ready:
        listed.append(
            ("public follow-ups ready", groups.public_ready, len(groups.public_ready), Rank.HELD_ROW)
        )
    for name, rows, total, rank in listed:
        heading = f"{BACKLOG}, {name} ({total}):"
        yield Item([f"{name} ({total}):", *([] if rows else _NONE.lines)])
        yield from (items.line(escape(_row(row)), _ROW, heading, rank) for row in rows)
        if total > len(rows):
            more = f"({total - len(rows)} more {name} row(s) omitted: {BACKLOG} after line {rows[-1].line})"
            yield items.line(more, _ROW, heading, rank)


def _row(row: Row) -> str:
    tags = {
        "kind": "" if row.kind == "task" else row.kind,
        "repo": row.repo,
        "blocked-by": ",".join(row.blocked_by),
        "hold": row.hold_reason,
        "hold-kind": row.hold_kind,
        "hold-until": row.hold_until,
    }
    return " ".join(
        [f"- {row.id} - {cap(row.title)}", *(f"({name}: {cap(text)})" for name, text in tags.items() if text)]
    )


def _afk(afk: Afk) -> str:
    parts = (
        [f"{afk.daemon}-mode supervision is active, and its daemon owns the watcher"] if afk.daemon else []
    )
    if afk.contract:
        back = f", expected back {afk.expected_return}" if afk.expected_return else ""
        parts.append(f"state/.afk-contract was entered {afk.entered or 'at an unknown time'}{back}")
        parts += [] if afk.daemon else ["no daemon is running"]
    return f"present - {'; '.join(parts)}" if parts else "absent"
