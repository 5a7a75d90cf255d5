"""How two starts differ. It goes by what each printed and left on disk, not by fmstart's records."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from fmstart.drivers.checkout import drain_lines
from fmstart.drivers.script.transcript import blocks, key
from fmstart.home import files
from fmstart.model import Block

Verdict = Literal["lost", "differs", "added", "reworded"]

_CHANCE = r"(?<=--recovery-generation )\S+|(?<=:)\d+\.\d+\.\w+|\d+"
"""Generations, pids and times."""
_CHANCE_IN_A_NAME = r"\d+(?:\.\w{6}$)?"
"""The same, and the ending that mktemp gives."""
_BACKLOG = "data/backlog.md"
_WAKES = "WAKE QUEUE"
_NEVER_REFRAMED = r"\d+\t|WAKE_ACK|●"
"""A wake, its acknowledgement, and an alarm."""
_LISTING = {"count", "tasks", "id", "state", "kind", "task", "repo", "title", "none"}
_LISTING |= {"public", "followups", "delivery", "obligations"}
"""The words of tasks-axi's tables."""


class Start(NamedTuple):
    text: str
    files: dict[str, str]
    """Those that it wrote, with their contents; one that it deleted has none."""
    late: tuple[str, ...] = ()
    """What a detached drain kept for the agent after the digest."""


class Difference(NamedTuple):
    verdict: Verdict
    kind: Literal["section", "fact", "state file"]
    place: str
    detail: str = ""


def between(theirs: Start, ours: Start, script: str) -> list[Difference]:
    """`script` is the digest script's source, by which its fixed prose is told from the facts."""
    source = "\n".join(line for line in script.split("\n") if not line.lstrip().startswith("#"))
    return [*_in_text(theirs.text, ours.text, ours.late, source), *_in_files(theirs, ours)]


def _by_heading(text: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for block in blocks(files.split_lines(text)):
        found.setdefault(_place(block), []).extend(block.lines)
    return found


def _place(block: Block) -> str:
    return f"task {block.title}" if block.level == "task" else key(block) or "(the top)"


def _steady(text: str) -> str:
    return re.sub(_CHANCE, "0", text).strip()


def _words(text: str) -> set[str]:
    return set(re.findall(r"[A-Za-z]+", _steady(text)))


def _in_text(their_text: str, our_text: str, late: tuple[str, ...], source: str) -> Iterator[Difference]:
    theirs, ours = _by_heading(their_text), _by_heading(our_text)
    headings = [block.title for block in blocks(files.split_lines(our_text)) if block.level == "section"]
    prose = _words(" ".join([source.replace("\\n", " "), *headings]))
    for place, lines in theirs.items():
        if place not in ours:
            yield Difference("lost", "section", place)
        shown = {_steady(line.removeprefix("> ")) for line in ours.get(place, ())}
        known = prose | _words("\n".join(shown)) | (_LISTING if place == _BACKLOG else set())
        reframed = _reframed(lines, ours.get(place, [])) if place == _WAKES else set()
        for line in lines:
            if _steady(line) in shown or not _words(line):
                continue
            verdict = next((other for other in ours.get(place, ()) if other.startswith("endpoint: ")), "")
            # A backlog's rows are laid out anew. Elsewhere, only the script's own prose may be.
            is_prose = " ".join(line.split()[:2]) in source or place == _BACKLOG
            if line.startswith("endpoint: ") and verdict:
                yield Difference("differs", "fact", place, f"{line} -> {verdict}")
            elif place == _WAKES and _steady(line) in map(_steady, late):
                yield Difference("differs", "fact", place, f"comes after the digest, by a wake: {line}")
            elif line in reframed or (is_prose and _words(line) <= known):
                yield Difference("reworded", "fact", place, line)
            else:
                yield Difference("lost", "fact", place, line)
    yield from (Difference("added", "section", place) for place in ours if place not in theirs)


def _reframed(drained: list[str], ours: list[str]) -> set[str]:
    """The drain's headings and hints, and the status lines that fmstart gives in a form of its own."""
    news = drain_lines.news_in(drained, ours, queue_known=True)
    return {line for line in drained if line not in news and not re.match(_NEVER_REFRAMED, line)}


def _in_files(theirs: Start, ours: Start) -> Iterator[Difference]:
    left = sorted(ours.files.keys() - theirs.files)
    for name, content in sorted(theirs.files.items()):
        twin = name if name in ours.files else _take_twin(name, left)
        if not twin:
            yield Difference("lost", "state file", name, "only the script wrote it")
        elif missing := _only_in(content, ours.files[twin]):
            yield Difference("lost", "state file", name, f"only the script wrote: {missing[0][:200]}")
        elif extra := _only_in(ours.files[twin], content):
            yield Difference("added", "state file", name, f"only fmstart wrote: {extra[0][:200]}")
    yield from (Difference("added", "state file", name) for name in left)


def _take_twin(name: str, names: list[str]) -> str:
    """The one that differs only by chance, which is taken off the list."""
    for other in names:
        if re.sub(_CHANCE_IN_A_NAME, "0", other) == re.sub(_CHANCE_IN_A_NAME, "0", name):
            names.remove(other)
            return other
    return ""


def _only_in(content: str, other: str) -> list[str]:
    known = set(map(_steady, files.split_lines(other)))
    return [line for line in files.split_lines(content) if _steady(line) not in known]
