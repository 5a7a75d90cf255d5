"""How two starts differ. It goes by what each printed and left on disk, not by fmstart's records."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from fmstart.cli.compare.stock_prose import is_stock
from fmstart.drivers.script.transcript import blocks, key
from fmstart.home import files
from fmstart.model import STATES

Verdict = Literal["lost", "differs", "added", "reworded"]

_CHANCE = (
    r"(?<=--recovery-generation )\S+|\d+\.\d{10}\.\w+"  # A generation
    r"|\d{4}-?\d\d-?\d\dT[\d:]+|\b\d\d:\d\d:\d\d\b|(?<!\d)1\d{9}(?:\d{3})*(?!\d)"  # A time
    r"|\d+(?=m?s ago)|(?<=\bin )\d+(?=m?s\b)|(?<=\btook )\d+"  # A time that was measured
    r"|\b\d+:\d{4,}\b"  # A device and an inode
)
_CHANCE_IN_A_NAME = r"\d+(?:\.\w{6}$)?"
"""Pids, times, and the ending that mktemp gives."""
_BACKLOG = "data/backlog.md"
_ROW_ID = r"\s*(?:[-*] (?:\[.\] |\*\*)?)?([\w.-]+)"
_COLUMN_WORDS = {"in", "flight", "queued", "task", "none"}
"""What tasks-axi writes in a row's columns, and fmstart says by a heading or by leaving a tag out."""


class Start(NamedTuple):
    text: str
    files: dict[str, str]
    """Those that it wrote, with their contents; one that it deleted has none."""
    home: str
    pids: tuple[int, int]
    """One from before the start and one from after it. Those of its processes lie between."""
    cut_short: str = ""
    """How, if it was."""
    late: tuple[str, ...] = ()
    """What a detached drain kept for the agent after the digest."""

    def had_pid(self, number: str) -> bool:
        first, last = self.pids
        # Pids wrap around.
        return len(number) < 9 and (first <= int(number)) + (int(number) <= last) + (last < first) == 2


class Difference(NamedTuple):
    verdict: Verdict
    kind: Literal["section", "fact", "state file"]
    place: str
    detail: str = ""


def between(theirs: Start, ours: Start) -> list[Difference]:
    return [*_in_text(theirs, ours), *_in_files(theirs, ours)]


def _shape(line: str) -> tuple[str, list[str]]:
    """The line without its numbers, and those of them that are not times."""
    steady = re.sub(_CHANCE, "0", line.removeprefix("> ")).strip()
    return re.sub(r"[0-9]+", "0", steady), re.findall(r"[0-9]+", steady)


def _only_in(start: Start, lines: Iterable[str], other: Start, other_lines: Iterable[str]) -> list[str]:
    """Two lines match if they are equal but for times, and for numbers that are a pid in each start."""
    offered: dict[str, list[list[str]]] = {}
    for words, numbers in map(_shape, other_lines):
        offered.setdefault(words, []).append(numbers)

    def is_matched(line: str) -> bool:
        words, numbers = _shape(line)
        return not words or any(
            all(a == b or (start.had_pid(a) and other.had_pid(b)) for a, b in zip(numbers, each, strict=True))
            for each in offered.get(words, ())
        )

    return [line for line in lines if not is_matched(line)]


def _by_heading(text: str) -> dict[str, list[str]]:
    places: dict[str, list[str]] = {}
    for block in blocks(files.split_lines(text)):
        place = f"task {block.title}" if block.level == "task" else key(block) or "(the top)"
        places.setdefault(place, []).extend(block.lines)
    return places


def _words(text: str) -> set[str]:
    """Numbers included."""
    return set(re.findall(r"[^\W_]+", text))


def _in_text(theirs: Start, ours: Start) -> Iterator[Difference]:
    their_places, our_places = _by_heading(theirs.text), _by_heading(ours.text)
    for place, lines in their_places.items():
        if place not in our_places:
            yield Difference("lost", "section", place)
        shown = our_places.get(place, [])
        for line in _only_in(theirs, lines, ours, shown):
            if other := _other_verdict(line, shown):
                yield Difference("differs", "fact", place, f"{line} -> {other}")
            elif not _only_in(theirs, [line], ours, ours.late):
                yield Difference("differs", "fact", place, f"comes after the digest, by a wake: {line}")
            elif _is_reworded(place, line.replace(theirs.home, "<home>"), shown, ours.text):
                yield Difference("reworded", "fact", place, line)
            else:
                yield Difference("lost", "fact", place, line)
    yield from (Difference("added", "section", place) for place in our_places if place not in their_places)


def _other_verdict(line: str, shown: list[str]) -> str:
    """Our line that says all that `line` does, but for its verdict on an endpoint."""
    rest = _words(line).difference(STATES)
    if rest == _words(line):
        return ""
    alike = (other for other in shown if rest <= _words(other) and other.split()[:1] == line.split()[:1])
    return next((other for other in alike if _words(other).intersection(STATES) - _words(line)), "")


def _is_reworded(place: str, line: str, shown: list[str], our_text: str) -> bool:
    if is_stock("task" if place.startswith("task ") else place, line):
        return True
    if annotation := re.fullmatch(r"(.*?): \S+\.status: (.+)", line):
        return is_stock(place, annotation[1]) and annotation[2] in our_text
    if place == _BACKLOG and (row := re.match(_ROW_ID, line)):
        ours = " ".join(other for other in shown if other.startswith(f"- {row[1]} - "))
        return bool(ours) and _words(line) <= _words(ours) | _COLUMN_WORDS
    return False


def _in_files(theirs: Start, ours: Start) -> Iterator[Difference]:
    left = sorted(ours.files.keys() - theirs.files)
    for name, content in sorted(theirs.files.items()):
        if not (twin := name if name in ours.files else _take_twin(name, left)):
            yield Difference("lost", "state file", name, "only the script wrote it")
            continue
        their_lines, our_lines = (
            files.split_lines(re.sub(r"\d+", "0", text) if name.endswith("timings") else text)
            for text in (content, ours.files[twin])
        )
        if missing := _only_in(theirs, their_lines, ours, our_lines):
            yield Difference("lost", "state file", name, f"only the script wrote: {missing[0][:200]}")
        elif extra := _only_in(ours, our_lines, theirs, their_lines):
            yield Difference("added", "state file", name, f"only fmstart wrote: {extra[0][:200]}")
    yield from (Difference("added", "state file", name) for name in left)


def _take_twin(name: str, names: list[str]) -> str:
    """The one that differs only by chance, which is taken off the list."""
    for other in names:
        if re.sub(_CHANCE_IN_A_NAME, "0", other) == re.sub(_CHANCE_IN_A_NAME, "0", name):
            names.remove(other)
            return other
    return ""
