"""The records of the sections that are little more than lines."""

from typing import NamedTuple

from fmstart.model.files import Document
from fmstart.model.finding import Finding

SUPERVISION_TITLE = "SUPERVISION OPERATING INSTRUCTIONS - primary harness: "


class Bootstrap(NamedTuple):
    lines: list[Finding]
    """Empty only when every check ran and found nothing."""


class Supervision(NamedTuple):
    harness: str
    warnings: list[str]
    lines: list[str]


class Prose(NamedTuple):
    lines: list[str]


class Network(NamedTuple):
    lines: list[str]
    consumed: bool
    """Whether the lines hold a result that no later start will print."""


class Context(NamedTuple):
    files: list[Document]
