"""`fmstart status --watch`: the live view, on Textual. It changes nothing in the home."""

import os

from fmstart.home.layout import Layout
from fmstart.status.errors import UsageError
from fmstart.status.filters import Filter
from fmstart.status.views import screen
from fmstart.status.watch.app import FleetApp
from fmstart.status.watch.feed import Feed


def watch(layout: Layout, chosen: Filter, every_home: bool, interval: float) -> int:
    """Returns the exit status."""
    if not (os.isatty(0) and os.isatty(1) and os.isatty(2)) or screen.console().is_dumb_terminal:
        raise UsageError("--watch needs a terminal. In a script, call `fmstart status --json` in a loop.")
    app = FleetApp(Feed(layout, chosen, every_home, interval))
    app.run()
    return app.return_code or 0
