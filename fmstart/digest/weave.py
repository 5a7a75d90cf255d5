"""Weaving what a checkout's own script printed into a stage's items, so that each line arrives in its place.

Under a heading that both have, our items stay and gain the lines that they lack. A heading that only the
script has is put behind whatever it followed there.
"""

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from fmstart.digest.text import items
from fmstart.digest.text.items import Item, Rank
from fmstart.digest.text.safe import clip, escape, quote, size
from fmstart.digest.text.styles import Styled
from fmstart.model import Block, Digest, Endpoint
from fmstart.model.engine import LEVELS, Level, heading_key

_RESTATED = ("data/backlog.md", "READ-ONCE CONTRACT")
"""The script lays these out in its own way, and printing both would say everything twice."""
_TITLE_OF_ALL = "SESSION START"
_TAIL_CAPTION = r"status tail( \(last \d+ line\(s\), [^()]*full log: .*\):|: \(no status file yet: .*\))"
_VERDICT = r"endpoint: (alive|dead|unknown|error)\b(.*)"
_MARKERS = ("ABSENT", "(present, empty)", "(none)", "(silent - all good)", "(no queued wakes)")
_SMALL = 1_000
_LONGEST_HEADING = 160
_MUST_READ = "what only the checkout's script prints"


class _Part(NamedTuple):
    level: Level
    title: str
    items: list[Item]
    """The first holds the heading. A task's is the only one, and holds its lines too."""


def weave(own: list[Item], blocks: list[Block], digest: Digest) -> list[Item]:
    parts: deque[_Part] = deque()
    for item in own:
        if item.opens:
            parts.append(_Part(*item.opens, []))
        parts[-1].items.append(item)
    partners = _partners(parts, blocks)
    taken = {id(part) for part in partners if part}
    endpoints = {task.id: task.endpoint for task in digest.fleet.tasks} if digest.fleet else {}

    def only_ours(deeper_than: Level) -> Iterator[Item]:
        """Those that come next, and lie within the heading that is about to end."""
        while (
            parts and LEVELS.index(parts[0].level) > LEVELS.index(deeper_than) and id(parts[0]) not in taken
        ):
            yield from parts.popleft().items

    woven: list[Item] = []
    section, last_shared = "", None
    for at, (block, part) in enumerate(zip(blocks, partners, strict=True)):
        if part:
            while part in parts and (before := parts.popleft()) is not part:
                woven += [] if id(before) in taken else before.items
            woven += _merged(last_shared := part, block, endpoints)
            section = "" if block.level == "section" else section
        elif not block.level or (heading_key(block.level, block.title) == _TITLE_OF_ALL and at < 2):
            woven += _run(block.lines, "")
        else:
            # Ahead of the first heading that we share, all of ours are still to come.
            if last_shared or not taken:
                woven += only_ours(block.level if taken else "")
            following = blocks[at + 1].level if at + 1 < len(blocks) else ""
            woven += _added(block, section, LEVELS.index(following) > LEVELS.index(block.level))
            section = block.title if block.level == "section" else section
    return [*woven, *(item for part in parts if id(part) not in taken for item in part.items)]


def _partners(parts: deque[_Part], blocks: list[Block]) -> list[_Part | None]:
    """For each block, our part of the same name. A part has one partner at most."""
    free = {(part.level == "task", heading_key(part.level, part.title)): part for part in parts}
    return [
        free.pop((block.level == "task", heading_key(block.level, block.title)), None) for block in blocks
    ]


def _heading(block: Block) -> Item:
    if block.level == "task":
        return Item(["", Styled(f"--- {escape(block.title)} ---", "title")])
    return items.section(block.title) if block.level == "section" else items.subsection(escape(block.title))


def _shown(lines: list[str]) -> list[str]:
    """They may come from any file, so they are set off where they could pass for ours."""
    return lines if len(lines) == 1 and lines[0] in _MARKERS else list(map(quote, lines))


def _short(title: str) -> str:
    return clip(escape(title), _LONGEST_HEADING)


