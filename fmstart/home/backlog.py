"""`data/backlog.md`, grouped as tasks-axi groups it, with a note for what only looks like a task."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fmstart.home.files import MIB, iter_lines, size_name
from fmstart.model import Groups, Row
from fmstart.model.fleet import Edge
from fmstart.model.lines import cap

NOTE_LIMIT = 2000
ROW_LIMIT = 10_000
"""For the rows in flight, and again for the queued ones."""
_LONGEST_ROW = MIB
FOLLOWUP = "public-followup"
FOLLOWUP_MARKER = "tasks-axi:public-followup"
ENCODED_HOLD = "fm-hold-v1:"
HEADINGS = {"in_flight": "In flight", "queued": "Queued", "done": "Done"}
LEADING_KINDS = {"SHIP": "ship", "SCOUT": "scout", "DOCS-ONLY": "docs", "PERSISTENT SECONDMATE": "secondmate"}
ID = r"[A-Za-z0-9][A-Za-z0-9._-]*+"
HOLD_KINDS = ("captain", "external", "load", "parked", "future")

_ROW = re.compile(rf"- (?:\[([ x])\] ({ID})|\*\*({ID})\*\*) - ")
_UNSEEN = r"(?>[\s\xad\u200b-\u200f\u2060\ufeff]|\x1b\[[\d;]*+m)*+"
"""Blanks, and what comes along with pasted text: marks that take no room, and a terminal's colour codes."""
_LIST_ITEM = re.compile(_UNSEEN + r"(?:(?:[-*+•–—]|\d++[.)])\s++\S|[-*+]?\[[ xX]?\])")
_BOXES = {"in_flight": (" ", None), "queued": (" ",), "done": ("x",)}
_EDGE_LABEL = re.compile(r"(?:blocked-by|parent|discovered-from):")
_TARGET = re.compile(rf"\s*+({ID})(\s++-\s++)?")
_REPO = re.compile(r"\((?:[^()]*\+\s*+)?repo:")
_DATED = re.compile(r"(?:(?:since|merged|reported|done|closed)\s|hold-until:)\s*+\d{4}-\d\d-\d\d", re.ASCII)


class _Entry(NamedTuple):
    id: str
    state: str
    text: str
    title_at: int
    line: int
    markers: list[tuple[int, str]]
    """The first two body lines that mention the public-followup marker, with their numbers."""


class _Tags(NamedTuple):
    title: str
    values: dict[str, str]
    """By tag name. The rightmost of a repeated tag wins."""
    edges: list[Edge]


class _EdgeLabel(NamedTuple):
    start: int
    colon_end: int
    reason_owner: int
    """Start of the edge, this one or an earlier one, whose reason runs on from here; -1 when none does."""


class _Notes:
    def __init__(self) -> None:
        self._kept: list[tuple[int, str]] = []
        self._dropped = 0
        self._first_dropped = 0

    @property
    def full(self) -> bool:
        return len(self._kept) >= NOTE_LIMIT

    def add(self, number: int, line: str, cause: str) -> None:
        if self.full:
            self._dropped += 1
            self._first_dropped = min(self._first_dropped or number, number)
        else:
            self._kept.append((number, f"{cause}: {cap(line.strip(), 1000)}"))

    def texts(self) -> list[str]:
        texts = [f"line {number}: {text}" for number, text in sorted(self._kept)]
        if self._dropped:
            texts.append(f"{self._dropped} more line(s) with a problem, from line {self._first_dropped} on")
        return texts


def group(text: str, today: str) -> Groups:
    """`today` is the local date, as YYYY-MM-DD. Any text gives a result."""
    notes = _Notes()
    counts: Counter[str] = Counter()
    entries = []
    # This includes rows past the limit, which can block a row that is listed.
    open_ids = set()
    for entry in _scan(iter_lines(text), notes):
        counts[entry.state] += 1
        if entry.state == "done":
            open_ids.discard(entry.id)
        else:
            open_ids.add(entry.id)
            if counts[entry.state] <= ROW_LIMIT:
                entries.append(entry)
    groups = Groups([], [], [], [], [], counts["done"], [])
    if unread := counts["in_flight"] + counts["queued"] - len(entries):
        groups.notes.append(f"{unread} more row(s) not read: the limit is {ROW_LIMIT} under each heading")
    first_lines: dict[str, int] = {}
    for entry in entries:
        if (first := first_lines.setdefault(entry.id, entry.line)) != entry.line:
            notes.add(entry.line, entry.text, f"the open row on line {first} has the same id")
        tags = _split_tags(entry.text[entry.title_at :])
        row = _row(entry, tags, open_ids)
        on_hold = "hold" in tags.values
        deliverable = False
        if row.kind == FOLLOWUP or entry.markers:
            try:
                summary, deliverable = _followup(entry, row.kind, on_hold)
                row = row._replace(title=summary, repo="")
            except ValueError as error:
                notes.add(row.line, entry.text, f"invalid public follow-up ({error})")
        held = on_hold and (not row.hold_until or row.hold_until > today)
        if held:
            groups.held.append(row)
        if row.state == "in_flight":
            groups.in_flight.append(row)
        elif row.blocked_by:
            groups.blocked.append(row)
        elif deliverable:
            groups.public_ready.append(row)
        elif not held and row.kind != FOLLOWUP:
            groups.ready.append(row)
    return groups._replace(notes=[*groups.notes, *notes.texts()])


