"""The pieces that both texts are made of. The full text is all of them; the compact one chooses."""

from collections.abc import Iterable
from enum import IntEnum, auto
from typing import NamedTuple

from fmstart.model import FileState
from fmstart.text.safe import clip, escape
from fmstart.text.styles import Styled, style_of

TASK, WAKE, DECISION, ROW = "task(s)", "wake(s)", "open decision(s)", "backlog line(s)"
"""Kinds of item that the compact text treats in ways of their own."""
_LONG_LINE = 400


class Rank(IntEnum):
    """What the compact text keeps first."""

    ACKNOWLEDGEMENT = auto()
    LOCK = auto()
    ALARM = auto()
    WAKE = auto()
    SHOWN_ONCE = auto()
    DECISION = auto()
    ATTENTION = auto()
    FINDING = auto()
    ACTIONABLE = auto()
    NEXT_STEP = auto()
    SUPERVISION = auto()
    HEALTHY = auto()
    OLD_NEWS = auto()
    ATTENTION_DETAIL = auto()
    HEALTHY_DETAIL = auto()
    LONG_LINE = auto()
    REMARK = auto()
    HELD_ROW = auto()
    BLOCKED_ROW = auto()
    READY_ROW = auto()
    IN_FLIGHT_ROW = auto()
    ORPHAN = auto()
    CONTEXT = auto()


class Form(NamedTuple):
    rank: Rank
    lines: list[str]


class Item(NamedTuple):
    lines: list[str]
    kind: str = ""
    """What an omission calls it. Empty for layout, and for what the compact text says in its own way."""
    heading: str = ""
    """What it stands under in the compact text."""
    forms: tuple[Form, ...] = ()
    """How the compact text can show it, shortest first."""
    order: tuple[float, ...] = ()
    """Decides within a rank."""
    once: bool = False
    """No later start will print it."""


NONE = Item(["(none)"])


def section(title: str) -> Item:
    rule = Styled("=" * 80, "dim")
    return Item(["", rule, Styled(escape(title), "title"), rule])


def subsection(title: str) -> Item:
    return Item(["", Styled(title, "title"), Styled("-" * 80, "dim")])


def block(lines: list[str], kind: str, heading: str, rank: Rank) -> Item:
    """Shown whole or not at all."""
    return Item(lines, kind, heading, (Form(rank, lines),))


def line(
    text: str, kind: str, heading: str, rank: Rank, once: bool = False, order: tuple[float, ...] = ()
) -> Item:
    """One line. A very long one is cut at first, so that it cannot crowd out all else."""
    lines = [text]
    forms: tuple[Form, ...] = (Form(rank, lines),)
    if (short := clip(text, _LONG_LINE)) != text:
        forms = Form(rank, [Styled(short, style_of(text))]), Form(max(rank, Rank.LONG_LINE), lines)
    return Item(lines, kind, heading, forms, order, once)


def marker(state: FileState, cause: str) -> list[str]:
    """What stands in for a file that has no lines to show."""
    unreadable = Styled(f"UNREADABLE ({escape(cause)})", "bad")
    markers = {"absent": "ABSENT", "empty": "(present, empty)", "unreadable": unreadable}
    return [markers[state]] if state in markers else []


def lines_of(items: Iterable[Item]) -> list[str]:
    return [text for item in items for text in item.lines]


def text_of(items: Iterable[Item]) -> str:
    return "".join(f"{text}\n" for text in lines_of(items))
