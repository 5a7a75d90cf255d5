"""Pages: what the compact text left out, for further hooks. They arrive shuffled, so each stands alone."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fmstart.delivery.budget import Budget
from fmstart.delivery.compact import BULKY, Compact, Headings, Outline
from fmstart.digest.items import Item
from fmstart.digest.text import size

PAGE_LINE_ROOM = 200
"""Bytes that the first page keeps free for `first_page_line`."""
_HEADER_ROOM = 100
_CLOSING_ROOM = 550
"""Enough for the coarse count of what is on no page."""
_ON_NO_PAGE = "The pages had no room for these. Read them from the FULL DIGEST file:"


class LaterPages(NamedTuple):
    texts: list[str]
    """Page 2 first."""
    whole: bool
    """The pages hold all that the compact text left out."""


class _Binder:
    """Fills pages one after another."""

    def __init__(self, most: int, room: int, unsplit: int, kept_free: int = 0) -> None:
        """A block of up to `unsplit` bytes stays on one page. `kept_free` is on the last page."""
        self.pages: list[Outline] = []
        self._rooms = [room] * (most - 1) + [room - kept_free]
        self._page_budget = Budget(room, width=room // 2)
        self._unsplit = unsplit
        self._free = 0

    def fill(self, pieces: list[tuple[int, Item]]) -> list[int]:
        """Returns the indexes of the items for which there was no room."""
        rest: list[int] = []
        for position, (index, item) in enumerate(pieces):
            if not self._add(*item.on_a_page):
                if size(item.on_a_page.lines) < BULKY:
                    return rest + [index for index, _ in pieces[position:]]
                rest.append(index)
        return rest

    def _add(self, lines: Sequence[str], headings: Headings) -> bool:
        """Adds all of the lines, or none and returns False."""
        count, free = len(self.pages), self._free
        if size(lines) > free + sum(self._rooms[count:]):
            return False
        whole = size(["", *headings, *lines]) <= self._unsplit
        openers = self.pages[-1].openers(headings) if self.pages else []
        folded = self._page_budget.fold(lines)
        # A line that is cut in two must not have other lines between its halves.
        if len(folded) > len(lines) and size(folded) > free > 0 and not self.pages[-1].ends_at(headings):
            free = 0
        # What goes on the current page, and then on each new one.
        parts: list[tuple[Headings, list[str]]] = [(headings, [])]
        for block in [lines] if whole else [[line] for line in folded]:
            if size([*openers, *block]) > free:
                begun = f" (continued from page {count + 1})" if parts[-1][1] else ""
                parts.append(((*headings[:-1], headings[-1] + begun), []))
                openers = Outline().openers(parts[-1][0])
                if count == len(self._rooms) or size([*openers, *block]) > self._rooms[count]:
                    return False
                free = self._rooms[count]
                count += 1
            parts[-1][1].extend(block)
            free -= size([*openers, *block])
            openers = []
        for number, (above, part) in enumerate(parts):
            self.pages += [Outline()] if number else []
            if part:
                self.pages[-1].add(above, part)
        self._free = free
        return True


def divide(compose: Callable[..., Compact], most: int, cap: int) -> tuple[Compact, LaterPages]:
    """Into a compact text, made by `compose`, and at most `most` pages of `cap` bytes."""
    room = cap - _HEADER_ROOM
    compact = compose(with_pages=True)
    # In the digest's order, with whole blocks if that fits, and otherwise with the large ones split.
    for unsplit in (room, min(BULKY, room // 4)):
        if not (binder := _Binder(most, room, unsplit)).fill(list(compact.left_out())):
            return compact, LaterPages(_texts([page.lines() for page in binder.pages]), whole=True)

    compact = compose(with_pages=False)
    kept_free = max(_CLOSING_ROOM, cap // 10)
    rest = sorted((binder := _Binder(most, room, unsplit, kept_free)).fill(compact.by_importance()))
    pages = [page.lines() for page in binder.pages]
    if rest and pages:
        closing = ["", _ON_NO_PAGE, *compact.omissions(rest, coarse=False)]
        if size(closing) > kept_free:
            closing = ["", _ON_NO_PAGE, *compact.omissions(rest, coarse=True)]
        if size(pages[-1]) + size(closing) > room:
            pages.append([])
        pages[-1] += closing
    return compact, LaterPages(_texts(pages), whole=not rest)


def _texts(pages: list[list[str]]) -> list[str]:
    # A client trims a hook's output, so each page ends with a line that is not blank.
    title = f"of {len(pages) + 1} of the session start digest"
    return [
        "\n".join([f"PAGE {n} {title}", *lines, f"(end of page {n})\n"]) for n, lines in enumerate(pages, 2)
    ]


def skipped_hook_line(settings: str) -> str:
    return (
        f"The hook in {settings} that carries the rest did not run. "
        "Ask the captain to approve it under /hooks."
    )


def first_page_line(pages: LaterPages, unclaimed: int) -> str:
    """Says how many to expect. `unclaimed` pages had no hook come for them."""
    total = len(pages.texts) + 1
    if unclaimed:
        return f"PAGE 1 of {total}, but {unclaimed} could not be sent: read what is omitted from the file."
    rest = "so you need not read the file" if pages.whole else f"except what the end of page {total} counts"
    return f"PAGE 1 of {total}. The others, in any order, carry the rest, {rest}."