def _scan(lines: Iterable[str], notes: _Notes) -> Iterator[_Entry]:
    """An entry gets its markers after it has been yielded."""
    entry: _Entry | None = None
    state = ""
    has_open_section = has_section = explained = False
    near_miss: tuple[int, str, str] | None = None
    loose_item: tuple[int, str] | None = None
    loose_text: tuple[int, str] | None = None
    for number, line in enumerate(lines, 1):
        if not line or line.isspace():
            continue
        if entry and line.startswith("  "):
            if FOLLOWUP_MARKER in line and len(entry.markers) < 2:
                entry.markers.append((number, line))
            continue
        entry = None
        row = _ROW.match(line)
        if not row and not _LIST_ITEM.match(line):
            if is_section := line.startswith("##") and line[2:3].isspace():
                state = _section_state(line[2:].strip().lower())
                has_open_section |= state in ("in_flight", "queued")
                has_section |= bool(state)
            if (meant := _meant_state(line)) or is_section:
                near_miss = (number, line, meant) if meant and meant != state else None
            if not loose_text and not line.startswith("#"):
                loose_text = number, line
            continue
        if near_miss:
            notes.add(*near_miss[:2], _near_miss_cause(near_miss[2], state))
            near_miss, explained = None, True
        if not state:
            loose_item = loose_item or (number, line)
        elif row and row[1] in _BOXES[state]:
            if len(line) > _LONGEST_ROW and state != "done":
                notes.add(number, line, f"a row longer than {size_name(_LONGEST_ROW)} is not read")
            else:
                yield (entry := _Entry(row[2] or row[3], state, line, row.end(), number, []))
        elif state != "done":
            notes.add(number, line, "" if notes.full else f"not a task row ({_row_fault(line)})")
    # Text with no heading of ours at all may be a backlog in another format, such as RTF or CSV.
    loose = loose_item or (None if has_section else loose_text)
    if loose and not has_open_section and not explained:
        notes.add(*loose, 'no "## In flight" or "## Queued" heading, so no row from here is a task')


def _section_state(title: str) -> str:
    if title.startswith("done"):
        return "done"
    return {"in flight": "in_flight", "queued": "queued"}.get(title, "")


def _meant_state(line: str) -> str:
    """The section that a reader would take this line to open, whatever its level and punctuation."""
    is_heading = line.lstrip().startswith("#")
    if not is_heading and not len("done") <= len(line) <= 20:
        return ""
    letters = "".join(filter(str.isalpha, line[:40])).lower()
    for word, state in (
        ("inflight", "in_flight"),
        ("queued", "queued"),
        ("queue", "queued"),
        ("done", "done"),
    ):
        if letters == word or (is_heading and letters.startswith(word)):
            return state
    return ""


def _near_miss_cause(meant: str, state: str) -> str:
    effect = f"belong to {HEADINGS[state]}" if state else "are not tasks"
    return f'this is not the heading "## {HEADINGS[meant]}", so the rows below it {effect}'


def _row_fault(line: str) -> str:
    if line[0].isspace():
        return "it is indented, and is no task's body"
    if not line.startswith("- "):
        return 'it must start with "- "'
    if line.startswith(("- [x]", "- [X]")):
        return "it is ticked, but not under Done"
    if _ROW.match(line):
        return "a bold id is read only under In flight"
    if not line.startswith("- [ ] "):
        return 'it must start with "- [ ] "'
    if not re.fullmatch(ID, line[6:].partition(" ")[0]):
        return 'one space and an id of ASCII letters, digits, ".", "_" and "-" must follow the box'
    return 'the id must be followed by " - ", with a plain hyphen, and a title'


def _row(entry: _Entry, tags: _Tags, open_ids: set[str]) -> Row:
    values = tags.values
    hold = values if "hold" in values else {}
    return Row(
        entry.id,
        entry.state,
        tags.title,
        (values["kind"] if "kind" in values else _leading_kind(tags.title)) or "task",
        values.get("repo", ""),
        [edge.id for edge in tags.edges if edge.kind == "blocked-by" and edge.id in open_ids],
        hold.get("hold-kind", ""),
        _hold_reason(hold.get("hold", "")),
        hold.get("hold-until", ""),
        entry.line,
        entry.state == "in_flight" and _needs_task(entry.text),
        [edge for edge in tags.edges if edge.reason],
    )


