"""Pages: what the compact text left out, split among extra hooks that each have the same cap."""

from collections.abc import Iterator
from typing import NamedTuple

from fmstart.render.compact import BULKY, Compact
from fmstart.text.items import Item
from fmstart.text.safe import size

PAGE_LINE_ROOM = 200
"""Bytes that the first page keeps free for `first_page_line`."""
_HEADER_ROOM = 100
_CLOSING_ROOM = 550
"""Enough for the coarse count of what is on no page."""
_GOES_ON = " [continued]"
_ON_NO_PAGE = ["", "The pages had no room for these. Read them from the FULL DIGEST file:"]


class Pages(NamedTuple):
    texts: list[str]
    """Page 2 first."""
    whole: bool
    """They hold all that was left out."""


class _Binder:
    """Fills pages one after another."""

    def __init__(self, most: int, room: int, kept_free: int) -> None:
        """`kept_free` is on the last page."""
        self.pages: list[list[str]] = []
        self._rooms = [room] * (most - 1) + [room - kept_free]
        self._part = room // 2
        self._free = 0
        self._under = ""

    def fill(self, pieces: list[tuple[int, Item]]) -> list[int]:
        """Returns the indexes of those that found no room."""
        rest: list[int] = []
        for position, (index, item) in enumerate(pieces):
            if not self._add(item):
                if size(item.lines) < BULKY:
                    return rest + [index for index, _ in pieces[position:]]
                rest.append(index)
        return rest

    def _add(self, item: Item) -> bool:
        """Whole or not at all."""
        count, free, under = len(self.pages), self._free, self._under
        if size(item.lines) > free + sum(self._rooms[count:]):
            return False
        added: list[list[str]] = [[]]
        for text in self._parts(item.lines):
            lines = [text] if item.heading == under else ["", item.heading, text]
            if size(lines) > free:
                lines = ["", item.heading, text]
                if count == len(self._rooms) or size(lines) > self._rooms[count]:
                    return False
                free = self._rooms[count]
                count += 1
                added.append([])
            added[-1] += lines
            free -= size(lines)
            under = item.heading
        if added[0]:
            self.pages[-1] += added[0]
        self.pages += added[1:]
        self._free, self._under = free, under
        return True

    def _parts(self, lines: list[str]) -> Iterator[str]:
        for text in lines:
            while len(data := text.encode()) > self._part * 3 // 2:
                part = data[: self._part].decode(errors="ignore")
                yield part + _GOES_ON
                text = "..." + text[len(part) :]
            yield text


def paginate(compact: Compact, most: int, budget: int) -> Pages:
    pieces = sorted(compact.left_out(), key=lambda piece: compact.importance(piece[0]))
    # The second try leaves room to count what did not fit.
    for kept_free in (0, max(_CLOSING_ROOM, budget // 10)):
        binder = _Binder(most, budget - _HEADER_ROOM, kept_free)
        if not (rest := sorted(binder.fill(pieces))):
            break
    pages = binder.pages
    if rest and pages:
        closing = [*_ON_NO_PAGE, *compact.omissions(rest, coarse=False)]
        if size(closing) > kept_free:
            closing = [*_ON_NO_PAGE, *compact.omissions(rest, coarse=True)]
        if size(pages[-1]) + size(closing) > budget - _HEADER_ROOM:
            pages.append([])
        pages[-1] += closing
    # A client trims a hook's output, so each page ends with a line that is not blank.
    texts = [
        "\n".join(
            [f"PAGE {n} of {len(pages) + 1} of the session start digest", *lines, f"(end of page {n})\n"]
        )
        for n, lines in enumerate(pages, 2)
    ]
    return Pages(texts, not rest)


def first_page_line(pages: Pages, unclaimed: int) -> str:
    """Says how many to expect. `unclaimed` pages had no hook come for them."""
    total = len(pages.texts) + 1
    if unclaimed:
        return f"PAGE 1 of {total}, but {unclaimed} could not be sent: read what is omitted from the file."
    rest = "so you need not read the file" if pages.whole else f"except what the end of page {total} counts"
    return (
        f"PAGE 1 of {total}. The other pages, in any order, carry what is omitted or shortened here, {rest}."
    )
