"""What a section has to supply."""

from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

from fmstart.digest.items import Item
from fmstart.digest.schedule import Schedule
from fmstart.model import Digest

Record = TypeVar("Record")


class Section(NamedTuple, Generic[Record]):
    name: str
    """What banners call its stage."""
    key: str
    """Its name in JSON, which shows the record's fields."""
    title: str
    """`{harness}` stands for the harness's name."""
    nested: bool
    """It is a subsection of the section before it."""
    collect: Callable[[Schedule], Record]
    """Runs in the digest child, under the bound. The record is a NamedTuple."""
    items: Callable[[Record, str, Digest], Iterable[Item]]
    """Its lines and their ranks, given the record and the title. Runs in the wrapper, so it reads no file."""
