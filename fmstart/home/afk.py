"""Away and quiet modes."""

import os

from fmstart.home import files
from fmstart.home.layout import Layout
from fmstart.model import Afk


def read(layout: Layout) -> Afk:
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
