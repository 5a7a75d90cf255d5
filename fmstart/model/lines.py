"""Lines of text: the parts of a status line, keeping a line short, and holding very many."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

LINE_CAP = 220
TRUNCATED = " [truncated]"
_LINK = r"https?://[^\s<>\"'`、。，）」]*[^\s<>\"'`、。，）」.,;:!?)\]*]"
_LONGEST_LINK = 500
_SHORTEST_START = 60
"""What is kept of a line's start, even if its link then takes it past the limit."""
_MOST_LISTED = 10_000
_BATCH = 65_536


class Event(NamedTuple):
    """The entry of a status log that says where the work stands."""

    verb: str
    lines: list[str]
    """What follows the verb and its tags, and then the lines that continue it."""
    first_line: str = ""
    """As it stands in the log."""


def cap(line: str, limit: int = LINE_CAP) -> str:
    """At most `limit` characters, marked when it was cut."""
    return line if len(line) <= limit else shorten(line, limit, lambda room: line[:room])


def shorten(line: str, limit: int, start_within: Callable[[int], str]) -> str:
    """The line's start, a mark, and the link that the cut would lose: that is what a reader acts on."""
    start = start_within(limit - len(TRUNCATED))
    if not (link := _main_link(line)) or link.end() <= len(start):
        return start + TRUNCATED
    ending = f"{TRUNCATED} {link[0]}"
    start = start_within(max(limit - len(ending.encode(errors="replace")), _SHORTEST_START))
    return start[: link.start()].removesuffix(TRUNCATED + " ") + ending


def _main_link(line: str) -> re.Match[str] | None:
    """The last link to a pull request; without one, the last link."""
    last: dict[bool, re.Match[str]] = {}
    for link in re.finditer(_LINK, line) if "://" in line else ():
        if len(link[0]) <= _LONGEST_LINK:
            last[bool(re.search(r"/(?:pulls?|merge_requests|pull-?requests?)/\d", link[0]))] = link
    return last.get(True) or last.get(False)


def listed(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{int(seconds // size)}{unit}"
    return f"{max(0, int(seconds))}s"


def note_of(line: str) -> str:
    """What follows the verb and its tags. A tag may hold colons."""
    return re.sub(r"^(?>[^:\[]|\[[^\]]*+\])*+:\s*", "", line)


def verb_of(line: str) -> str:
    first, *rest = line.partition(":")[0].partition("[")[0].lower().split() or [""]
    return " ".join([first, *(word for word in rest if not _is_correlation(word))])


def _is_correlation(word: str) -> bool:
    return len(word) == 21 and word.startswith("corr=") and not word[5:].strip("0123456789abcdef")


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
