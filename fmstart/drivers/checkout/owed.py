"""Whether a checkout's drain has work that a preview leaves undone."""

from fmstart.drivers.checkout.generation import is_older
from fmstart.home import modes, unread, wakes
from fmstart.home.snapshot import Snapshot


def is_owed(home: Snapshot) -> bool:
    """Any doubt counts."""
    layout, folds, listing = home.layout, home.folds.values(), home.listing
    return (
        any(home.queue)
        or wakes.recovery_pending(layout)
        or wakes.has_branch_outcomes(layout)
        or bool(listing.tasks_past_limit or listing.orphans_past_limit)
        or any(fold.unread_count or fold.problem for fold in folds)
        or (not is_older(layout) and unread.has_outcome(home))
        or _records_may_diverge(home)
    )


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
        or modes.backlog_store(home.layout, home.env).name != modes.MARKDOWN
    ):
        return True
    groups = home.backlog.groups
    # A hold whose date has passed is in none of the held rows, but the drain still reports it.
    rows = [*groups.in_flight, *groups.held, *groups.blocked, *groups.ready] if groups else []
    return any(row.hold_reason and row.id in named for row in rows)
