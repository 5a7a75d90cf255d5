"""The backlog's part of FLEET STATE."""

import os
from collections.abc import Iterator

from fmstart.digest import items
from fmstart.digest.items import NONE, ROW, Item, Rank
from fmstart.digest.schedule import Schedule
from fmstart.digest.text import escape, quote
from fmstart.home import modes
from fmstart.home.snapshot import Snapshot
from fmstart.model import Backlog, Finding, Fleet, Row
from fmstart.model.lines import cap

BACKLOG = "data/backlog.md"
_MOST_REASONS = 20


def collect(schedule: Schedule) -> Backlog:
    home, limit = schedule.home_now(), schedule.request.settings.queued_limit
    store = modes.backlog_store(home.layout, home.env)
    backlog, doubt, note = home.backlog, "", ""
    if store.name != modes.MARKDOWN:
        from fmstart.drivers.checkout import tasks_axi  # Most homes keep the backlog in a file.

        try:
            if home.portable:
                raise tasks_axi.ListingError("a snapshot does not run tasks-axi")
            seconds = schedule.deadline.share(0.3, 20)
            lines = tasks_axi.listing(schedule.pool, store.name, home.backlog_path, limit, seconds)
            return Backlog("present", listing=lines)
        except tasks_axi.ListingError as error:
            doubt = f"the backlog's store is {store.name}, but {error}"
    elif store.other_file and backlog.state in ("absent", "empty"):
        backlog = home.backlog_at(store.other_file)
        note = f"these rows are from {store.other_file}, which .tasks.toml names"
        if backlog.cause:
            backlog = backlog._replace(cause=f"{store.other_file}: {backlog.cause}")
    elif store.other_file:
        doubt = f".tasks.toml names another file, {store.other_file}"
    elif store.doubt:
        doubt = f"the backlog's store is not known: {store.doubt}"

    if not (groups := backlog.groups):
        return Backlog("unreadable", doubt) if doubt else backlog
    note = f"{doubt}; the file's rows below may be outdated" if doubt else note
    notes = [note, *groups.notes] if note else groups.notes
    return backlog._replace(groups=groups._replace(notes=notes))


def limited(backlog: Backlog, limit: int) -> Backlog:
    groups = backlog.groups
    return backlog._replace(groups=groups and groups._replace(ready=groups.ready[:limit]))


def captain_holds(backlog: Backlog) -> list[Row]:
    """Those that wait now. A hold whose date has come is among the ready rows, as tasks-axi groups them."""
    if not (groups := backlog.groups):
        return []
    undated = (row for row in groups.held if row.state == "queued" and not (row.hold_until or row.blocked_by))
    rows = [row for row in (*undated, *groups.ready) if row.hold_kind == "captain"]
    return sorted(rows, key=lambda row: row.line)


def rows_without_task(home: Snapshot, backlog: Backlog) -> list[Finding]:
    findings = []
    for row in backlog.groups.in_flight if backlog.groups else ():
        if row.needs_task and not os.path.lexists(home.layout.in_state(f"{row.id}.meta")):
            text = (
                f"IN FLIGHT WITHOUT A TASK: {row.id} ({BACKLOG} line {row.line}) has no state/{row.id}.meta"
            )
            findings.append(Finding("no-task", "warning", row.id, text))
    return findings


def backlog_items(fleet: Fleet, heading: str) -> Iterator[Item]:
    backlog, tasks = fleet.backlog, {task.id: task.title for task in fleet.tasks}

    def line(text: str, rank: Rank, subheading: str = BACKLOG) -> Item:
        return items.line(text, ROW, heading, rank)._replace(subheading=subheading)

    yield items.subsection(BACKLOG)
    rank = Rank.ACTIONABLE if backlog.state == "unreadable" else Rank.REMARK
    yield from (line(text, rank) for text in items.marker(backlog.state, backlog.cause))
    yield from (line(quote(text), Rank.HELD_ROW) for text in backlog.listing or ())
    if not (groups := backlog.groups):
        return
    yield from (line(escape(f"note: {text}"), Rank.REMARK) for text in groups.notes)
    waiting = {(row.id, row.line) for row in fleet.captain_holds}
    due = [row for row in fleet.captain_holds if row.hold_until]
    ready = [row for row in groups.ready if (row.id, row.line) not in waiting]
    listed = [
        ("in flight", groups.in_flight, len(groups.in_flight), Rank.IN_FLIGHT_ROW),
        ("held", groups.held, len(groups.held), Rank.HELD_ROW),
        *([("due, and waiting for the captain", due, len(due), Rank.WAITING)] if due else []),
        ("blocked", groups.blocked, len(groups.blocked), Rank.BLOCKED_ROW),
        ("ready", ready, backlog.ready_total - len(due), Rank.READY_ROW),
    ]
    if groups.public_ready:
        listed.append(
            ("public follow-ups ready", groups.public_ready, len(groups.public_ready), Rank.HELD_ROW)
        )
    for name, rows, total, rank in listed:
        kinds = {row.kind for row in rows}
        shared = kinds.pop() if len(rows) > 2 and len(kinds) == 1 and kinds <= {"ship", "scout"} else ""
        group = f"{BACKLOG}, {name} ({total}){f', all of kind {shared}' * bool(shared)}:"
        yield Item([f"{name} ({total}):", *([] if rows else NONE.lines)])
        for row in rows:
            tags = ("" if shared else row.kind, row.repo)
            # A task's own block gives its title, its kind and its project.
            brief = _row(row._replace(kind="", repo=""), () if row.id in tasks else tags)
            item = line(escape(brief), Rank.WAITING if (row.id, row.line) in waiting else rank, group)
            in_its_block = tasks.get(row.id) == row.title and not (row.blocked_by or row.hold_reason)
            yield items.reworded(item, [escape(_row(row))])._replace(
                repeated=in_its_block and rows is groups.in_flight
            )
        if total > len(rows):
            last = groups.ready[-1].line
            more = f"({total - len(rows)} more {name} row(s) omitted: {BACKLOG} after line {last})"
            yield line(more, rank, group)


def _row(row: Row, untagged: tuple[str, ...] = ()) -> str:
    explained = {edge.id for edge in row.edges if edge.kind == "blocked-by"}
    cleared = explained.difference(row.blocked_by)
    tags = {
        "kind": "" if row.kind == "task" else row.kind,
        "repo": row.repo,
        "blocked-by": ",".join(blocker for blocker in row.blocked_by if blocker not in explained),
        "hold": row.hold_reason,
        "hold-kind": row.hold_kind,
        "hold-until": row.hold_until,
    }
    notes = [
        ", ".join(cap(text) for text in untagged if text not in ("", "task")),
        *(f"{name}: {cap(text)}" for name, text in tags.items() if text),
    ]
    for kind, other, reason in row.edges[:_MOST_REASONS]:
        was = "was " if kind == "blocked-by" and other in cleared else ""
        notes.append(f"{was}{kind}: {cap(f'{other} - {reason}')}")
    if more := len(row.edges[_MOST_REASONS:]):
        notes.append(f"{more} more on line {row.line}")
    return " ".join([f"- {row.id} - {cap(row.title)}", *(f"({note})" for note in notes if note)])
