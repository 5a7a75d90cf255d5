"""Which tasks need attention, and which of them for one and the same reason."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from fmstart.home.files import whole_number
from fmstart.model import Task, Wake
from fmstart.model.lines import verb_of
from fmstart.model.waiting import latest_event
from fmstart.status.records import NEEDS, Card, Need, Overview

SILENCE = 4 * 3600
"""Seconds without a status line after which a task that should be at work counts as stuck."""
_AT_REST = ("done", "failed", "paused", "blocked", "needs-decision")
_SHARED_BY = 3
"""Tasks that a cause must have in common to be told once for them all."""


class Outage(NamedTuple):
    backend: str
    state: str
    cause: str
    cards: list[Card]


def is_secondmate(task: Task) -> bool:
    return has_home(task.meta)


def has_home(meta: Mapping[str, str]) -> bool:
    """Whether the task is an agent with a fleet of its own."""
    return meta.get("kind", "").lower() == "secondmate" or bool(meta.get("remote_host") and meta.get("home"))


def host_of(task: Task) -> str:
    return task.meta.get("remote_host", "")


def backend_of(task: Task) -> str:
    """Earlier releases report the default backend for a remote task."""
    return (host_of(task) and task.meta.get("remote_backend")) or task.endpoint.backend


def queued_at(wake: Wake) -> float:
    return whole_number(wake.epoch) or 0


def last_news(card: Card) -> float | None:
    """Of the wakes, only a check's is news: a signal points to the log, and a stale one tells of silence."""
    return max([card.written or 0, *(queued_at(wake) for wake in card.wakes if wake.kind == "check")]) or None


def need_of(card: Card, now: float) -> Need | None:
    task = card.task
    verb = verb_of(latest_event(task))
    # A secondmate's `done` ends one job, and it is still needed for the next.
    ended = verb if not is_secondmate(task) else ""
    if task.endpoint.state == "error":
        return "error"
    if task.endpoint.state == "dead":
        return "finished" if ended == "done" else "failed" if ended == "failed" else "dead"
    if "failed" in (task.concern, verb):
        return "failed"
    if task.concern == "blocked":
        return "blocked"
    if task.endpoint.shell_only:
        return "finished" if ended == "done" else "shell-only"
    if _is_stuck(card, verb, now):
        return "stuck"
    return _need_of_secondmate(card) if card.secondmate else "unknown" if task.concern else None


def _is_stuck(card: Card, verb: str, now: float) -> bool:
    task = card.task
    if task.endpoint.state != "alive" or verb in _AT_REST:
        return False
    written = card.written
    if any(wake.kind == "stale" and queued_at(wake) >= int(task.status.modified or 0) for wake in card.wakes):
        return True
    # A secondmate is idle between jobs, and a task with an open question may be waiting for the answer.
    return bool(written and now - written >= SILENCE and not is_secondmate(task) and not card.waiting)


def _need_of_secondmate(card: Card) -> Need | None:
    if not (card.secondmate and (home := card.secondmate.overview)) or home.gaps:
        return "unknown"
    if any(member.need for member in home.cards):
        return "crew"
    # A remote agent is not probed. That it holds its home's lock shows that it runs.
    runs = card.task.endpoint.state == "alive" or (home.oversight and home.oversight.lock == "held")
    return None if runs else "unknown"


def urgency(card: Card) -> tuple[int, float]:
    """Sorts the worst first, and equals by their latest status line."""
    return (*NEEDS, None).index(card.need), -(card.task.status.modified or 0)


def outages(overview: Overview) -> list[Outage]:
    shared: dict[tuple[str, str, str], list[Card]] = defaultdict(list)
    for card in overview.cards:
        endpoint = card.task.endpoint
        if endpoint.state in ("dead", "error"):
            shared[endpoint.backend, endpoint.state, endpoint.note].append(card)
    down = {notice.subject for notice in overview.notices if notice.kind == "backend-down"}
    return [
        Outage(backend, state, cause, cards)
        for (backend, state, cause), cards in shared.items()
        if len(cards) >= _SHARED_BY or (cause and backend in down and len(cards) > 1)
    ]
