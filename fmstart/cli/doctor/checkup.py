"""What doctor has checked, as text for a person and as JSON."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from rich.text import Text

from fmstart.status.views.screen import text
from fmstart.status.views.wrapping import Lines, hanging, padded, wrap

Level = Literal["ok", "unused", "warn", "FAIL"]
_STYLES: dict[Level, str] = {"ok": "green", "unused": "dim", "warn": "yellow", "FAIL": "bold red"}


class Check(NamedTuple):
    level: Level
    subject: str
    detail: str
    remedy: str = ""


Checkup = dict[str, list[Check]]
"""By heading."""


def count(checkup: Checkup, level: Level) -> int:
    return sum(check.level == level for checks in checkup.values() for check in checks)


def doctor_document(home: str, checkup: Checkup) -> dict[str, object]:
    checks = [
        {"section": heading.lower(), **check._asdict(), "level": check.level.lower()}
        for heading, checks in checkup.items()
        for check in checks
    ]
    return {"schema": 1, "home": home, "ok": not count(checkup, "FAIL"), "findings": checks}


def doctor_view(checkup: Checkup) -> Lines:
    subjects = min(12, max(len(check.subject) for checks in checkup.values() for check in checks))
    column = len(" unused ") + subjects + 1

    def lay_out(width: int) -> Iterator[Text]:
        for heading, checks in checkup.items():
            if not checks:
                continue
            yield text(heading, "bold")
            for level, subject, detail, remedy in checks:
                unused = level == "unused"
                head = Text.assemble(" ", padded(text(level, _STYLES[level]), len("unused ")), text(subject))
                yield from hanging(head, text(detail, "dim" if unused else ""), column, width)
                if remedy:
                    fix = text(f"{'to use' if unused else 'fix'}: {remedy}", "dim" if unused else "cyan")
                    yield from hanging(Text(), fix, column, width)
            yield Text()
        yield from wrap(_verdict(checkup), width)

    return Lines(lay_out)


def _verdict(checkup: Checkup) -> Text:
    def tally(level: Level, word: str) -> str:
        subjects = [f.subject for checks in checkup.values() for f in checks if f.level == level]
        return f"{len(subjects)} {word}(s): {', '.join(dict.fromkeys(subjects))}." if subjects else ""

    problems, warnings = tally("FAIL", "problem"), tally("warn", "warning")
    if problems:
        return text(f"{problems} {warnings}".rstrip(), "bold red")
    return (
        text(f"No failure, but {warnings}", "bold yellow")
        if warnings
        else text("No problems found.", "bold green")
    )