def _added(block: Block, section: str, has_children: bool) -> Iterator[Item]:
    """Nothing is known of it, so it ranks with the captain's files, and as printed only once."""
    yield _heading(block)
    title, lines = _short(block.title), _shown(block.lines)
    if lines or not has_children:
        rank = Rank.SMALL_FILE if size(lines) <= _SMALL else Rank.CAPTAINS_FILE
        nested = section and block.level != "section"
        kind = f"section, {clip(escape(heading_key(block.level, block.title)), 60)}"
        item = items.block(lines or items.NONE.lines, kind, _short(section) if nested else title, rank)
        item = item._replace(subheading=title if nested else "", once=True, must_read=_MUST_READ)
        yield item if lines else items.reworded(item, [])


def _run(lines: list[str], heading: str, rank: Rank | None = None) -> list[Item]:
    """Lines of the script's that stand together."""
    if not any(map(str.strip, lines)):
        return []
    is_banner = heading == "LOCK" and all(line.startswith("●") for line in lines)
    lines = [Styled(escape(line), "banner") for line in lines] if is_banner else _shown(lines)
    rank = rank or (Rank.ACTIONABLE if size(lines) <= _SMALL else Rank.CONTEXT)
    return [items.block(lines, "passage(s) of the checkout's script", _short(heading), rank)]


def _merged(part: _Part, block: Block, endpoints: dict[str, Endpoint]) -> list[Item]:
    head, *own = part.items
    if part.level == "task":
        return [_task(head, block, endpoints.get(part.title)), *own]
    if heading_key(block.level, block.title) in _RESTATED and block.whole:
        urgent = [item for item in own if item.forms and item.forms[0].rank <= Rank.REMARK]
        alone = [item for item in urgent if not {*item.lines} <= {*block.lines} or not item.lines]
        return [_heading(block), *_run(block.lines, part.title, Rank.CONTEXT), *alone]
    lacking = _lacking(block.lines, [item.lines for item in own])
    woven = [_heading(block), *_run(lacking.get(-1, []), part.title)]
    for at, item in enumerate(own):
        woven += [item, *_run(lacking.get(at, []), part.title)]
    return woven


def _lacking(theirs: list[str], ours: list[list[str]]) -> dict[int, list[str]]:
    """Their lines that are in none of our groups, by the group that holds the line before; -1 for none."""
    places = {line.strip(): at for at, lines in enumerate(ours) for line in lines}
    lacking: dict[int, list[str]] = {}
    place = -1
    for line in theirs:
        found = places.get(quote(line).strip(), places.get(escape(line).strip()))
        if not line.strip("●━ "):
            lacking.get(place, []).extend([] if line.strip() else [line])
        elif found is None:
            lacking.setdefault(place, []).append(line)
        else:
            place = found
    for lines in lacking.values():
        while not lines[-1].strip():
            lines.pop()
    return lacking


def _task(item: Item, block: Block, endpoint: Endpoint | None) -> Item:
    """Our verdict stands. The script's is mentioned where it says something else."""
    theirs, notes = [], []
    for line in block.lines:
        if endpoint and (verdict := re.fullmatch(_VERDICT, line)):
            plain = ("", " (no window recorded)", f" (backend={endpoint.backend} window={endpoint.window})")
            if verdict[1] != endpoint.state or verdict[2] not in plain:
                verdict_text = verdict[1] + ("" if verdict[2] in plain else verdict[2])
                notes.append(
                    escape(f"endpoint note: the verdict above replaces the script's, {verdict_text}")
                )
        elif not re.fullmatch(_TAIL_CAPTION, line):
            theirs.append(line)
    head, body = item.lines[:2], item.lines[2:]
    lacking = _lacking(theirs, [[line] for line in body])
    lines = [*head, *_shown(lacking.get(-1, []))]
    for at, line in enumerate(body):
        lines += [line, *_shown(lacking.get(at, []))]
    item = item._replace(lines=[*lines, *notes])
    if not (extra := _shown([line for lines in lacking.values() for line in lines])):
        return item
    *short, longest = item.forms
    lean = item.lean and item.lean._replace(lines=[*item.lean.lines, *extra])
    return item._replace(forms=(*short, longest._replace(lines=[*longest.lines, *extra])), lean=lean)
