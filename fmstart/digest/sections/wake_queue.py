"""What awaits the agent: wakes, lines that it has not seen, and open decisions."""

import re
from collections import Counter
from collections.abc import Iterator

from fmstart.digest import items
from fmstart.digest.items import DECISION, WAKE, Item, Rank
from fmstart.digest.schedule import Schedule
from fmstart.digest.sections import Section
from fmstart.digest.text import Styled, escape, quote
from fmstart.model import Digest, Fleet, Wakes
from fmstart.model.fleet import NEEDS
from fmstart.model.lines import TRUNCATED, verb_of
from fmstart.model.sections import ACKNOWLEDGEMENT, DECISION_LINE

_DECISIONS_HEADING = "OPEN DECISIONS (from the whole of each status log):"
_UNREAD_HEADING = "UNREAD STATUS (previewed, not marked as read):"
_DRAINING_HEADING = "UNREAD STATUS (events since the last drain, shown once; not current state):"
_MISSED_HEADING = "UNREAD STATUS (left out by the drain):"
_QUESTIONS = ("needs-decision", "blocked")
"""A question that is still open is listed among the decisions as well."""
UNREAD, OTHER = "unread line(s)", "other wake-queue line(s)"
_TITLE = r"[A-Z][A-Z_ ]+[(:]|●"
_WAKE_LINE = r"\d+\t\d+\t"
_ANNOTATION = r"(wake annotation: [^:]{1,150}:) (\S+\.status: (.*))"

Urgencies = dict[str, tuple[float, ...]]
"""By task. Decisions and unread lines come in name order, but the urgent ones must get room first."""


def _collect(schedule: Schedule) -> Wakes:
    return schedule.driver.wakes(schedule.claim, schedule.home_now)


def _urgencies(fleet: Fleet | None) -> Urgencies:
    if not fleet:
        return {}
    orphans: Urgencies = {log.id: (len(NEEDS), -(log.status.modified or 0)) for log in fleet.orphans}
    return orphans | {task.id: task.urgency for task in fleet.tasks}


def _items(record: Wakes, title: str, digest: Digest) -> Iterator[Item]:
    urgencies = _urgencies(digest.fleet)
    yield from script_items(record.consumed, title, urgencies, once=True, fleet=digest.fleet)
    yield from _own_lines(record, title, urgencies, _repeated(record, digest.fleet))
    if record.clear:
        yield items.line(Styled("(no queued wakes)", "good"), OTHER, title, Rank.ALARM)
    for notice in record.notices:
        if notice.kind in ("drain-required", "acknowledgement"):
            yield items.line(Styled(escape(notice.text), "notice"), OTHER, title, Rank.ACKNOWLEDGEMENT)
        elif notice.kind == "unparsed-question":
            yield items.line(quote(notice.text), DECISION, title, Rank.DECISION)
        else:
            yield items.line(quote(notice.text), OTHER, title, Rank.ALARM)
    yield from script_items(record.alarms, title, {}, once=False)


def _repeated(record: Wakes, fleet: Fleet | None) -> set[str]:
    """The unread lines that a status tail has too, or has overtaken, and of which that is enough."""
    tails = {task.id: task.status_tail for task in (fleet.tasks if fleet else ())}
    return {
        unread.text
        for unread in record.unread
        if (tail := tails.get(unread.task))
        and ((verb := verb_of(unread.line)) == "working" or (verb in _QUESTIONS and unread.line in tail))
    }


