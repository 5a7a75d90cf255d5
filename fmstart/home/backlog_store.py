"""Which store tasks-axi keeps the backlog in."""

import os

from fmstart.home import files
from fmstart.home.layout import Layout

MARKDOWN = "markdown"


def store_name(layout: Layout) -> str:
    if files.first_line(os.path.join(layout.config, "backlog-backend")).lower() == "manual":
        return MARKDOWN
    chosen = (
        os.environ.get("TASKS_AXI_BACKEND")
        or _configured(".tasks.toml")
        or _configured(os.path.expanduser("~/.tasks-axi/config.toml"))
    )
    return chosen.strip().lower() or MARKDOWN


def _configured(path: str) -> str:
    if not (text := files.read(path).text):
        return ""
    import tomllib  # Slow to import, and most standalone homes have no such file.

    try:
        return str(tomllib.loads(text).get("backend", ""))
    except tomllib.TOMLDecodeError:
        return ""
