"""Getting a view to a terminal, a pipe or a file, whatever its width and encoding."""

import os
import sys
from contextlib import suppress

from rich.console import Console, RenderableType
from rich.segment import Segment, Segments
from rich.table import Table
from rich.text import Text

from fmstart.digest.text import escape

Line = list[Segment]
_NARROWEST = 20


def _encoding() -> str:
    return getattr(sys.stdout, "encoding", None) or "utf-8"


def text(value: str, style: str = "") -> Text:
    """The only way in for foreign text: never markup, and at the width that it will have on screen."""
    shown = escape(value).replace("\t", " ").encode(_encoding(), "backslashreplace").decode(_encoding())
    return Text(shown, style, overflow="fold")


def ellipsis() -> str:
    return "…" if _encoding().lower().startswith("utf") else "..."


def fields(rows: list[tuple[str, RenderableType]]) -> Table:
    """Names on the left, values on the right."""
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim")
    table.add_column(overflow="fold")
    for name, value in rows:
        table.add_row(text(name), value)
    return table


def console() -> Console:
    colours = None if os.environ.get("NO_COLOR") else "auto"
    return Console(markup=False, emoji=False, highlight=False, color_system=colours)  # type: ignore[arg-type]


def lines_of(view: RenderableType, screen: Console) -> list[Line]:
    """Without the spaces that tables put at the end of each line."""
    options = screen.options.update_width(max(screen.width, _NARROWEST))
    lines = list(Segment.split_lines(screen.render(view, options)))
    for line in lines:
        while line and not line[-1].text.strip(" "):
            line.pop()
        if line:
            line[-1] = Segment(line[-1].text.rstrip(" "), line[-1].style)
    return lines


def joined(lines: list[Line]) -> Segments:
    return Segments([segment for line in lines for segment in (*line, Segment.line())])


def show(view: RenderableType) -> None:
    screen = console()
    with screen.capture() as captured:
        screen.print(joined(lines_of(view, screen)), crop=False)
    write(captured.get())


def write(output: str, fd: int = 1) -> None:
    """A reader that has had enough, such as `head`, changes neither stderr nor the exit status."""
    with suppress(BrokenPipeError), open(fd, "wb", closefd=False) as stream:
        stream.write(output.encode(_encoding(), "backslashreplace"))


def say(*lines: str, fd: int = 1) -> None:
    """Plain lines, left for the terminal to wrap so that paths and commands can be copied."""
    write("".join(f"{escape(line)}\n" for line in lines), fd)
