"""A view as plain text, for snapshots of what holds pids or paths of no fixed length."""

import io

from rich.console import Console

from fmstart.status.views import screen


def drawn(view, columns):
    console = Console(file=io.StringIO(), width=columns, color_system=None)
    console.print(screen.joined(screen.lines_of(view, console)))
    return console.file.getvalue()
