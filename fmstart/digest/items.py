"""The pieces that both texts are made of. The full text is all of them; the compact one chooses."""

from collections.abc import Iterable, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from fmstart.digest.text import Styled, clip, escape, style_of
from fmstart.model import FileState, Truncation
from fmstart.model.lines import PackedLines
from fmstart.model.sections import Level

TASK, WAKE, DECISION, ROW = "task(s)", "wake(s)", "open decision(s)", "backlog line(s)"
"""Kinds of item that the compact text treats in ways of their own."""
SMALL = 1_000
"""Bytes. Reading so little from a file would cost the agent more than being given it."""
LONGEST_HEADING = 200
_LONG_LINE = 400
# Agents' instructions and scripts look for the exact first line of each banner.
READ_ONLY = "READ-ONLY SESSION - FLEET LOCK OWNERSHIP WAS NOT VERIFIED"
RULE = Styled("●" + "━" * 40, "banner")
CAUSE_ROOM = 180
"""Bytes that the opening of the compact text has for the cause of a refused lock."""


class Rank(IntEnum):
    """What the compact text keeps first. Those in SHARES take turns, so that no flood can hide another."""

    ACKNOWLEDGEMENT = auto()
    LOCK = auto()
    NEXT_STEP = auto()

    ALARM = auto()
    WAKE = auto()
    SHOWN_ONCE = auto()
    DECISION = auto()
    ATTENTION = auto()
    WAITING = auto()
    """For the captain: finished work, and rows that they hold."""
    FINDING = auto()
    ACTIONABLE = auto()
    SMALL_FILE = auto()
    SUPERVISION = auto()
    HEALTHY = auto()

    ATTENTION_DETAIL = auto()
    CAPTAINS_FILE = auto()
    OLD_NEWS = auto()
    LONG_LINE = auto()
    REMARK = auto()
    HEALTHY_DETAIL = auto()
    HELD_ROW = auto()
    BLOCKED_ROW = auto()
    CONTEXT = auto()
    IN_FLIGHT_ROW = auto()
    READY_ROW = auto()
    OLD_PROGRESS = auto()
    ORPHAN = auto()


SHARES = {rank: 1.0 for rank in Rank if Rank.ALARM <= rank <= Rank.HEALTHY} | {
    Rank.SMALL_FILE: 10.0,
    Rank.HEALTHY: 0.5,
}
"""How many bytes a rank may take for each byte of another's, while both have more to show."""


class Form(NamedTuple):
    """One way in which the compact text can show an item."""

    rank: Rank
    lines: Sequence[str]
    echo: bool = False
    """The form repeats a part of the item's block, so it is not worth showing when a page brings that."""


class Lean(NamedTuple):
    """An item without what the agent never acts on."""

    lines: Sequence[str]
    headings: tuple[str, ...] = ()
    """Further headings, below the item's own."""


class Item(NamedTuple):
    """A line or a block of the digest, with all that is needed to fit it into a budget."""

    lines: Sequence[str]
    """In the full text."""
    kind: str = ""
    """What an omission calls it. Empty for layout, and for what the compact text says in its own way."""
    heading: str = ""
    """What it stands under in the compact text."""
    forms: tuple[Form, ...] = ()
    """How the compact text can show it, shortest first."""
    order: tuple[float, ...] = ()
    """Which item of one rank gets room first."""
    once: bool = False
    """No later start will print it."""
    subheading: str = ""
    lean: Lean | None = None
    """What a page shows in place of `lines`."""
    must_read: str = ""
    """If it is left out, NEXT STEP orders the agent to read it, by this name."""
    opens: tuple[Level, str] | None = None
    """The heading that its first lines are, in the full text."""
    repeated: bool = False
    """Another item's block holds it, so it is not needed when pages bring every block."""

    @property
    def headings(self) -> tuple[str, ...]:
        return (self.heading, self.subheading) if self.subheading else (self.heading,)

    @property
    def on_a_page(self) -> Lean:
        """All that the agent needs of it, with every heading that it stands under."""
        lines, further = self.lean or (self.lines, ())
        return Lean(lines, (*self.headings, *further))


NONE = Item(["(none)"])


def section(title: str) -> Item:
    rule = Styled("=" * 80, "dim")
    return Item(["", rule, Styled(escape(title), "title"), rule], opens=("section", title))


def subsection(title: str) -> Item:
    return Item(["", Styled(title, "title"), Styled("-" * 80, "dim")], opens=("subsection", title))


def block(lines: Sequence[str], kind: str, heading: str, rank: Rank) -> Item:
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


def reworded(item: Item, original: list[str]) -> Item:
    """`item` is for the compact text and the pages. The full text has `original`, which may be empty."""
    return item._replace(lines=original, lean=Lean(item.lines))


def marker(state: FileState, cause: str) -> list[str]:
    """What stands in for a file that has no lines to show."""
    unreadable = Styled(f"UNREADABLE ({escape(cause)})", "bad")
    markers = {"absent": "ABSENT", "empty": "(present, empty)", "unreadable": unreadable}
    return [markers[state]] if state in markers else []


def lines_of(items: Iterable[Item]) -> list[str]:
    """For printing: packed lines stay one string."""
    each = ([item.lines.text] if type(item.lines) is PackedLines else item.lines for item in items)
    return [text for lines in each for text in lines]


def text_of(items: Iterable[Item]) -> str:
    return "".join(f"{text}\n" for text in lines_of(items))


def banner_line(text: str) -> str:
    return Styled(f"●  {escape(text)}", "banner")


def truncation_lines(cut: Truncation) -> list[str]:
    if cut.reason == "bound":
        what = f"HIT ITS {cut.bound}s RUNTIME BOUND"
        todo = "Run the session start again. If it stops here again, raise FM_SESSION_START_TIMEOUT"
        todo += " and the hook's timeout."
    else:
        what = f"DIED UNEXPECTEDLY (exit {cut.status}, not its runtime bound)"
        todo = "Run the session start again, and report it if it dies again. A longer bound will not help."
    rest = [
        f'It stopped during the "{cut.stage}" stage. Assume nothing about these stages:',
        " ".join(cut.missing),
    ]
    if cut.script_stage:
        rest = [
            f'The checkout\'s own script stopped during the "{cut.script_stage}" stage.',
            "fmstart filled in the sections that it knows. Whatever else the script prints later is missing.",
        ]
        todo = "Mend the cause, or report it, and run the session start again."
    return [banner_line(text) for text in (f"STARTUP TRUNCATED - SESSION START {what}", *rest, todo)]
