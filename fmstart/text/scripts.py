"""Ranking the lines that a checkout's scripts printed."""

import re
from collections.abc import Iterator

from fmstart.model.wakes import ACKNOWLEDGEMENT
from fmstart.text import items
from fmstart.text.items import DECISION, WAKE, Item, Rank
from fmstart.text.safe import escape
from fmstart.text.styles import Styled

UNREAD, OTHER = "unread line(s)", "other wake-queue line(s)"
_EARLIER_PROGRESS = r"wake annotation: unread [^:]*: [^:]*: working\b"
_DECISION_LINE = r"\S+ (\[key=\S+\] )?(needs-decision|blocked):"

Urgencies = dict[str, tuple[float, ...]]
"""By task. Decisions and unread lines come in name order, which must not be the order of the cut."""


def script_items(lines: list[str], heading: str, urgencies: Urgencies, once: bool) -> Iterator[Item]:
    """A script's lines as it printed them, ranked by what each looks like.

    With `once`, only what is known to be printed again counts as safe to lose.
    """
    in_decisions = False
    for text in map(escape, lines):
        if title := re.match(r"[A-Z][A-Z_ ]+[(:]|●", text):
            in_decisions = text.startswith("OPEN DECISIONS")
            text = Styled(text, "banner" if title[0] == "●" else "notice")
        order = urgencies.get(text.partition(" ")[0], ())
        if not text.strip("●━ "):
            yield Item([text])
        elif text.startswith(ACKNOWLEDGEMENT):
            yield items.line(text, OTHER, heading, Rank.ACKNOWLEDGEMENT)
        elif text.startswith(("●", "WARNING:")) or not once:
            yield items.line(text, "alarm line(s)", heading, Rank.ALARM, once)
        elif re.match(r"\d+\t\d+\t", text):
            yield items.line(text, WAKE, heading, Rank.WAKE)
        elif in_decisions and (title or re.match(_DECISION_LINE, text)):
            yield items.line(text, OTHER if title else DECISION, heading, Rank.DECISION, order=order)
        else:
            rank = Rank.OLD_NEWS if re.match(_EARLIER_PROGRESS, text) else Rank.SHOWN_ONCE
            yield items.line(text, OTHER if title else UNREAD, heading, rank, True, order)
