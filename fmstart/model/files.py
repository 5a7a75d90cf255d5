"""A file of the home that is printed whole."""

from typing import Literal, NamedTuple

FileState = Literal["present", "absent", "empty", "unreadable"]


class Document(NamedTuple):
    name: str
    state: FileState
    cause: str
    lines: list[str]
