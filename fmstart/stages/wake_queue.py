"""What the agent owes attention to: the native preview, or the checkout's drain when that is needed."""

import shlex
from typing import Literal

from fmstart.checkout import side_work
from fmstart.checkout.scripts import DRAIN, Scripts
from fmstart.home import wakes
from fmstart.model import Unread, Wakes
from fmstart.process import spool
from fmstart.process.script import Script
from fmstart.stages import network_checks, owed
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
    unread = [Unread(task, line) for task, fold in start.folds.items() for line in fold.unread]

    drained = False
    via: Literal["preview", "drain"] = "preview"
    if scripts and start.held and scripts.has(DRAIN):
        if owed.wants_drain(start, queue):
            via, drained = "drain", _drain(start, scripts, consumed, notices)
        elif start.settings.wakes == "preview" and owed.is_owed(start, queue):
            command = shlex.quote(start.layout.script(DRAIN))
            notices.append(f"WAKE_DRAIN_REQUIRED: only a preview is shown; run {command}")
    decisions = [decision for fold in start.folds.values() for decision in fold.open.values()]

    alarms: list[str] = []
    if scripts:
        # A drain that got to its end has run the guard.
        _hear(start.guard or (None if drained else scripts.guard(start.held)), alarms, notices)

    notices += [*queue.problems, *_gaps(start, drained)]
    if scripts and start.held and decisions and not drained:
        notices.append("To answer a decision: bin/fm-send.sh <task> --resolve-key <key> '<answer>'")
    if queue.wakes and not start.held:
        notices.append("These wakes stay queued for the session that holds the lock.")
    clear = not (consumed or notices or decisions or (not drained and (queue.wakes or unread)))
    return Wakes(via, queue.wakes, decisions, unread, not drained, clear, consumed, alarms, notices)


def _drain(start: Start, scripts: Scripts, consumed: list[str], notices: list[str]) -> bool:
    """True when it has shown the wakes and unread lines. It also exits 0 when it could not."""
    lines: list[str] = []
    if call := scripts.drain(start.stage):
        network_checks.harvest_during(start, call)
    succeeded = _hear(call, lines, notices)
    consumed += lines
    if not succeeded or any(line.startswith("WAKE DRAIN SKIPPED") for line in lines):
        return False
    if wakes.cursors_damaged(start.layout):
        notices.append("state/.status-presentation-cursor is damaged, so the drain marks no line as read")
        return False
    # It took long enough for decisions to have been answered.
    start.forget_logs_and_backlog()
    return True


def _hear(call: Script | None, lines: list[str], notices: list[str]) -> bool:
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


def _gaps(start: Start, drained: bool) -> list[str]:
    """What the preview could not cover."""
    lines = []
    for task, fold in start.folds.items():
        path = start.layout.in_state(f"{task}.status")
        if fold.problem:
            lines.append(f"{task}: decisions were not folded ({fold.problem}): {path}")
        if not drained and (earlier := fold.unread_count - len(fold.unread)):
            lines.append(f"{task}: {earlier} earlier unread line(s) omitted: {path}")
    if unread := start.listing.tasks_past_limit + start.listing.orphans_past_limit:
        lines.append(f"decisions were not folded for the {unread} task(s) and log(s) past the limit")
    return lines