def _needs_task(text: str) -> bool:
    """As firstmate's fleet snapshot decides. It finds a tag anywhere in the row, also after a comma."""
    tags = dict(re.findall(r"(?:\(|,\s*+)(kind|hold|hold-kind):(?=([^,)]{0,100}))", text))
    held = "hold" in tags and "hold-kind" in tags
    return not held and tags.get("kind", "").strip() not in ("program", FOLLOWUP)


def _leading_kind(title: str) -> str:
    for word, kind in LEADING_KINDS.items():
        if title.startswith(word):
            after = title[len(word) : len(word) + 1]
            return "" if after == "_" or (after.isascii() and after.isalnum()) else kind
    return ""


def _hold_reason(stored: str) -> str:
    """A reason cannot hold parentheses or line ends, so firstmate may store it encoded."""
    if not stored.startswith(ENCODED_HOLD):
        return stored
    import base64

    try:
        return base64.b64decode(stored.removeprefix(ENCODED_HOLD), validate=True).decode()
    except ValueError:
        return stored


def _followup(entry: _Entry, kind: str, on_hold: bool) -> tuple[str, bool]:
    """A follow-up's public summary, and whether it is ready for delivery. ValueError says what is wrong."""
    import base64
    import json

    if kind != FOLLOWUP:
        raise ValueError(f"line {entry.markers[0][0]} has the marker, but the kind is not {FOLLOWUP}")
    if [number for number, _ in entry.markers] != [entry.line + 1]:
        raise ValueError("it needs one marker, on the next line")
    if on_hold or entry.state != "queued":
        raise ValueError("it can be neither held nor in flight")
    marker = re.fullmatch(rf"  <!-- {FOLLOWUP_MARKER}/v1:([A-Za-z0-9_-]+) -->", entry.markers[0][1])
    if not marker:
        raise ValueError("its marker is malformed, or not version 1")
    try:
        fields = json.loads(base64.urlsafe_b64decode(marker[1] + "=="))
        summary, delivery = fields["request"]["public_safe_summary"], fields["delivery"]["state"]
    except (ValueError, KeyError, TypeError, RecursionError):
        summary = delivery = None
    if not isinstance(summary, str) or not isinstance(delivery, str):
        raise ValueError("its marker does not decode to a summary and a delivery state")
    if delivery in ("posted", "waived"):
        raise ValueError(f"it is {delivery}, but not under Done")
    # JSON can spell half of a surrogate pair, which could not be written out.
    return summary.encode(errors="replace").decode(), delivery == "ready"


def _split_tags(text: str) -> _Tags:
    """The tags that end a row: `(repo: web)`, `(hold: why)`, `blocked-by: id - why`.

    They come off the end one by one. The scan moves an index leftwards and reads each stretch of text a fixed
    number of times, because a pattern anchored at the end would be quadratic on a long line.
    """
    values: dict[str, str] = {}
    edges = []
    labels = _edge_labels(text)
    end = len(text)
    while True:
        while end and text[end - 1].isspace():
            end -= 1
        while labels and labels[-1].start >= end:
            labels.pop()
        if labels and (trailing := _trailing_edge(text, labels[-1], end)):
            start, target = trailing
            edges.append(Edge(text[start : text.index(":", start)], target[1], text[target.end() : end]))
            end = start
        elif text.endswith(")", 0, end) and (tag := _trailing_bracket(text, end - 1)):
            end, name, value = tag
            values.setdefault(name, value.strip())
        else:
            return _Tags(text[:end].strip(), values, edges[::-1])


def _edge_labels(text: str) -> list[_EdgeLabel]:
    labels: list[_EdgeLabel] = []
    owner = reason_start = -1
    for label in _EDGE_LABEL.finditer(text):
        start, colon_end = label.span()
        if text[start - 1 : start].isspace() and text[colon_end : colon_end + 1].isspace():
            # An edge that stands free ends the reason before it, unless it is that reason's first word.
            owner = labels[-1].start if start == reason_start else -1
        target = _TARGET.match(text, colon_end)
        reason_start = target.end() if target and target[2] and target.end() < len(text) else -1
        if owner < 0 <= reason_start:
            owner = start
        labels.append(_EdgeLabel(start, colon_end, owner))
    return labels


def _trailing_edge(text: str, last: _EdgeLabel, end: int) -> tuple[int, re.Match[str]] | None:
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
