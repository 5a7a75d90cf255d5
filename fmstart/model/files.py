"""A file of the home that is printed whole."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

FileState = Literal["present", "absent", "empty", "unreadable"]
_MOST_LISTED = 10_000
_BATCH = 65_536


class PackedLines(Sequence[str]):
    """Very many lines, kept as one text. A list of short lines takes up to twenty times the memory."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._count = text.count("\n") + 1

    def batches(self) -> Iterator[list[str]]:
        start = 0
        while (end := self.text.find("\n", start + _BATCH)) >= 0:
            yield self.text[start:end].split("\n")
            start = end + 1
        yield self.text[start:].split("\n")

    @cached_property
    def size(self) -> int:
        """In UTF-8 bytes, newlines included."""
        return len(self.text.encode()) + 1

    @cached_property
    def _listed(self) -> list[str]:
        return self.text.split("\n")

    def __iter__(self) -> Iterator[str]:
        return (line for batch in self.batches() for line in batch)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._listed[index]

    def __eq__(self, other: object) -> bool:
        return self.text == other.text if isinstance(other, PackedLines) else list(self) == other


def lines_in(text: str) -> Sequence[str]:
    """Of a text whose lines are joined by LF. A list, unless there are very many."""
    return PackedLines(text) if text.count("\n") >= _MOST_LISTED else text.split("\n") if text else []


class Document(NamedTuple):
    name: str
    state: FileState
    cause: str
    lines: Sequence[str]
