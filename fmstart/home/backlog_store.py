"""Which store tasks-axi keeps the backlog in."""

import os
from collections.abc import Mapping

from fmstart.home import files
from fmstart.home.layout import Layout

MARKDOWN = "markdown"


def store_name(layout: Layout, env: Mapping[str, str]) -> str:
    if files.first_line(os.path.join(layout.config, "backlog-backend")).lower() == "manual":
        return MARKDOWN
    # tasks-axi looks only in the working directory, which for a hook is the home or the root.
    paths = [os.path.join(folder, ".tasks.toml") for folder in (".", layout.home, layout.root)]
    users = [os.path.join(env["HOME"], ".tasks-axi/config.toml")] if "HOME" in env else []
    configured = map(_configured, [*paths, *users])
    chosen = env.get("TASKS_AXI_BACKEND") or next(filter(None, configured), "")
    return chosen.strip().lower() or MARKDOWN


def _configured(path: str) -> str:
    if not (text := files.read(path).text):
        return ""
    import tomllib  # Slow to import, and most standalone homes have no such file.

    try:
        return str(tomllib.loads(text).get("backend", ""))
    except tomllib.TOMLDecodeError:
        return ""
