"""How two starts differ, judged by what each printed and unmatched on disk, not by fmstart's records."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from fmstart.digest.sections.wake_queue import WAKE_QUEUE
from fmstart.drivers.script.fingerprint import checksum
from fmstart.drivers.script.transcript import blocks, key
from fmstart.home import files
from fmstart.model import STATES

Verdict = Literal["lost", "differs", "added", "reworded"]

_VARIES_BY_RUN = (
    r"(?<=--recovery-generation )\S+|\d+\.\d{10}\.\w+"  # A generation
    r"|\d{4}-?\d\d-?\d\dT[\d:]+|\b\d\d:\d\d:\d\d\b|(?<!\d)1\d{9}(?:\d{3})*(?!\d)"  # A time
    r"|\d+(?=m?s ago)|(?<=\bin )\d+(?=m?s\b)|(?<=\btook )\d+"  # A time that was measured
    r"|\b\d+:\d{4,}\b"  # A device and an inode
)
_VARIES_IN_A_NAME = r"\d+(?:\.\w{6}$)?"
"""Pids, times, and the ending that mktemp gives."""
_BACKLOG = "data/backlog.md"
_ROW_ID = r"\s*(?:[-*] (?:\[.\] |\*\*)?)?([\w.-]+)"
_COLUMN_WORDS = {"in", "flight", "queued", "task", "none"}
"""What tasks-axi writes in a row's columns, and fmstart says by a heading or by leaving a tag out."""
# The lines of firstmate's own digest that fmstart says in other words. Only these count as reworded.
# They are held as checksums, because the sentences are firstmate's and may not be copied here. A line that a
# fork added or changed, even by one number, has another checksum.
_STOCK_PROSE = """
    03895538 0a99b26f 0bcbf12b 1005660e 2ab1fdbe 2b29f989 2b68b6f0 2c4f2789 2dfee75f 300c1af7 36bbc9b4
    36ebfd38 384afc0a 425efc3d 468b1ce1 46b21b20 51e79e14 5258b038 55178069 569893f5 5ae03e20 643c2a21
    675aae1e 6d93faaf 6e3d5272 729067c3 7b5dbe47 7e467ef5 8a1622f0 8c479d93 9352a036 967a8eb1 98643776
    98ff4f44 9d4ea737 a4322e48 a5e1ecb4 aa1cdec9 b0feb425 b1a1d118 b3d96be9 b64c4d52 bd74f057 c3a516d0
    c6d53689 c7046c90 cf56b4bf d0a4dc9c d4c3cfcd d9b4b13d e56c1fb3 e6972f60 e8bfed0d eabd718f ec50ddef
    f15c4c8d f20b41e6 fd96abaf
"""


class Start(NamedTuple):
    text: str
    files: dict[str, str]
    """The contents of each file that the start wrote; empty for one that it deleted."""
    home: str
    pids: tuple[int, int]
    """A pid from before the start and one from after it. The start's own pids lie between the two."""
    cut_short: str = ""
    """How the start was cut short; empty if it was not."""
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


def between(theirs: Start, ours: Start, native: bool) -> list[Difference]:
    return [*_in_text(theirs, ours, native), *_in_files(theirs, ours)]


def _shape(line: str) -> tuple[str, list[str]]:
    """The line without its numbers, and the numbers that do not vary from run to run."""
    steady = re.sub(_VARIES_BY_RUN, "0", line.removeprefix("> ")).strip()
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
        # A key drops the end of a title, where a fork may have put words of its own.
        title = [block.title] if block.title != key(block) else []
        places.setdefault(place, []).extend([*title, *block.lines])
    return places


def _words(text: str) -> set[str]:
    """Numbers count as words."""
    return set(re.findall(r"[^\W_]+", text))


def _in_text(theirs: Start, ours: Start, native: bool) -> Iterator[Difference]:
    their_places, our_places = _by_heading(theirs.text), _by_heading(ours.text)
    for place, lines in their_places.items():
        if place not in our_places:
            yield Difference("lost", "section", place)
        shown = our_places.get(place, [])
        # The script engine passes on the script's own words, and rewords only the drain's.
        may_reword = native or place == WAKE_QUEUE.title
        for line in _only_in(theirs, lines, ours, shown):
            if other := _other_verdict(line, shown):
                yield Difference("differs", "fact", place, f"{line} -> {other}")
            elif not _only_in(theirs, [line], ours, ours.late):
                yield Difference("differs", "fact", place, f"comes after the digest, by a wake: {line}")
            elif may_reword and _is_reworded(place, line.replace(theirs.home, "<home>"), shown, ours.text):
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
    if _is_stock("task" if place.startswith("task ") else place, line):
        return True
    if annotation := re.fullmatch(r"(.*?): \S+\.status: (.+)", line):
        return _is_stock(place, annotation[1]) and annotation[2] in our_text
    if place == _BACKLOG and (row := re.match(_ROW_ID, line)):
        ours = " ".join(other for other in shown if other.startswith(f"- {row[1]} - "))
        return bool(ours) and _words(line) <= _words(ours) | _COLUMN_WORDS
    return False


def _in_files(theirs: Start, ours: Start) -> Iterator[Difference]:
    unmatched = sorted(ours.files.keys() - theirs.files)
    for name, content in sorted(theirs.files.items()):
        if not (twin := name if name in ours.files else _take_twin(name, unmatched)):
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
    yield from (Difference("added", "state file", name) for name in unmatched)


def _take_twin(name: str, names: list[str]) -> str:
    """Removes and returns the name that differs from `name` only in a pid, a time or a random ending."""
    for other in names:
        if re.sub(_VARIES_IN_A_NAME, "0", other) == re.sub(_VARIES_IN_A_NAME, "0", name):
            names.remove(other)
            return other
    return ""


def _is_stock(heading: str, line: str) -> bool:
    """`line` has `<home>` for the home's path. A line that counts rows is listed with its numbers as 0."""
    return not {stock_checksum(heading, form) for form in (line, re.sub(r"\d+", "0", line))}.isdisjoint(
        _STOCK_PROSE.split()
    )


def stock_checksum(heading: str, line: str) -> str:
    """What to add to `_STOCK_PROSE` once fmstart says all that this line of firstmate's does."""
    line = re.sub(r"<home>/state/.*\.status", "<log>", re.sub(r"harness '[\w.-]+'", "harness", line))
    return checksum(f"{heading}\n{line.strip()}")[:8]
