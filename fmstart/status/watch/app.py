"""The screen and its keys."""

import asyncio
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.message import Message
from textual.widgets import Footer, Input, Static

from fmstart.digest.text import escape
from fmstart.process.signals import CANCELLING
from fmstart.status.records import Overview
from fmstart.status.views import pieces
from fmstart.status.views.screen import text
from fmstart.status.views.wrapping import cut, wrap
from fmstart.status.watch import tmux
from fmstart.status.watch.entries import Changes, WatchEntry, entries_of
from fmstart.status.watch.feed import Feed
from fmstart.status.watch.table import FleetTable

_SLOW = 2
"""Seconds after which a read is slow enough to mention."""
_MOST_ALARMS = 3
_NARROWEST = 20


class ReadFinished(Message):
    """Posted by the feed's threads."""


class FleetApp(App[None]):
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "FleetTable"
    CSS = """
    #header, #state { height: auto; }
    #state { text-style: dim; }
    #search { display: none; }
    FleetTable { height: 2fr; }
    #pane { height: 1fr; border-top: solid $primary; overflow-x: auto; scrollbar-gutter: stable; }
    #details { width: auto; }
    FleetTable, #pane { scrollbar-size: 1 1; }
    .-details FleetTable { display: none; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        # Keys that move the focus have priority, or what is typed right after them would get there first.
        Binding("enter", "enter", "Details", priority=True),
        Binding("slash", "search", "Search", key_display="/", priority=True),
        Binding("c", "copy", "Copy PR"),
        Binding("w", "window", "Window"),
        Binding("r", "read", "Refresh"),
        Binding("m", "unmark", "Unmark"),
        Binding("q", "quit", "Quit"),
        Binding("escape", "leave", show=False, priority=True),
        Binding("ctrl+c", "interrupt", show=False, priority=True),
        Binding("ctrl+z", "suspend_process", show=False, priority=True),
    ]

    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self._feed = feed
        self._overview: Overview | None = None
        self._entries: dict[str, WatchEntry] = {}
        self._changes = Changes()
        self._header = Static(id="header")
        self._state = Static(id="state")
        self._table = FleetTable()
        self._details = Static(id="details")
        self._pane = VerticalScroll(self._details, id="pane")
        self._search = Input(placeholder="Search; Enter keeps it, Esc clears it", id="search", compact=True)
        self._name_in_details = ""

    def compose(self) -> ComposeResult:
        yield self._header
        yield Container(self._table, self._pane)
        yield self._search
        yield self._state
        yield Footer(compact=True)

    def on_mount(self) -> None:
        for number in CANCELLING:
            asyncio.get_running_loop().add_signal_handler(number, self.exit, None, 128 + number)
        self._feed.start(lambda: self.post_message(ReadFinished()))
        self.set_interval(1, self._draw_state)
        self._draw_state()

    def on_read_finished(self) -> None:
        if overview := self._feed.overview:
            self._overview, self._entries = overview, entries_of(overview)
            if asking := self._changes.note(overview, self._entries):
                self.bell()
                self._toast(f"Now waiting on you: {', '.join(entry.name for entry in asking[:5])}")
        self._draw()

    def on_resize(self, _event: events.Resize) -> None:
        self.call_after_refresh(self._draw)

    def on_input_changed(self) -> None:
        self._draw()

    def on_data_table_row_highlighted(self) -> None:
        self._draw_details()

    def on_data_table_row_selected(self) -> None:
        self._maximise_details(True)

    def _draw(self) -> None:
        width = max(_NARROWEST, self.size.width)
        self._header.update(Text("\n").join(self._header_lines(width)))
        shown = [entry for entry in self._entries.values() if entry.matches(self._search.value)]
        self._table.show(shown, self._changes.is_recent, width - 1)
        self._draw_details()
        self._draw_state()

    def _header_lines(self, width: int) -> Iterator[Text]:
        if overview := self._overview:
            waiting = overview.tally.waiting
            asked = text(f"{waiting} waiting", "bold yellow" if waiting else "dim")
            yield from wrap(Text(" | ").join([asked, pieces.counts_line(overview)]), width)
            yield from wrap(pieces.oversight_line(overview), width)
            alarms = [line for home in overview.homes() for line in self._alarms(home)]
            yield from (cut(line, width) for line in alarms[:_MOST_ALARMS])
            if rest := alarms[_MOST_ALARMS:]:
                yield text(f"{len(rest)} more finding(s): `fmstart status` shows them all", "yellow")
        if self._feed.error:
            yield text(f"The last read failed, so this may be out of date: {self._feed.error}", "bold red")

    def _alarms(self, home: Overview) -> list[Text]:
        outages = [pieces.outage_line(outage) for outage in home.outages]
        lines = [*pieces.gap_lines(home), *outages, *pieces.notice_lines(home)]
        return [Text.assemble(text(home.owner and f"{home.owner}: "), line) for line in lines]

    def _draw_details(self) -> None:
        entry, width = self._selected, max(_NARROWEST, self.size.width - 1)
        nothing = "Nothing matches the search." if self._search.value else ""
        lines = entry.details(width) if entry else wrap(text(nothing, "dim"), width)
        self._details.update(Text("\n").join(lines))
        if self._name_in_details != (name := entry.name if entry else ""):
            self._name_in_details = name
            self._pane.scroll_home(animate=False)

    def _draw_state(self) -> None:
        feed, parts = self._feed, []
        if self._overview:
            parts.append(f"Read at {time.strftime('%H:%M:%S', time.localtime(feed.read_at))}")
        if not self._overview or feed.reading_for >= _SLOW:
            parts.append(f"reading the fleet ({feed.reading_for:.0f}s)")
        if self._search.value:
            parts.append(f"{self._table.row_count} of {len(self._entries)} match")
        if self._overview and (hidden := sum(home.hidden_tasks for home in self._overview.homes())):
            parts.append(f"{hidden} filtered out")
        place = [pieces.place_line(self._overview)] if self._overview else []
        self._state.update(cut(Text(" | ").join([*map(text, parts), *place]), self.size.width))

    @property
    def _selected(self) -> WatchEntry | None:
        return self._entries.get(self._table.selected)

    def _toast(self, message: str) -> None:
        self.notify(escape(message), markup=False)

    def check_action(self, action: str, _parameters: tuple[object, ...]) -> bool:
        """In the search field a slash is text."""
        return action != "search" or self.focused is not self._search

    def action_search(self) -> None:
        self._maximise_details(False)
        self._search.display = True
        self.set_focus(self._search)

    def action_enter(self) -> None:
        self._maximise_details(self.focused is not self._search and not self.screen.has_class("-details"))

    def _maximise_details(self, maximised: bool) -> None:
        self.screen.set_class(maximised, "-details")
        self.set_focus(self._pane if maximised else self._table)

    def action_leave(self) -> None:
        if not self.screen.has_class("-details"):
            self._search.value, self._search.display = "", False
        self._maximise_details(False)

    def action_read(self) -> None:
        self._feed.hurry()

    def action_unmark(self) -> None:
        self._changes.clear()
        self._draw()

    def action_interrupt(self) -> None:
        self.exit(return_code=128 + signal.SIGINT)

    async def action_copy(self) -> None:
        if not (link := escape(self._selected.link) if self._selected else ""):
            self._toast("This row has no pull request.")
            return
        self.copy_to_clipboard(link)
        if tmux.inside():
            with suppress(tmux.TmuxError):
                await asyncio.to_thread(tmux.copy, link)
        self._toast("Copied the link.")

    async def action_window(self) -> None:
        if not (entry := self._selected):
            return
        try:
            target = await asyncio.to_thread(tmux.find_window, entry)
            if tmux.inside():
                await asyncio.to_thread(tmux.switch_to, target)
            else:
                with self.suspend():
                    subprocess.call(["tmux", "attach-session", "-t", target])
        except tmux.TmuxError as error:
            self._toast(str(error))
