"""`fmstart doctor`."""

from typing import Literal, NamedTuple

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from fmstart.render.views.screen import text

Level = Literal["ok", "unused", "warn", "FAIL"]
_STYLES: dict[Level, str] = {"ok": "green", "unused": "dim", "warn": "yellow", "FAIL": "bold red"}


class Finding(NamedTuple):
    level: Level
    subject: str
    detail: str
    remedy: str = ""


Checkup = dict[str, list[Finding]]
"""Findings under their headings."""


def count(checkup: Checkup, level: Level) -> int:
    return sum(finding.level == level for findings in checkup.values() for finding in findings)


def doctor_view(checkup: Checkup) -> RenderableType:
    width = min(12, max(len(finding.subject) for findings in checkup.values() for finding in findings))
    parts: list[RenderableType] = []
    for heading, findings in checkup.items():
        grid = Table.grid(padding=(0, 1))
        for size in (0, len("unused"), width, None):
            grid.add_column(width=size, overflow="fold")
        for level, subject, detail, remedy in findings:
            unused = level == "unused"
            lines = [text(detail, "dim" if unused else "")]
            if remedy:
                lines.append(text(f"{'to use' if unused else 'fix'}: {remedy}", "dim" if unused else "cyan"))
            grid.add_row("", text(level, _STYLES[level]), text(subject), Group(*lines))
        parts += [text(heading, "bold"), grid, ""]
    return Group(*parts, _verdict(checkup))


def _verdict(checkup: Checkup) -> Text:
    warnings = f" {n} warning(s)." if (n := count(checkup, "warn")) else ""
    if failed := [f.subject for findings in checkup.values() for f in findings if f.level == "FAIL"]:
        return text(f"{len(failed)} problem(s): {', '.join(dict.fromkeys(failed))}.{warnings}", "bold red")
    return text(f"No problems found.{warnings}", "bold green")
