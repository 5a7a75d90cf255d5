"""The relay (X mode), and the public replies that a home owes through it."""

import os
from collections.abc import Mapping

from fmstart.home import dotenv
from fmstart.home.layout import Layout

_TOKEN = "FMX_PAIRING_TOKEN"


def is_on(layout: Layout, env: Mapping[str, str]) -> bool:
    return bool(env[_TOKEN] if _TOKEN in env else dict(dotenv.read(layout)).get(_TOKEN))


def x_mode(layout: Layout) -> bool:
    return os.path.isfile(os.path.join(layout.config, "x-mode.env"))


def public_records(layout: Layout, env: Mapping[str, str]) -> int:
    """How many registrations and events there are; 0 while the relay is off."""
    count = 0
    for name in ("registry", "events"):
        folder = os.path.join(layout.state, "public-followup", name)
        if os.access(folder, os.R_OK) and os.path.isdir(folder) and not os.path.islink(folder):
            count += sum(not entry.startswith(".") for entry in os.listdir(folder))
    return count if count and is_on(layout, env) else 0
