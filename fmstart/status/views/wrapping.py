"""Laying text out in lines. rich would break a URL that does not fit, and then it could not be clicked."""

import re
from collections.abc import Callable, Iterable, Iterator

from rich.cells import cell_len, chop_cells
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.text import Text

from fmstart.status.views.screen import ellipsis

_WORD = re.compile(r"(?P<url>https?://[!-~]+)|(?:(?!https?://)\S)+")
_COMMAND = re.compile(r"`(?:(?!://)[^`])+`\S*")


class Lines:
    """A view that lays itself out for each width. Only a line with a URL may be wider."""

    def __init__(self, lay_out: Callable[[int], Iterable[Text]]) -> None:
        self.lay_out = lay_out

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in self.lay_out(options.max_width):
            yield from Text.assemble(line).render(console)
            yield Segment.line()


def _breaks(plain: str, first: int, rest: int, width: int) -> Iterator[int]:
    """The offsets at which lines begin, given the room in the first line and in the others."""
    room, used, end = first, 0, 0
    # A command that fits on a line counts as one word, so that it can be copied.
    plain = _COMMAND.sub(lambda code: code[0].replace(" ", "_" if cell_len(code[0]) <= rest else " "), plain)
    for word in _WORD.finditer(plain):
        start, size = word.start(), cell_len(word[0])
        if used and used + start - end + size > room:
            yield start
            room, used, end = rest, 0, start
        used += start - end + size
        end = word.end()
        stays_whole = word["url"] or (word[0].startswith("/") and size <= width)
        if used > room and not stays_whole:
            *whole, last = chop_cells(word[0], max(2, min(room - (used - size), rest)))
            for piece in whole:
                yield (start := start + len(piece))
            room, used = rest if whole else room, cell_len(last)


def wrap(body: Text, width: int, indent: int = 0, first_indent: int = 0) -> list[Text]:
    """A URL or path that is too long for its place moves left. Only a URL may run past the edge."""
    lines: list[Text] = []
    for line in body.divide(_breaks(body.plain, width - first_indent, width - indent, width)):
        line.rstrip()
        margin = indent if lines else first_indent
        if margin + line.cell_len > width:
            margin = 2 if line.cell_len + 2 <= width else 0
        lines.append(Text.assemble(" " * margin, line))
    return lines


def padded(cell: Text, width: int) -> Text:
    """With at least one space after it."""
    return Text.assemble(cell, " " * max(1, width - cell.cell_len))


def hanging(head: Text, body: Text, indent: int, width: int) -> list[Text]:
    """`body` in a column from `indent`, and `head` to its left."""
    return wrap(Text.assemble(padded(head, indent), body), width, min(indent, width // 2))


def cut(body: Text, width: int) -> Text:
    """At most `width` cells. Part of a URL would lead somewhere else, so it goes whole or not at all."""
    if body.cell_len <= width:
        return body
    end = len(chop_cells(body.plain[: 4 * width], max(2, width - len(mark := ellipsis())))[0])
    split = (
        word.start() for word in _WORD.finditer(body.plain) if word["url"] and word.start() < end < word.end()
    )
    return Text.assemble(body[: next(split, end)], (mark, "dim"))
