"""Ranking the lines that a checkout's scripts printed."""

import re
from collections import Counter
from collections.abc import Iterator

from fmstart.digest.text import items
from fmstart.digest.text.items import DECISION, WAKE, Item, Rank
from fmstart.digest.text.safe import escape, quote
from fmstart.digest.text.styles import Styled
from fmstart.model import Fleet
from fmstart.model.lines import verb_of
from fmstart.model.wakes import ACKNOWLEDGEMENT, DECISION_LINE

UNREAD, OTHER = "unread line(s)", "other wake-queue line(s)"
_TITLE = r"[A-Z][A-Z_ ]+[(:]|●"
_WAKE_LINE = r"\d+\t\d+\t"
_ANNOTATION = r"(wake annotation: [^:]{1,150}:) (\S+\.status: (.*))"
_LONGEST_HEADING = 200

Urgencies = dict[str, tuple[float, ...]]
"""By task. Decisions and unread lines come in name order, which must not be the order of the cut."""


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
    """Whether it only introduces the lines that follow."""
    stands_alone = re.match(f"{_TITLE}|{_WAKE_LINE}|{_ANNOTATION}", following) or not following.strip("●━ ")
    return title.endswith(":") and len(title.encode()) <= _LONGEST_HEADING and not stands_alone


def _annotation(found: re.Match[str], heading: str, urgencies: Urgencies) -> Item:
    """The words that open every annotation become a heading."""
    text, opening, event, status = found[0], *found.groups()
    rank = Rank.OLD_PROGRESS if verb_of(status) == "working" else Rank.SHOWN_ONCE
    order = urgencies.get(event.partition(".status: ")[0], ())
    item = items.line(quote(event), UNREAD, heading, rank, True, order)
    return items.reworded(item, [text])._replace(subheading=opening)
