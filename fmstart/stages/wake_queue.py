"""What the agent owes attention to: the native preview, or the checkout's drain when that is needed."""

import shlex
from typing import Literal

from fmstart.checkout import side_work
from fmstart.checkout.companion import Companion
from fmstart.checkout.generation import is_older
from fmstart.checkout.scripts import DRAIN, Scripts
from fmstart.home import backlog_store, wakes
from fmstart.process import spool
from fmstart.records import Unread, Wakes
from fmstart.stages.start import Start

ACK = "WAKE_ACK_REQUIRED:"


def run(start: Start) -> Wakes:
    scripts = start.scripts
    consumed: list[str] = []
    notices: list[str] = []
    if start.held:
        consumed += _left_over(start)
        if scripts:
            _before_the_drain(start, scripts, consumed, notices)

    queue = wakes.read_queue(start.layout)
    decisions = [decision for fold in start.folds.values() for decision in fold.open.values()]
    unread = [Unread(task, line) for task, fold in start.folds.items() for line in fold.unread]

    drained = None
    if scripts and start.held and scripts.has(DRAIN):
        if wants_drain(start, queue):
            drained = _hear(scripts.drain(start.stage), consumed, notices)
        elif start.settings.wakes == "preview" and _owed(start, queue):
            notices.append(
                f"WAKE_DRAIN_REQUIRED: only a preview is shown; run {shlex.quote(start.layout.script(DRAIN))}"
            )

    alarms: list[str] = []
    if scripts:
        # A drain that got to its end has run the guard.
        _hear(start.guard or (None if drained else scripts.guard(start.held)), alarms, notices)

    capped = any(line.startswith("OPEN DECISIONS:") and "omitted" in line for line in consumed)
    if previewed := not drained or capped:
        notices += [*queue.problems, *_gaps(start)]
    if scripts and start.held and decisions and not drained:
        notices.append("To answer a decision: bin/fm-send.sh <task> --resolve-key <key> '<answer>'")
    if queue.wakes and not start.held:
        notices.append("These wakes stay queued for the session that holds the lock.")
    clear = not (consumed or notices or (previewed and (queue.wakes or decisions or unread)))
    via: Literal["preview", "drain"] = "preview" if drained is None else "drain"
    return Wakes(via, queue.wakes, decisions, unread, previewed, clear, consumed, alarms, notices)


def _hear(call: Companion | None, lines: list[str], notices: list[str]) -> bool:
    """Add what a companion said to the lists. True when it ran and succeeded."""
    if not call:
        return False
    said = call.wait()
    lines += said.lines
    notices += said.notices
    return not said.trouble


def _left_over(start: Start) -> list[str]:
    """The last scan's output, and what a killed start had consumed but not printed."""
    side_work.claim_finished_scans(start.own, start.journal.spools)
    lines = []
    for path in start.journal.spools.inherited(start.stage):
        found = spool.read_lines(path)
        if spool.origin_of(path).endswith(side_work.SCAN_LABEL):
            lines += [f"inactive outcome reconciliation: {line}" for line in found if line.strip()]
        elif found:
            # Its wakes are still queued, and the acknowledgement to run is the new one.
            found = [f"(superseded) {line}" if line.startswith(ACK) else line for line in found]
            lines += ["From an earlier start that ended before it could print these lines:", *found]
    return lines


def _before_the_drain(start: Start, scripts: Scripts, consumed: list[str], notices: list[str]) -> None:
    _hear(scripts.seed_outcome_tail(), [], notices)
    if start.harness in ("pi", "pi-signed"):
        _hear(scripts.sweep_leases(), consumed, notices)
        _hear(scripts.replay_outcomes(start.stage), consumed, notices)


def wants_drain(start: Start, queue: wakes.Queue) -> bool:
    mode = start.settings.wakes
    return mode == "drain" or (mode == "auto" and _owed(start, queue))


def _owed(start: Start, queue: wakes.Queue) -> bool:
    """Whether the drain has anything to do that the preview cannot. Any doubt counts."""
    layout, folds, listing = start.layout, start.folds.values(), start.listing
    return (
        any(queue)
        or wakes.recovery_pending(layout)
        or wakes.has_branch_outcomes(layout)
        or bool(listing.tasks_past_limit or listing.orphans_past_limit)
        or any(fold.unread_count or fold.problem for fold in folds)
        or (not is_older(layout) and any(fold.unread_outcome for fold in folds))
        or _records_may_diverge(start)
    )


def _records_may_diverge(start: Start) -> bool:
    """A key that a log resolves, while the backlog still holds the row that it could name."""
    named = {
        name
        for task, fold in start.folds.items()
        for key in fold.resolved
        for name in (key, task, f"{task}-decision-{key}")
    }
    if not named:
        return False
    if (
        start.backlog.state == "unreadable"
        or backlog_store.store_name(start.layout) != backlog_store.MARKDOWN
    ):
        return True
    groups = start.backlog.groups
    # A hold whose date has passed is in none of the held rows, but the drain still reports it.
    rows = [*groups.in_flight, *groups.held, *groups.blocked, *groups.ready] if groups else []
    return any(row.hold_reason and row.id in named for row in rows)


def _gaps(start: Start) -> list[str]:
    """What the preview could not cover."""
    lines = []
    for task, fold in start.folds.items():
        path = start.layout.in_state(f"{task}.status")
        if fold.problem:
            lines.append(f"{task}: decisions were not folded ({fold.problem}): {path}")
        if earlier := fold.unread_count - len(fold.unread):
            lines.append(f"{task}: {earlier} earlier unread line(s) omitted: {path}")
    if unread := start.listing.tasks_past_limit + start.listing.orphans_past_limit:
        lines.append(f"decisions were not folded for the {unread} task(s) and log(s) past the limit")
    return lines
