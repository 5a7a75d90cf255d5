"""Pages: what the compact text left out, split among extra hooks that each have the same cap."""

from collections.abc import Iterator
from typing import NamedTuple

from fmstart.render.compact import Compact
from fmstart.render.safe import size

PAGE_LINE_ROOM = 200
"""Bytes that the first page keeps free for `first_page_line`."""
_HEADER_ROOM = 100
_GOES_ON = " [continued]"


class Pages(NamedTuple):
    texts: list[str]
    """Page 2 first."""
    beyond: int | None
    """The line of the full text from which on nothing fitted a page."""


def paginate(compact: Compact, most: int, budget: int) -> Pages:
    room = budget - _HEADER_ROOM
    pages: list[list[str]] = []
    free = 0
    under = ""
    beyond = None
    for number, heading, text in _left_out_lines(compact, room // 2):
        lines = [text] if heading == under else ["", heading, text]
        if size(lines) > free:
            if len(pages) == most:
                beyond = number
                break
            pages.append([])
            free, lines = room, ["", heading, text]
        pages[-1] += lines
        free -= size(lines)
        under = heading
    # A client trims a hook's output, so each page ends with a line that is not blank.
    texts = [
        "\n".join(
            [f"PAGE {n} of {len(pages) + 1} of the session start digest", *lines, f"(end of page {n})\n"]
        )
        for n, lines in enumerate(pages, 2)
    ]
    return Pages(texts, beyond)


def _left_out_lines(compact: Compact, longest: int) -> Iterator[tuple[int, str, str]]:
    for index, item in compact.left_out():
        for number, text in enumerate(item.lines, compact.first_lines[index]):
            while len(data := text.encode()) > longest * 3 // 2:
                part = data[:longest].decode(errors="ignore")
                yield number, item.heading, part + _GOES_ON
                text = "..." + text[len(part) :]
            yield number, item.heading, text


def first_page_line(pages: Pages, unclaimed: int) -> str:
    """Says how many to expect. `unclaimed` pages had no hook come for them."""
    total = len(pages.texts) + 1
    if unclaimed:
        return f"PAGE 1 of {total}, but {unclaimed} could not be sent: read what is omitted from the file."
    rest = f"up to line {pages.beyond - 1}" if pages.beyond else "so you need not read the file"
    return (
        f"PAGE 1 of {total}. The other pages, in any order, carry what is omitted or shortened here, {rest}."
    )