def _own_lines(record: Wakes, title: str, urgencies: Urgencies, repeated: set[str]) -> Iterator[Item]:
    """The wakes, unread lines and decisions that we read ourselves, less those that a script printed."""
    # A decision is known by its task, key and verb: the drain may cut its note elsewhere.
    printed = {*record.consumed, *(text.partition(":")[0] for text in record.consumed)}
    # A previewed note comes back at every start. One that the drain passed over, as after a BOM, does not.
    notes, note_rank = (
        (_UNREAD_HEADING, Rank.OLD_NEWS) if record.previewed else (_MISSED_HEADING, Rank.SHOWN_ONCE)
    )
    if any(notice.kind == "acknowledgement" for notice in record.notices):
        note_rank = Rank.SHOWN_ONCE  # The command marks them as read, even those that did not fit.
    if record.draining:
        notes, note_rank = _DRAINING_HEADING, Rank.SHOWN_ONCE
    # The drain's cut loses a link that ours keeps after the mark.
    decisions = [one for one in record.decisions if one.name not in printed or f"{TRUNCATED} " in one.note]
    progress = {one.text for one in record.unread if verb_of(one.line) == "working"}
    groups = [
        (title, WAKE, Rank.WAKE, [("", wake.line) for wake in record.queued if record.previewed]),
        (notes, UNREAD, note_rank, [(one.task, one.text) for one in record.unread]),
        (_DECISIONS_HEADING, DECISION, Rank.DECISION, [(one.task, one.line) for one in decisions]),
    ]
    for heading, kind, rank, lines in groups:
        lines = [(task, text) for task, text in lines if text not in printed]
        if lines and heading != title:
            yield Item([Styled(heading, "notice")])
        last = {text: place for place, (_, text) in enumerate(lines)}
        for place, (task, text) in enumerate(lines):
            own_rank = Rank.OLD_PROGRESS if text in progress else rank
            item = items.line(
                quote(text), kind, title, own_rank, rank == Rank.SHOWN_ONCE, urgencies.get(task, ())
            )
            again = kind == UNREAD and (text in repeated or (text in progress and place < last[text]))
            yield item._replace(subheading="" if heading == title else heading, repeated=again)


def script_items(
    lines: list[str], heading: str, urgencies: Urgencies, once: bool, fleet: Fleet | None = None
) -> Iterator[Item]:
    """A script's lines as it printed them, ranked by what each looks like.

    With `once`, only what is known to be printed again counts as safe to lose.
    `fleet` tells which lines a status tail repeats or has overtaken.
    """
    lines = list(map(escape, lines))
    to_come = Counter(lines)
    in_tails = {
        f"{task.id}.status: {text}" for task in (fleet.tasks if fleet else ()) for text in task.status_tail
    }
    with_tails = {task.id for task in (fleet.tasks if fleet else ()) if task.status_tail}
    group, in_decisions = "", False
    for text, following in zip(lines, [*lines[1:], ""], strict=False):
        to_come[text] -= 1
        if title := re.match(_TITLE, text):
            group = group if in_decisions and text.startswith("OPEN DECISIONS") else ""
            in_decisions = text.startswith("OPEN DECISIONS")
            text = Styled(text, "banner" if title[0] == "●" else "notice")
        order = urgencies.get(text.partition(" ")[0], ())
        if not text.strip("●━ "):
            yield Item([text])
        elif text.startswith(ACKNOWLEDGEMENT):
            yield items.line(text, OTHER, heading, Rank.ACKNOWLEDGEMENT)
        elif text.startswith(("●", "WARNING:")) or not once:
            yield items.line(text, "alarm line(s)", heading, Rank.ALARM, once)
        elif re.match(_WAKE_LINE, text):
            yield items.line(text, WAKE, heading, Rank.WAKE)
        elif annotation := re.match(_ANNOTATION, text):
            item = _annotation(annotation, heading, urgencies)
            task = annotation[2].partition(".status: ")[0]
            told = annotation[2] in in_tails or (verb_of(annotation[3]) == "working" and task in with_tails)
            yield Item([text]) if to_come[text] else item._replace(repeated=told)
        elif title and _heads(text, following):
            group = text
            yield Item([text])
        elif in_decisions and (title or re.match(DECISION_LINE, text)):
            item = items.line(text, OTHER if title else DECISION, heading, Rank.DECISION, order=order)
            yield item._replace(subheading=group)
        else:
            item = items.line(text, OTHER if title else UNREAD, heading, Rank.SHOWN_ONCE, True, order)
            yield item._replace(subheading=group)


def _heads(title: str, following: str) -> bool:
    """Whether the title only introduces the lines that follow."""
    stands_alone = re.match(f"{_TITLE}|{_WAKE_LINE}|{_ANNOTATION}", following) or not following.strip("●━ ")
    return title.endswith(":") and len(title.encode()) <= items.LONGEST_HEADING and not stands_alone


def _annotation(match: re.Match[str], heading: str, urgencies: Urgencies) -> Item:
    """The words that open every annotation become a heading."""
    text, opening, event, status = match[0], *match.groups()
    rank = Rank.OLD_PROGRESS if verb_of(status) == "working" else Rank.SHOWN_ONCE
    order = urgencies.get(event.partition(".status: ")[0], ())
    item = items.line(quote(event), UNREAD, heading, rank, True, order)
    return items.reworded(item, [text])._replace(subheading=opening)


WAKE_QUEUE = Section(
    "wake-queue", key="wakes", title="WAKE QUEUE", nested=True, collect=_collect, items=_items
)
