"""A checkout's wakes: beside its detached drain, after the whole drain, or as a preview."""

import os
import shlex
from collections.abc import Callable
from contextlib import suppress

from fmstart.drivers import preview
from fmstart.drivers.checkout import detached_drain, replies, told
from fmstart.drivers.checkout.detached_drain import DetachedDrain
from fmstart.drivers.checkout.housekeeping import claim_finished_scans
from fmstart.drivers.checkout.scripts import DRAIN, Scripts, wait
from fmstart.drivers.protocol import Claim, Tools
from fmstart.harnesses import named
from fmstart.home import files, modes, store, unread, wakes
from fmstart.home.snapshot import Snapshot
from fmstart.lock.mutex import DRAIN_MUTEXES, find_stuck
from fmstart.model import Finding, Wakes
from fmstart.pending import spool
from fmstart.pending.script import Script, ScriptResult, script_failed
from fmstart.process.deadline import Deadline

_GRACE = (0.2, 5.0)
"""How long the digest waits for the wakes: a share of the time left, and at most so many seconds."""
_SO_FAR = "output"
"""Labels a link to the drain's output, among this start's spools."""
_HOW_TO_ANSWER = "To answer a decision: bin/fm-send.sh <task> --resolve-key <key> '<answer>'"


class CheckoutWakes:
    def __init__(
        self,
        tools: Tools,
        scripts: Scripts,
        claim: Claim,
        guard: Script | None,
        await_drain: Callable[[Script], None],
    ) -> None:
        """`guard` is one that has been started already."""
        self._request, self._store, self._journal, self._pool, self._deadline = tools
        self._tools, self._layout = tools, tools.request.layout
        self._scripts = scripts
        self._claim = claim
        self._guard = guard
        self._await_drain = await_drain
        self._consumed: list[str] = []
        self._notices: list[Finding] = []

    def replay_outcomes(self) -> None:
        """The calls that a digest script makes just before its drain."""
        if self._claim.held:
            self._collect_into(self._scripts.seed_outcome_tail(), [])
            if named(self._claim.harness).replays_outcomes:
                self._collect_into(self._scripts.sweep_leases(), self._consumed)
                self._collect_into(self._scripts.replay_outcomes(spool.WAKES), self._consumed)

    def collect(self, read_home: Callable[[], Snapshot]) -> Wakes:
        if not self._claim.held:
            return self._preview(read_home())
        scripts, mode = self._scripts, self._request.settings.wakes
        self._consumed += left_over(self._tools)

        home, queue = read_home(), self._layout.in_state(".wake-queue")
        if not scripts.has(DRAIN):
            return self._preview(home)
        if find_stuck(self._layout, DRAIN_MUTEXES):
            self._require_drain("its mutex is stuck (see LOCK)", "free it, then run")
            return self._preview(home)
        if mode == "drain":
            return self._after_drain(home, read_home)
        # The drain would block on a FIFO until its bound.
        if mode == "auto" and (os.path.isfile(queue) or not os.path.exists(queue)):
            return self._beside_drain(home)
        if mode == "preview" and _drain_is_owed(home):
            self._require_drain("only a preview is shown")
        return self._preview(home)

    def _preview(self, home: Snapshot, unshown: unread.Unshown | None = None) -> Wakes:
        alarms = self._alarms()
        record = preview.of(home, self._claim, self._consumed, self._notices, unshown=unshown)
        return self._with_hint(record, alarms)

    def _beside_drain(self, home: Snapshot) -> Wakes:
        """The default. `detached_drain.py` lists the steps."""
        self._guard = self._guard or self._scripts.guard(held=True)
        unshown = None
        try:
            with told.editing(self._store, detached_drain.PATIENCE) as so_far:
                if (before := detached_drain.cursors_before_drains(self._store)) is None:
                    before, so_far.printed = home.cursors, []
                unshown = unread.everything(home, before, so_far.cursors, not self._layout.is_older)
                # On disk before they count as told, for a later start to print if this one cannot.
                preview.keep(
                    self._journal.spools, preview.UNREAD_LABEL, [line.text for line in unshown.lines]
                )
                so_far.cursors = unshown.told
                so_far.printed += self._consumed
                for task in home.folds:
                    so_far.add_decisions(home, task)
                drain = DetachedDrain(self._request, self._store, self._pool.env, before, any(home.queue))
        except OSError as error:
            self._notices.append(script_failed(DRAIN, f"could not be started: {files.cause_of(error)}"))
            self._require_drain("only a preview is shown")
            return self._preview(home, unshown)

        try:
            awaited = any(home.queue) or bool(wakes.recovery(self._layout))
            printed, presented = self._await_wakes(home, drain) if awaited else ([], True)
            self._consumed += printed
            self._notices += drain.failure
            alarms = self._alarms()
            if printed or alarms:
                with suppress(OSError), told.editing(self._store, detached_drain.PATIENCE) as so_far:
                    preview.keep(self._journal.spools, "wakes", printed)
                    so_far.printed += [*printed, *alarms]
        finally:
            store.remove(self._journal.spools.new(spool.WAKES, _SO_FAR))
            drain.release()
        self._check_cursors()
        record = preview.of(home, self._claim, self._consumed, self._notices, unshown=unshown)
        return self._with_hint(record._replace(via="drain", previewed=not presented, draining=True), alarms)

    def _await_wakes(self, home: Snapshot, drain: DetachedDrain) -> tuple[list[str], bool]:
        """What the drain has printed of the wakes and their acknowledgement, and whether that is all."""
        queued = any(home.queue)
        grace = Deadline(self._deadline.share(*_GRACE))
        if drain.is_own:
            # If the start is cut short while it waits, the banner gives what has come so far.
            with suppress(OSError):
                os.link(drain.path, self._journal.spools.new(spool.WAKES, _SO_FAR))
            drain.begin()
        while True:
            ended, printed = drain.ended, drain.printed()
            recovery = wakes.recovery(self._layout)
            # With an empty queue the drain prints the acknowledgement last, but picks its generation first.
            if not queued and recovery and recovery.begun:
                return [replies.acknowledgement(recovery.generation)], True
            head = replies.wakes_in(printed)  # The wakes, which the drain prints ahead of the rest.
            if not drain.is_own and (head or ended or grace.passed):
                # An earlier start's drain: its acknowledgement holds only for the queue that it saw.
                if head and replies.rows_in(head) == {wake.line for wake in home.queue.wakes}:
                    return head, True
                self._require_drain("two earlier drains are still at work, so only a preview is shown")
                return [], False
            if head:
                return head, not replies.was_skipped(head)
            if ended:
                return printed, not drain.failure and bool(printed or not queued)
            if grace.passed:
                self._require_drain("the drain has not given the acknowledgement command in time")
                return printed, False
            self._pool.pump(0.01)

    def _after_drain(self, home: Snapshot, read_home: Callable[[], Snapshot]) -> Wakes:
        queued, notes = home.queue.wakes, told.untold_notes(home, self._store)
        with suppress(OSError):
            preview.keep(self._journal.spools, preview.UNREAD_LABEL, [note.text for note in notes.lines])
        lines: list[str] = []
        if call := self._scripts.drain(spool.WAKES):
            self._await_drain(call)
        result = self._collect_into(call, lines)
        self._consumed += lines
        if not result or result.trouble or replies.was_skipped(lines) or not self._check_cursors():
            return self._preview(home, notes)._replace(via="drain")
        after, printed = read_home(), told.PrintedLines(lines)
        passed = [*notes.lines, *unread.passed_since(after, home.cursors, notes.told)]
        notes = notes._replace(lines=[line for line in passed if not printed.have(*line)])
        # A drain that got to its end has run the guard.
        record = preview.of(after, self._claim, self._consumed, self._notices, drained=True, unshown=notes)
        return record._replace(via="drain", queued=queued)

    def _check_cursors(self) -> bool:
        """Adds a notice, and returns False, if the drain's cursor file is damaged."""
        if damaged := wakes.cursors_damaged(self._layout):
            text = "state/.status-presentation-cursor is damaged, so the drain marks no line as read"
            self._notices.append(Finding("unreadable", "warning", DRAIN, text))
        return not damaged

    def _require_drain(self, why: str, what: str = "run") -> None:
        text = f"WAKE_DRAIN_REQUIRED: {why}; {what} {shlex.quote(self._layout.script(DRAIN))}"
        self._notices.append(Finding("drain-required", "warning", DRAIN, text))

    def _alarms(self) -> list[str]:
        alarms: list[str] = []
        self._collect_into(self._guard or self._scripts.guard(self._claim.held), alarms)
        return alarms

    def _with_hint(self, record: Wakes, alarms: list[str]) -> Wakes:
        hints = [preview.hint(_HOW_TO_ANSWER)] if self._claim.held and record.decisions else []
        return record._replace(alarms=alarms, notices=[*record.notices, *hints])

    def _collect_into(self, call: Script | None, lines: list[str]) -> ScriptResult | None:
        if result := wait(call):
            lines += result.lines
            self._notices += result.findings
        return result


