"""Which store tasks-axi keeps the backlog in."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from fmstart.home import files
from fmstart.home.layout import Layout

MARKDOWN = "markdown"
_USUAL_PATH = "data/backlog.md"


class BacklogStore(NamedTuple):
    name: str = MARKDOWN
    other_file: str = ""
    """The markdown file that the home's settings name, when it is not the usual one."""
    doubt: str = ""
    """Why the settings could not be read."""


def store_name(layout: Layout, env: Mapping[str, str]) -> str:
    return find(layout, env).name


def find(layout: Layout, env: Mapping[str, str]) -> BacklogStore:
    if files.first_line(os.path.join(layout.config, "backlog-backend")).lower() == "manual":
        return BacklogStore()
    # tasks-axi looks only in the working directory, which for a hook is the home or the root.
    paths = [os.path.join(folder, ".tasks.toml") for folder in (".", layout.home, layout.root)]
    users = [os.path.join(env["HOME"], ".tasks-axi/config.toml")] if "HOME" in env else []
    name, other_file, doubt = env.get("TASKS_AXI_BACKEND", ""), "", ""
    for path in dict.fromkeys([*paths, *users]):
        try:
            settings = _settings(path)
        except ValueError as error:
            doubt = doubt or ("" if name else f"{path} cannot be read ({error})")
            continue
        name = name or str(settings.get("backend", ""))
        match settings:
            case {"markdown": {"path": str(file)}} if path == paths[1] and file.isprintable():
                usual = os.path.join(layout.home, _USUAL_PATH), os.path.join(layout.data, "backlog.md")
                file = os.path.normpath(os.path.join(layout.home, file))
                other_file = "" if file in map(os.path.normpath, usual) else file
    return BacklogStore(name.strip().lower() or MARKDOWN, other_file, doubt)


def _settings(path: str) -> dict[str, Any]:
    """ValueError says why they cannot be read."""
    content = files.read(path)
    if content.state == "unreadable":
        raise ValueError(content.cause)
    if not content.text:
        return {}
    import tomllib  # Slow to import, and most standalone homes have no such file.

    try:
        return tomllib.loads(content.text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
