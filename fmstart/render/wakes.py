"""The wake queue's items, from the preview and from what the checkout's scripts printed."""

import re
from collections.abc import Iterator

from fmstart.model import CONCERNS, Fleet, Wakes
from fmstart.text import items
from fmstart.text.items import Item, Rank
from fmstart.text.safe import escape, quote

HEADING = "WAKE QUEUE"
WAKE, DECISION = "wake(s)", "open decision(s)"
_UNREAD, _OTHER = "unread line(s)", "other wake-queue line(s)"
_DECISIONS_HEADING = "OPEN DECISIONS (from the whole of each status log):"
_UNREAD_HEADING = "UNREAD STATUS (previewed, not marked as read):"
_MISSED_HEADING = "UNREAD STATUS (left out by the drain):"
_EARLIER_PROGRESS = r"wake annotation: unread [^:]*: [^:]*: working\b"
_DECISION_LINE = r"\S+ (\[key=\S+\] )?(needs-decision|blocked):"

Urgencies = dict[str, tuple[float, ...]]
"""By task. Decisions and unread lines come in name order, which must not be the order of the cut."""


def _urgencies(fleet: Fleet | None) -> Urgencies:
    if not fleet:
        return {}
    found: Urgencies = {log.id: (len(CONCERNS), -(log.status.modified or 0)) for log in fleet.orphans}
    return found | {task.id: task.urgency for task in fleet.tasks}


def wake_items(record: Wakes, fleet: Fleet | None) -> Iterator[Item]:
    urgencies = _urgencies(fleet)
    yield items.subsection(HEADING)
    yield from script_items(record.consumed, HEADING, urgencies, once=True)
    yield from _preview(record, urgencies)
    if record.clear:
        yield items.line("(no queued wakes)", _OTHER, HEADING, Rank.ALARM)
    for text in record.notices:
        owed = text.startswith("WAKE_DRAIN_REQUIRED: only a preview")
        yield items.line(
            escape(text) if owed else quote(text),
            _OTHER,
            HEADING,
            Rank.ACKNOWLEDGEMENT if owed else Rank.ALARM,
        )
    yield from script_items(record.alarms, HEADING, {}, once=False)


def _preview(record: Wakes, urgencies: Urgencies) -> Iterator[Item]:
    # A previewed note comes back at every start. One that the drain passed over, as after a BOM, does not.
    notes, note_rank = (
        (_UNREAD_HEADING, Rank.OLD_NEWS) if record.previewed else (_MISSED_HEADING, Rank.SHOWN_ONCE)
    )
    groups = [
        (HEADING, WAKE, Rank.WAKE, [wake.line for wake in record.queued if record.previewed]),
        (notes, _UNREAD, note_rank, [f"{task} {text}" for task, text in record.unread]),
        (_DECISIONS_HEADING, DECISION, Rank.DECISION, [decision.line for decision in record.decisions]),
    ]
    # A decision is known by its task, key and verb: the drain may cut its note elsewhere.
    printed = {*record.consumed, *(text.partition(":")[0] for text in record.consumed)}
    for heading, kind, rank, lines in groups:
        lines = [
            text for text in lines if (text.partition(":")[0] if kind == DECISION else text) not in printed
        ]
        if lines and heading != HEADING:
            yield Item([heading])
        for text in lines:
            order = urgencies.get(text.partition(" ")[0], ())
            yield items.line(quote(text), kind, heading, rank, rank == Rank.SHOWN_ONCE, order)


def script_items(lines: list[str], heading: str, urgencies: Urgencies, once: bool) -> Iterator[Item]:
    """A script's lines as it printed them, ranked by what each looks like.

    With `once`, only what is known to be printed again counts as safe to lose.
    """
    in_decisions = False
    for text in map(escape, lines):
        if title := re.match(r"[A-Z][A-Z_ ]+[(:]|●", text):
            in_decisions = text.startswith("OPEN DECISIONS")
        order = urgencies.get(text.partition(" ")[0], ())
        if not text.strip("●━ "):
            yield Item([text])
        elif text.startswith("WAKE_ACK_REQUIRED:"):
            yield items.line(text, _OTHER, heading, Rank.ACKNOWLEDGEMENT)
        elif text.startswith(("●", "WARNING:")) or not once:
            yield items.line(text, "alarm line(s)", heading, Rank.ALARM, once)
        elif re.match(r"\d+\t\d+\t", text):
            yield items.line(text, WAKE, heading, Rank.WAKE)
        elif in_decisions and (title or re.match(_DECISION_LINE, text)):
            yield items.line(text, _OTHER if title else DECISION, heading, Rank.DECISION, order=order)
        else:
            rank = Rank.OLD_NEWS if re.match(_EARLIER_PROGRESS, text) else Rank.SHOWN_ONCE
            yield items.line(text, _OTHER if title else _UNREAD, heading, rank, True, order)
