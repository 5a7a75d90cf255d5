"""The table of the live view."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.coordinate import Coordinate
from textual.widgets import DataTable

from fmstart.status.views.pieces import age
from fmstart.status.views.screen import text
from fmstart.status.views.wrapping import cut
from fmstart.status.watch.entries import WatchEntry

_WIDE = 120
"""Columns from which there is room for projects and titles."""


def _cells(entry: WatchEntry, changed: bool) -> dict[str, Text]:
    return {
        "": text("*" if changed else "", "bold cyan"),
        "Need": entry.need,
        "Task": text(entry.name, "bold reverse cyan" if changed else ""),
        "State": entry.state,
        "Age": text(age(entry.subject.logged, entry.home), "dim"),
        "Project": text(entry.subject.project, "blue"),
        "Title": text(entry.subject.title, "italic"),
        "News": entry.news,
    }


def _widths(rows: list[dict[str, Text]], width: int) -> dict[str, int]:
    most = {"": 1, "Need": 11, "Task": width // 3, "State": 7, "Age": 4}
    if width >= _WIDE:
        most |= {"Project": 14, "Title": width // 5}
    widths = {
        name: max(len(name), 1, min(limit, max((row[name].cell_len for row in rows), default=0)))
        for name, limit in most.items()
    }
    return widths | {"News": max(10, width - sum(widths.values()) - len(widths) - 1)}


class FleetTable(DataTable[Text]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "cursor_down", show=False),
        Binding("k", "cursor_up", show=False),
        Binding("g,home", "scroll_top", show=False),
        Binding("G,end", "scroll_bottom", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(cursor_type="row", cell_padding=0, cursor_foreground_priority="css")
        self._widths: dict[str, int] = {}
        self._shown: dict[str, list[Text]] = {}

    @property
    def selected(self) -> str:
        return list(self._shown)[self.cursor_row] if self.cursor_row < len(self._shown) else ""

    def show(self, entries: list[WatchEntry], changed: Callable[[str], bool], width: int) -> None:
        """The cursor stays on its task, and the table where it was scrolled to."""
        cells = {entry.name: _cells(entry, changed(entry.name)) for entry in entries}
        widths = _widths(list(cells.values()), width)
        rows = {key: [cut(row[name], size) for name, size in widths.items()] for key, row in cells.items()}
        if widths == self._widths and list(rows) == list(self._shown):
            self._update_cells(rows)
        else:
            self._rebuild(rows, widths)
        self._widths, self._shown = widths, rows

    def _update_cells(self, rows: dict[str, list[Text]]) -> None:
        for row, (new, old) in enumerate(zip(rows.values(), self._shown.values(), strict=True)):
            for column, (cell, before) in enumerate(zip(new, old, strict=True)):
                if (cell, cell.style) != (before, before.style):
                    self.update_cell_at(Coordinate(row, column), cell)

    def _rebuild(self, rows: dict[str, list[Text]], widths: dict[str, int]) -> None:
        selected, place, top = self.selected, self.cursor_row, self.scroll_y
        self.clear(columns=True)
        for name, size in widths.items():
            self.add_column(name, width=size + 1)
        self.add_rows(rows.values())
        self.scroll_to(y=top, animate=False)
        self.move_cursor(row=list(rows).index(selected) if selected in rows else place)
