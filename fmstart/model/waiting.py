"""What only the captain can move on."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from fmstart.model.finding import Finding
from fmstart.model.fleet import Row, Task
from fmstart.model.lines import TRUNCATED, verb_of
from fmstart.model.wakes import Decision

WaitingKind = Literal["blocker", "decision", "pr", "branch", "report", "hold"]
WAITING_KINDS: tuple[WaitingKind, ...] = ("blocker", "decision", "pr", "branch", "report", "hold")
"""Most urgent first."""
_REMARKS = ("note", "resolved", "captain-held")
"""Verbs that leave a task's work where it was."""
# A number that the cap on a line has cut would name another pull request.
_PULL_REQUEST = (
    rf"https?://[^\s<>\"'()]+/(?:pulls?|merge_requests|pull-requests)/\d++(?!{re.escape(TRUNCATED)})"
)
_MERGED = r"(?i)(?:\bPR|/\d+|\bwas|\bis|\band|\bnow|[,;(]|^)\s*merged\b"


class Waiting(NamedTuple):
    kind: WaitingKind
    id: str
    """A task's, a backlog row's, or that of a status log with no task."""
    text: str
    key: str = ""
    """What a decision or a blocker is answered by."""
    url: str = ""


def latest_event(task: Task) -> str:
    """The last status line that says where the work stands."""
    lines = reversed([*task.status_tail, task.status.last])
    return next((line for line in lines if verb_of(line) not in _REMARKS), "")


def note_of(line: str) -> str:
    """What follows the verb and its tags. A tag may hold colons."""
    return re.sub(r"^(?:[^:\[]|\[[^\]]*+\])*+:\s*", "", line)


def _last_link(text: str) -> str:
    links: list[str] = re.findall(_PULL_REQUEST, text) if "://" in text else []
    return links[-1] if links else ""


def pull_request(task: Task) -> str:
    """The meta's, else the latest one in the status tail."""
    return task.meta.get("pr") or _last_link("\n".join([*task.status_tail, task.status.last]))


def _result(task: Task) -> Waiting | None:
    """Finished work that is the captain's to read or to merge."""
    line = latest_event(task)
    if verb_of(line) != "done":
        return None
    text, kind = note_of(line), task.meta.get("kind", "").lower()
    if kind == "scout":
        return Waiting("report", task.id, text)
    if re.search(_MERGED, text):
        return None
    # A secondmate's log tells of many jobs, so only this line can say which one is done.
    if url := _last_link(line) or (pull_request(task) if kind != "secondmate" else ""):
        return Waiting("pr", task.id, text, url=url)
    return Waiting("branch", task.id, text) if task.meta.get("mode") == "local-only" else None


def waiting_on_captain(
    tasks: Iterable[Task], decisions: Iterable[Decision], held: Iterable[Row], notices: Iterable[Finding] = ()
) -> list[Waiting]:
    """Most urgent first. `decisions` adds those of logs with no task; `held` is the backlog's group."""
    tasks = list(tasks)
    own = (decision for task in tasks for decision in task.open_decisions)
    asked = {(decision.task, decision.key): decision for decision in (*decisions, *own)}
    found = [
        *(
            Waiting("blocker" if verb == "blocked" else "decision", task, note or verb, key)
            for task, key, verb, note in asked.values()
        ),
        *(Waiting("decision", one.subject, one.cause) for one in notices if one.kind == "unparsed-question"),
        *filter(None, map(_result, tasks)),
        *(Waiting("hold", row.id, row.hold_reason) for row in held if row.hold_kind == "captain"),
    ]
    return sorted(found, key=lambda item: WAITING_KINDS.index(item.kind))
