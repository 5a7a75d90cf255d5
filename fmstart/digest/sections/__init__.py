"""The sections of the digest: what each has to supply, and their order."""

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any, Generic, NamedTuple, TypeVar

from fmstart.digest.items import Item
from fmstart.digest.schedule import Schedule
from fmstart.digest.text import OWN_LINES
from fmstart.model import Digest

Record = TypeVar("Record")


class Section(NamedTuple, Generic[Record]):
    name: str
    """What banners call the section's stage."""
    key: str
    """The section's name in JSON, which shows the record's fields."""
    title: str
    """`{harness}` stands for the harness's name."""
    nested: bool
    """Whether the title is a subheading."""
    collect: Callable[[Schedule], Record]
    """Runs in the digest child, under the bound. The record is a NamedTuple."""
    items: Callable[[Record, str, Digest], Iterable[Item]]
    """The lines and their ranks, given the record and the title. Runs in the wrapper, so reads no file."""
    full_items: Callable[[Record, str, Digest], Iterable[Item]] | None = None
    """Where the short forms are costly: `items` without them, for a text that has no budget."""


# By name, because each of these modules imports `Section` from here.
_IN_ORDER = (
    ("lock", "LOCK"),
    ("checks", "BOOTSTRAP"),
    ("wake_queue", "WAKE_QUEUE"),
    ("instructions", "SUPERVISION"),
    ("instructions", "READ_ONCE"),
    ("fleet_state", "FLEET_STATE"),
    ("checks", "NETWORK_CHECKS"),
    ("context", "CONTEXT"),
    ("instructions", "NEXT_STEP"),
)
_SECTIONS = [getattr(import_module(f"{__name__}.{module}"), name) for module, name in _IN_ORDER]
SECTIONS: dict[str, Section[Any]] = {section.name: section for section in _SECTIONS}
OWN_LINES.update(section.title for section in _SECTIONS)