def left_over(tools: Tools) -> list[str]:
    """The lines that earlier drains, scans and starts left for this start to print."""
    detached_drain.recover(tools.request, tools.store)
    claim_finished_scans(tools.store, tools.journal.spools)
    return preview.left_over(tools.store, tools.journal.spools)


def _drain_is_owed(home: Snapshot) -> bool:
    """Whether the drain has work that a preview leaves undone. Any doubt counts."""
    layout, folds, listing = home.layout, home.folds.values(), home.listing
    return (
        any(home.queue)
        or wakes.recovery_pending(layout)
        or wakes.has_branch_outcomes(layout)
        or bool(listing.tasks_past_limit or listing.orphans_past_limit)
        or any(fold.unread_count or fold.problem for fold in folds)
        or (not layout.is_older and unread.has_outcome(home))
        or _records_may_diverge(home)
    )


def _records_may_diverge(home: Snapshot) -> bool:
    """A key that a log resolves, while the backlog still holds the row that it could name."""
    names = {
        name
        for task, fold in home.folds.items()
        for key in fold.resolved
        for name in (key, task, f"{task}-decision-{key}")
    }
    if not names:
        return False
    if (
        home.backlog.state == "unreadable"
        or modes.backlog_store(home.layout, home.env).name != modes.MARKDOWN
    ):
        return True
    groups = home.backlog.groups
    # A hold whose date has passed is in none of the held rows, but the drain still reports it.
    rows = [*groups.in_flight, *groups.held, *groups.blocked, *groups.ready] if groups else []
    return any(row.hold_reason and row.id in names for row in rows)
