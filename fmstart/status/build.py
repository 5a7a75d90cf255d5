"""From the JSON of `fmstart status`, this release's or another's, to an overview."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from fmstart.home.meta import TASK_LIMIT
from fmstart.model import STATES, Decision, Row, Task, Truncation, Waiting, Wake
from fmstart.model.fleet import SHELL_ONLY
from fmstart.model.waiting import waiting_on_captain
from fmstart.status import attention
from fmstart.status.decode import ShapeError, field
from fmstart.status.records import Card, Notice, Oversight, Overview, Request, Secondmate

SCHEMA = 1
_WAKE_FILES = (".status", ".turn-ended", ".check.sh")


def overview_of(document: dict[str, Any], owner: str = "") -> Overview:
    """Raises ShapeError."""
    if field(document, "schema", int, 0) != SCHEMA:
        raise ShapeError("schema")
    tasks = {task.id: _marked(task) for task in field(document, "tasks", list[Task], [])}
    wakes = field(document, "wakes.queued", list[Wake], [])
    held, in_flight = (
        field(document, f"fleet.backlog.groups.{n}", list[Row], []) for n in ("held", "in_flight")
    )
    rows = {row.id: row for row in (*held, *in_flight)}
    if (waiting := field(document, "waiting_on_captain", list[Waiting], None)) is None:
        # 0.1.0 does not list them.
        decisions = field(document, "wakes.decisions", list[Decision], [])
        waiting = waiting_on_captain(tasks.values(), decisions, held)
    oversight = field(document, "oversight", Oversight, None)
    now = oversight.read_at if oversight else time.time()
    begun = {
        field(task, "id", str, ""): field(task, "meta_modified", float, None)
        for task in document.get("tasks") or ()
    }
    cards = _cards(tasks.values(), rows, wakes, waiting, begun, now)
    orphans = field(document, "fleet.orphans", list[dict[str, Any]], [])
    written = {field(log, "id", str, ""): field(log, "status_log.modified", float, None) for log in orphans}
    counts = {state: field(document, f"fleet.counts.{state}", int, 0) for state in STATES}
    gaps = gaps_in(document)
    if document.get("fleet") is None and not gaps:
        raise ShapeError("fleet")
    return Overview(
        home=field(document, "home", str, ""),
        now=now,
        gaps=gaps,
        counts=None if document.get("fleet") is None else counts,
        cards=sorted(cards.values(), key=attention.urgency),
        requests=[_request(item, cards.get(item.id), rows.get(item.id), written) for item in waiting],
        notices=_notices(document),
        oversight=oversight,
        queued_wakes=len(wakes),
        orphans=len(orphans) + field(document, "fleet.orphans_not_read", int, 0),
        document=document,
        owner=owner,
    )


def with_secondmates(overview: Overview, secondmates: Iterable[Secondmate]) -> Overview:
    by_id = {secondmate.id: secondmate for secondmate in secondmates}
    cards = [card._replace(secondmate=by_id.get(card.task.id)) for card in overview.cards]
    cards = [card._replace(need=attention.need_of(card, overview.now)) for card in cards]
    return overview._replace(cards=sorted(cards, key=attention.urgency))


def _marked(task: Task) -> Task:
    """JSON has no field for this: the note is the published word for it."""
    if task.endpoint.note != SHELL_ONLY:
        return task
    return task._replace(endpoint=task.endpoint._replace(shell_only=True))


def _cards(
    tasks: Iterable[Task],
    rows: dict[str, Row],
    wakes: list[Wake],
    waiting: list[Waiting],
    begun: dict[str, float | None],
    now: float,
) -> dict[str, Card]:
    wakes_by_key: dict[str, list[Wake]] = defaultdict(list)
    for wake in wakes:
        if wake.kind != "heartbeat":
            key = os.path.basename(wake.key) if wake.key.endswith(_WAKE_FILES) else wake.key
            wakes_by_key[key].append(wake)
    waiting_by_id: dict[str, list[Waiting]] = defaultdict(list)
    for item in waiting:
        waiting_by_id[item.id].append(item)
    cards = {}
    for task in tasks:
        row = rows.get(task.id)
        files = [task.id + end for end in _WAKE_FILES]
        keys = [task.id, task.endpoint.window, task.meta.get("terminal"), *files]
        own = [wake for key in dict.fromkeys(keys) if key for wake in wakes_by_key.get(key, ())]
        title, written = row.title if row else "", task.status.modified or begun[task.id]
        card = Card(task, title, _project(task, row), own, waiting_by_id[task.id], written)
        cards[task.id] = card._replace(need=attention.need_of(card, now))
    return cards


def _project(task: Task, row: Row | None) -> str:
    """A secondmate's `project` is its home, and its `projects` what it looks after."""
    if attention.is_secondmate(task):
        return task.meta.get("projects", "")
    return os.path.basename(task.meta.get("project", "").rstrip("/")) or (row.repo if row else "")


def _request(item: Waiting, card: Card | None, row: Row | None, written: dict[str, float | None]) -> Request:
    if card:
        return Request(item, card.title, card.project, card.task.status.modified)
    return Request(item, row.title if row else "", row.repo if row else "", written.get(item.id))


def _notices(document: dict[str, Any]) -> list[Notice]:
    lines = field(document, "fleet.findings", list[str], [])
    return field(document, "findings", list[Notice], list(map(Notice, lines)))


def gaps_in(document: dict[str, Any]) -> list[str]:
    failures = field(document, "failures", dict[str, str], {})
    found = [f'The "{stage}" stage failed: {cause}' for stage, cause in failures.items()]
    if (cut := field(document, "truncation", Truncation, None)) and cut.reason == "bound":
        found.append(
            f'The read hit its {cut.bound}s bound in the "{cut.stage}" stage. Raise FM_SESSION_START_TIMEOUT.'
        )
    elif cut:
        cause = ": ".join(filter(None, [f"exit {cut.status}", cut.detail]))
        found.append(f'The read died in the "{cut.stage}" stage ({cause}). Try again.')
    if count := field(document, "fleet.tasks_not_read", int, 0):
        found.append(f"{count} task(s) were not read: the limit is {TASK_LIMIT}.")
    return found
