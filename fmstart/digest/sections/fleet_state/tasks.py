"""The tasks' and the orphan logs' part of FLEET STATE."""

from fmstart.digest import items
from fmstart.digest.items import TASK, Form, Item, Rank
from fmstart.digest.sections.fleet_state.brief import Briefs
from fmstart.digest.sections.fleet_state.lean import orphan_block
from fmstart.digest.text import Style, Styled, clip, escape, quote
from fmstart.model import Endpoint, Log, Orphan, Task
from fmstart.model.lines import LINE_CAP

_STYLES: dict[str, Style] = {"alive": "good", "dead": "bad", "error": "bad", "unknown": "notice"}


def endpoint_lines(endpoint: Endpoint) -> list[str]:
    state, backend, window, note, bound, *_ = endpoint
    where = f"backend={backend} window={window}"
    if not window:
        detail = "no window recorded"
    elif bound is not None:
        detail = f"{where} - the endpoint read died or hit its {bound}s bound; the digest continued past it"
    elif state == "error":
        detail, note = f"{where} - {note}; the digest continued past it", ""
    elif state == "unknown":
        detail, note = f"{where} - {note}", ""
    else:
        detail = where
    verdict = Styled(escape(f"endpoint: {state} ({detail})"), _STYLES[state])
    return [verdict, *([Styled(escape(f"endpoint note: {note}"), "notice")] if note else [])]


def task_item(task: Task, heading: str, briefs: Briefs) -> Item:
    lines = [
        "",
        _name(task.id),
        *items.marker(task.meta_state, task.meta_cause),
        *map(quote, task.meta_lines),
        *endpoint_lines(task.endpoint),
        *_tail(task.status, task.status_tail),
    ]
    lean = briefs.block(task, _name(task.id))
    return Item(lines, TASK, heading, briefs.forms(task), task.urgency, lean=lean, opens=("task", task.id))


def orphan_item(orphan: Orphan, heading: str) -> Item:
    brief = Form(Rank.ORPHAN, [clip(quote(f"{orphan.id}: {orphan.status.last}"), 200)], echo=True)
    lines = ["", _name(orphan.id), *_tail(orphan.status, orphan.status_tail)]
    order, lean = (-(orphan.status.modified or 0),), orphan_block(orphan, _name(orphan.id))
    return Item(lines, "orphan log(s)", heading, (brief,), order, lean=lean, opens=("task", orphan.id))


def _name(task: str) -> str:
    return Styled(f"--- {escape(task)} ---", "title")


def _tail(log: Log, lines: list[str]) -> list[str]:
    if log.state != "present":
        return [Styled(escape(f"status tail ({log.path}): {items.marker(log.state, log.cause)[0]}"), "dim")]
    remarks = [f"last {len(lines)}", *filter(None, [log.cause])]
    if any(len(text) >= LINE_CAP for text in lines):
        remarks.append(f"each capped at {LINE_CAP} characters")
    return [
        Styled(escape(f"status tail ({', '.join(remarks)}; full log: {log.path}):"), "dim"),
        *map(quote, lines),
    ]
