"""Whether a checkout's drain has work to do. It is slow, so it runs only then."""

import os
import re

from fmstart.checkout.generation import is_older
from fmstart.home import backlog_store, status, wakes
from fmstart.home.snapshot import Snapshot
from fmstart.model.lines import verb_of

_ROUTINE = ("working", "paused", "resolved", "captain-held")
_OUTCOME_WORDS = r"(?i)PR ready|checks green|ready in branch|merged"


def wants_drain(home: Snapshot, mode: str) -> bool:
    path = home.layout.in_state(".wake-queue")
    if mode == "auto" and os.path.exists(path) and not os.path.isfile(path):
        return False  # The drain would block on a FIFO until its bound.
    return mode == "drain" or (mode == "auto" and is_owed(home))


def is_owed(home: Snapshot) -> bool:
    """Whether the drain has anything to do that the preview cannot. Any doubt counts."""
    layout, folds, listing = home.layout, home.folds.values(), home.listing
    return (
        any(home.queue)
        or wakes.recovery_pending(layout)
        or wakes.has_branch_outcomes(layout)
        or bool(listing.tasks_past_limit or listing.orphans_past_limit)
        or any(fold.unread_count or fold.problem for fold in folds)
        or (not is_older(layout) and _outcome_unshown(home))
        or _records_may_diverge(home)
    )


def _outcome_unshown(home: Snapshot) -> bool:
    """Newer drains present an outcome once, also one in free text that ends a log."""
    pattern = "" if "FM_CAPTAIN_RE" in home.env else _OUTCOME_WORDS
    for task, fold in home.folds.items():
        last = [] if fold.all_shown else status.read_tail(home.layout.in_state(f"{task}.status"), 1).lines
        if fold.unread_outcome or any(
            verb_of(line) not in _ROUTINE and re.search(pattern, line) for line in last
        ):
            return True
    return False


def _records_may_diverge(home: Snapshot) -> bool:
    """A key that a log resolves, while the backlog still holds the row that it could name."""
    named = {
        name
        for task, fold in home.folds.items()
        for key in fold.resolved
        for name in (key, task, f"{task}-decision-{key}")
    }
    if not named:
        return False
    if (
        home.backlog.state == "unreadable"
        or backlog_store.store_name(home.layout, home.env) != backlog_store.MARKDOWN
    ):
        return True
    groups = home.backlog.groups
    # A hold whose date has passed is in none of the held rows, but the drain still reports it.
    rows = [*groups.in_flight, *groups.held, *groups.blocked, *groups.ready] if groups else []
    return any(row.hold_reason and row.id in named for row in rows)
