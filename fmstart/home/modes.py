"""How a home is set to run: whether its user is away, whether the relay is on, and where its backlog is."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from fmstart.home import files
from fmstart.home.layout import Layout
from fmstart.home.settings import read_dotenv
from fmstart.model import Afk

MARKDOWN = "markdown"
_USUAL_BACKLOG = "data/backlog.md"
_RELAY_TOKEN = "FMX_PAIRING_TOKEN"


def read_afk(layout: Layout) -> Afk:
    flag, contract = layout.in_state(".afk"), layout.in_state(".afk-contract")
    fields: dict[str, str] = {}
    for line in files.split_lines(files.read(contract).text):
        name, _, value = line.partition(":")
        fields.setdefault(name, value.strip())
    return Afk(
        ("quiet" if files.first_line(flag) == "quiet" else "away") if os.path.exists(flag) else None,
        os.path.exists(contract),
        fields.get("entered", ""),
        fields.get("expected_return", ""),
        fields.get("mode") == "quiet",
    )


def relay_is_on(layout: Layout, env: Mapping[str, str]) -> bool:
    """The relay, or X mode, passes public messages to a home and its replies back."""
    return bool(env[_RELAY_TOKEN] if _RELAY_TOKEN in env else dict(read_dotenv(layout)).get(_RELAY_TOKEN))


def x_mode(layout: Layout) -> bool:
    return os.path.isfile(os.path.join(layout.config, "x-mode.env"))


def public_records(layout: Layout, env: Mapping[str, str]) -> int:
    """How many registrations and events of public follow-ups there are; 0 while the relay is off."""
    count = 0
    for name in ("registry", "events"):
        folder = os.path.join(layout.state, "public-followup", name)
        if os.access(folder, os.R_OK) and os.path.isdir(folder) and not os.path.islink(folder):
            count += sum(not entry.startswith(".") for entry in os.listdir(folder))
    return count if count and relay_is_on(layout, env) else 0


class BacklogStore(NamedTuple):
    name: str = MARKDOWN
    other_file: str = ""
    """The markdown file that the home's settings name, when it is not the usual one."""
    doubt: str = ""
    """Why the settings could not be read."""


def backlog_store(layout: Layout, env: Mapping[str, str]) -> BacklogStore:
    if files.first_line(os.path.join(layout.config, "backlog-backend")).lower() == "manual":
        return BacklogStore()
    # tasks-axi searches only the working directory, which for a hook is the home or the root.
    paths = [os.path.join(folder, ".tasks.toml") for folder in (".", layout.home, layout.root)]
    users = [os.path.join(env["HOME"], ".tasks-axi/config.toml")] if "HOME" in env else []
    name, other_file, doubt = env.get("TASKS_AXI_BACKEND", ""), "", ""
    for path in dict.fromkeys([*paths, *users]):
        try:
            settings = _read_toml(path)
        except ValueError as error:
            doubt = doubt or ("" if name else f"{path} cannot be read ({error})")
            continue
        name = name or str(settings.get("backend", ""))
        match settings:
            case {"markdown": {"path": str(file)}} if path == paths[1] and file.isprintable():
                usual = os.path.join(layout.home, _USUAL_BACKLOG), os.path.join(layout.data, "backlog.md")
                file = os.path.normpath(os.path.join(layout.home, file))
                other_file = "" if file in map(os.path.normpath, usual) else file
    return BacklogStore(name.strip().lower() or MARKDOWN, other_file, doubt)


def _read_toml(path: str) -> dict[str, Any]:
    """ValueError says why the file cannot be read."""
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
