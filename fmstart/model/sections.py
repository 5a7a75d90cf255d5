"""Findings, and the records of the sections that are little more than lines."""

from typing import Literal, NamedTuple

from fmstart.model.files import Document

SUPERVISION_TITLE = "SUPERVISION OPERATING INSTRUCTIONS - primary harness: "
Severity = Literal["info", "warning", "error"]
Kind = Literal[
    "acknowledgement",
    "backend-down",
    "drain-required",
    "hint",
    "ignored-setting",
    "misplaced",
    "missing-backend",
    "missing-tool",
    "no-task",
    "script-cut-short",
    "not-checked",
    "script-failed",
    "script-line",
    "unparsed-question",
    "unreadable",
]


class Finding(NamedTuple):
    """Something that the reader should know of, in a form that code can act on."""

    kind: Kind
    severity: Severity
    subject: str
    """What it is about: a backend, a task, a tool, a script."""
    text: str
    """The digest's line, which is also what JSON shows. For people only: code goes by the other fields."""
    cause: str = ""
    remedy: str = ""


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
