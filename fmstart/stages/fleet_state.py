"""The backlog, each task with its endpoint and status tail, and what else is under way."""

import os

from fmstart.checkout import tasks_axi
from fmstart.home import afk, backlog_store, relay, status
from fmstart.model import Backlog, Finding, Fleet, Log, Orphan, Progress, Task, Timing
from fmstart.process.script import Script
from fmstart.stages.start import Start

_SLOWEST_READS = 3


def run(start: Start) -> Fleet:
    reads = start.reads
    public_records = relay.public_records(start.layout)
    # Not in a read-only run: older scripts delete settled records as they list them.
    pending = start.scripts.public_commitments() if public_records and start.scripts and start.held else None
    start.pool.pump()
    backlog = _backlog(start)
    _await_reads(start)

    endpoints = reads.endpoints()
    tasks = []
    for task, (content, parsed) in start.metas.items():
        log, tail = _log(start, task)
        decisions = list(start.folds[task].open.values())
        endpoint = endpoints[task]
        if content.state == "unreadable":
            endpoint = endpoint._replace(note="its meta file could not be read")
        tasks.append(
            Task(
                task,
                parsed.values,
                parsed.lines,
                content.state,
                content.cause,
                endpoint,
                log,
                tail,
                decisions,
            )
        )
    orphans = [Orphan(name, *_log(start, name)) for name in start.listing.orphans]
    findings = [
        *filter(None, (server.outage() for server in reads.servers)),
        *_rows_without_task(start, backlog),
    ]
    return Fleet(
        tasks,
        findings,
        backlog,
        [orphan for orphan in orphans if orphan.status.state != "absent"],
        afk.read(start.layout),
        _public_commitments(public_records, pending),
        start.listing.tasks_past_limit,
        start.listing.orphans_past_limit,
    )


def _await_reads(start: Start) -> None:
    reads = start.reads
    while not reads.finished:
        start.begin_housekeeping()
        if start.progress:
            start.send(Progress(reads.answered, reads.total))
        start.pool.pump(1.0)
    if start.options.timings:
        took = [(seconds, task) for server in reads.servers for task, seconds in server.took.items()]
        for seconds, task in sorted(took, reverse=True)[:_SLOWEST_READS]:
            start.send(Timing("read", task, seconds))


def _log(start: Start, task: str) -> tuple[Log, list[str]]:
    path, count = start.layout.in_state(f"{task}.status"), start.settings.status_tail
    tail = status.read_tail(path, max(1, count))
    last = tail.lines[-1] if tail.lines else ""
    return Log(path, tail.state, tail.cause, tail.modified, last), tail.lines if count else []


def _backlog(start: Start) -> Backlog:
    backlog, limit = start.backlog, start.settings.queued_limit
    if not (groups := backlog.groups):
        return backlog
    if (store := backlog_store.store_name(start.layout)) != backlog_store.MARKDOWN:
        try:
            listing = tasks_axi.listing(
                start.pool, store, start.backlog_path, limit, start.deadline.share(0.3, 20)
            )
            return Backlog("present", listing=listing)
        except tasks_axi.ListingError as error:
            note = f"the backlog's store is {store}, but {error}; the file's rows below may be outdated"
            groups = groups._replace(notes=[note, *groups.notes])
    return backlog._replace(groups=groups._replace(ready=groups.ready[:limit]))


def _rows_without_task(start: Start, backlog: Backlog) -> list[Finding]:
    return [
        Finding(
            "no-task",
            "warning",
            row.id,
            f"IN FLIGHT WITHOUT A TASK: {row.id} (data/backlog.md line {row.line}) "
            f"has no state/{row.id}.meta",
        )
        for row in (backlog.groups.in_flight if backlog.groups else ())
        if row.kind != "public-followup" and not os.path.lexists(start.layout.in_state(f"{row.id}.meta"))
    ]


def _public_commitments(records: int, pending: Script | None) -> list[str]:
    if not pending:
        return [f"{records} record(s) in state/public-followup, not listed in this run"] if records else []
    said = pending.wait()
    todo = "These public replies are still owed: see `bin/fm-public-followup.sh consume` and `deliver <id>`."
    return [*said.lines, *said.notices, *([todo] if said.lines else [])]
