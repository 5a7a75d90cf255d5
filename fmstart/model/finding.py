"""Something that the reader should know of, in a form that code can act on."""

from typing import Literal, NamedTuple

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
    kind: Kind
    severity: Severity
    subject: str
    """What it is about: a backend, a task, a tool, a script."""
    text: str
    """The digest's line, which is also what JSON shows. For people only: code goes by the other fields."""
    cause: str = ""
    remedy: str = ""
