"""The tags that end a backlog row: `(repo: web)`, `(hold: why)`, `blocked-by: id - why`.

Tags come off the end of the row one by one. The scan moves an index leftwards and looks at each stretch of
text a fixed number of times, because a pattern anchored at the end would be quadratic on a long line.
"""

import re
from typing import NamedTuple

from fmstart.model.fleet import Edge

ID = r"[A-Za-z0-9][A-Za-z0-9._-]*+"
HOLD_KINDS = ("captain", "external", "load", "parked", "future")

_MARKER = re.compile(r"(?:blocked-by|parent|discovered-from):")
_TARGET = re.compile(rf"\s*+({ID})(\s++-\s++)?")
_REPO = re.compile(r"\((?:[^()]*\+\s*+)?repo:")
_DATED = re.compile(r"(?:(?:since|merged|reported|done|closed)\s|hold-until:)\s*+\d{4}-\d\d-\d\d", re.ASCII)


class Tags(NamedTuple):
    title: str
    values: dict[str, str]
    """By tag name. The rightmost of a repeated tag wins."""
    edges: list[Edge]


class _Marker(NamedTuple):
    start: int
    colon_end: int
    reason_owner: int
    """Start of the edge, this one or an earlier one, whose reason runs on from here; -1 when none does."""


def split(text: str) -> Tags:
    values: dict[str, str] = {}
    edges = []
    markers = _markers(text)
    end = len(text)
    while True:
        while end and text[end - 1].isspace():
            end -= 1
        while markers and markers[-1].start >= end:
            markers.pop()
        if markers and (trailing := _trailing_edge(text, markers[-1], end)):
            start, target = trailing
            edges.append(Edge(text[start : text.index(":", start)], target[1], text[target.end() : end]))
            end = start
        elif text.endswith(")", 0, end) and (tag := _trailing_bracket(text, end - 1)):
            end, name, value = tag
            values.setdefault(name, value.strip())
        else:
            return Tags(text[:end].strip(), values, edges[::-1])


def _markers(text: str) -> list[_Marker]:
    markers: list[_Marker] = []
    owner = reason_start = -1
    for marker in _MARKER.finditer(text):
        start, colon_end = marker.span()
        if text[start - 1 : start].isspace() and text[colon_end : colon_end + 1].isspace():
            # An edge that stands free ends the reason before it, unless it is that reason's first word.
            owner = markers[-1].start if start == reason_start else -1
        target = _TARGET.match(text, colon_end)
        reason_start = target.end() if target and target[2] and target.end() < len(text) else -1
        if owner < 0 <= reason_start:
            owner = start
        markers.append(_Marker(start, colon_end, owner))
    return markers


def _trailing_edge(text: str, last: _Marker, end: int) -> tuple[int, re.Match[str]] | None:
    """The start and target of the edge that reaches `end`."""
    if last.reason_owner >= 0:
        target = _TARGET.match(text, text.index(":", last.reason_owner) + 1, end)
        if target and target[2]:
            return last.reason_owner, target
    if text[end - 1] == ")":
        return None
    target = _TARGET.fullmatch(text, last.colon_end, end)
    return (last.start, target) if target else None


def _trailing_bracket(text: str, close: int) -> tuple[int, str, str] | None:
    """The start, name and value of the tag that the `)` at `close` ends."""
    # A repo or a kind may hold "(", so it can start anywhere after the previous ")".
    floor = text.rfind(")", 0, close) + 1
    if repo := _REPO.search(text, floor, max(close - 1, 0)):
        return repo.start(), "repo", text[repo.end() : close]
    if (start := text.find("(kind:", floor, max(close - 1, 0))) >= 0:
        return start, "kind", text[start + len("(kind:") : close]
    if (start := text.rfind("(", floor, close)) < 0:
        return None
    inside = text[start + 1 : close]
    name, _, value = inside.partition(":")
    known = (
        (name == "hold" and value)
        or (name == "hold-kind" and value.lstrip() in HOLD_KINDS)
        or (name == "priority" and value.lstrip() in ("0", "1", "2", "3", "4"))
        or _DATED.fullmatch(inside)
    )
    return (start, name, value) if known else None
