"""Hiding a screen's secrets while the screen is whole, since a secret can be wrapped over several rows.

tmux joins the rows that the terminal wrapped. Other backends may not, and an agent wraps its own text.
"""

from collections.abc import Iterator

from fmstart.home.redact import REDACTED, Redactor
from fmstart_backends import Screen

_FRAME = " │"
"""What an agent draws beside wrapped text."""
_MARGIN = 12
"""How far short of the pane's edge an agent may wrap."""
_USUAL_WIDTH = 80
_MOST_ROWS = 20
"""Of one wrapped word."""


def redact(screen: Screen, redactor: Redactor) -> Screen:
    """Rows are joined only where that hides more than leaving them apart does."""
    rows = [row.rstrip() for row in screen.text.split("\n")]
    width = screen.columns or min(max(map(len, rows)), _USUAL_WIDTH)
    # A row can end inside a word, or between two words such as `--password` and its value.
    trials = [(first, end, glue) for first, end in _possible_wraps(rows, width) for glue in ("", " ")]
    joined = [
        rows[first].rstrip(_FRAME) + glue + "".join(row.strip(_FRAME) for row in rows[first + 1 : end])
        for first, end, glue in trials
    ]
    glue_before: dict[int, str] = {}
    for (first, end, glue), text, scrubbed in zip(trials, joined, redactor.scrub(joined), strict=True):
        if scrubbed != text and _shown(scrubbed) < _shown(redactor.scrub("\n".join(rows[first:end]))):
            glue_before = {**dict.fromkeys(range(first + 2, end), ""), first + 1: glue, **glue_before}
    lines: list[str] = []
    for at, row in enumerate(rows):
        is_joined = at in glue_before
        lines.append(lines.pop().rstrip(_FRAME) + glue_before[at] + row.lstrip(_FRAME) if is_joined else row)
    return screen._replace(text=redactor.scrub("\n".join(lines)))


def _possible_wraps(rows: list[str], width: int) -> Iterator[tuple[int, int]]:
    """The start and end of each run: a row that may be wrapped, and the rows that its next word reaches."""

    def may_continue(at: int) -> bool:
        word = rows[at + 1].strip(_FRAME).partition(" ")[0] if at + 1 < len(rows) else ""
        return bool(word) and word[0].isascii() and len(rows[at]) + len(word) + _MARGIN > width

    for first in filter(may_continue, range(len(rows))):
        last = first + 1
        while last - first < _MOST_ROWS and " " not in rows[last].strip(_FRAME) and may_continue(last):
            last += 1
        yield first, last + 1


def _shown(text: str) -> int:
    return sum(map(str.isalnum, text.replace(REDACTED, "")))
