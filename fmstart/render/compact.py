"""The compact text: what matters most within a budget, and where to read the rest."""

from collections.abc import Iterator
from itertools import accumulate

from fmstart.model import Digest
from fmstart.render import full
from fmstart.sections import fleet_state, read_once
from fmstart.session.lock import acquired_line
from fmstart.text import banners
from fmstart.text.items import DECISION, ROW, TASK, WAKE, Item, Rank
from fmstart.text.safe import clip, size
from fmstart.text.styles import style_of

_FLEET, _CONTRACT_TITLE = fleet_state.SECTION.title, read_once.SECTION.title
BULKY = 600
"""Bytes. A piece this large that does not fit is passed over; a smaller one ends the choosing."""
_CONTRACT = (
    "This is a compact digest. Do not re-read what it shows. What it leaves out is counted here, by line of "
    "the FULL DIGEST file: read those lines when you need them, and omitted wakes before you acknowledge."
)


class Compact:
    def __init__(self, digest: Digest, pieces: list[Item], saved_as: str, budget: int) -> None:
        """`pieces` are the full text's, which is saved at `saved_as`."""
        self._items = pieces
        self._head = _head(digest, saved_as)
        self._first_lines = list(accumulate((len(item.lines) for item in pieces), initial=1))
        self._steps = sorted(
            (form.rank, item.order, index, level)
            for index, item in enumerate(pieces)
            for level, form in enumerate(item.forms)
        )
        self._shown: dict[int, list[str]] = {}
        room = budget - size(self._head)
        # Where counting every kind would take the room of what matters most, lump the minor kinds together.
        self._coarse = size([_CONTRACT, *self.omissions(self._left_out_indexes(), coarse=False)]) > room // 2
        # The count of omissions takes room, and depends on what was chosen in the room that it leaves.
        self._choose(room)
        while self._shown and (excess := size(self.lines()) - budget) > 0:
            self._choose(room := min(room, self._used) - excess)

    def _choose(self, room: int) -> None:
        self._shown = {}
        self._used = 0
        headings = set()
        for _, _, index, level in self._steps:
            item = self._items[index]
            if level and index not in self._shown:
                continue
            lines = item.forms[level].lines
            cost = size(lines) - size(self._shown.get(index, []))
            cost += 0 if item.heading in headings else size(["", item.heading])
            if self._used + cost <= room:
                self._used += cost
                self._shown[index] = lines
                headings.add(item.heading)
            elif cost < BULKY and not level and item.forms[0].rank != Rank.CONTEXT:
                return

    def left_out(self) -> Iterator[tuple[int, Item]]:
        """The items that are not shown whole, with their indexes."""
        for index, item in enumerate(self._items):
            if item.kind and self._shown.get(index) is not item.lines:
                yield index, item

    def _left_out_indexes(self) -> list[int]:
        return [index for index, _ in self.left_out()]

    def importance(self, index: int) -> tuple[Rank, tuple[float, ...]]:
        """Of what is left out of an item. The least sorts last."""
        item = self._items[index]
        return item.forms[-1 if index in self._shown else 0].rank, item.order

    def lines(self, page_line: str = "") -> list[str]:
        groups: dict[str, list[int]] = {"": []}
        in_fleet = any(self._items[index].heading == _FLEET for index in self._shown)
        for index, item in enumerate(self._items):
            if item.kind == ROW and in_fleet:
                groups.setdefault(_FLEET, [])
            if index in self._shown:
                # Banners go first, where a reader that is shown only a preview still sees them.
                is_banner = style_of(item.lines[0]) == "banner"
                groups.setdefault("" if is_banner else item.heading, []).append(index)
            elif item.heading == _CONTRACT_TITLE:
                groups[_CONTRACT_TITLE] = []
        groups.setdefault(_CONTRACT_TITLE, [])
        groups[""].sort(key=lambda index: self._items[index].forms[0].rank)
        groups.get(_FLEET, []).sort(
            key=lambda index: (self._items[index].kind == TASK, self._items[index].order)
        )

        lines = [*self._head, *filter(None, [page_line])]
        for heading, indexes in groups.items():
            lines += ["", heading] if heading else []
            if heading == _CONTRACT_TITLE:
                lines += [_CONTRACT, *self.omissions(self._left_out_indexes(), self._coarse)]
            lines += (text for index in indexes for text in self._shown[index])
        return lines

    def omissions(self, indexes: list[int], coarse: bool) -> list[str]:
        """A line for each kind among these items: how many, and the lines that hold them all."""
        found: dict[tuple[str, str], list[int]] = {}
        for index in indexes:
            how, kind = "shortened" if index in self._shown else "omitted", self._items[index].kind
            minor = coarse and kind not in (TASK, WAKE, DECISION)
            found.setdefault((how, "other part(s)" if minor else kind), []).append(index)
        starts = self._first_lines
        return [
            f"{how}: {len(alike)} {kind}: lines {starts[alike[0]]}-{starts[alike[-1] + 1] - 1}"
            for (how, kind), alike in found.items()
        ]


def _head(digest: Digest, saved_as: str) -> list[str]:
    """What every compact text opens with. Each line is bounded, so that all fit the smallest budget."""
    lock, fleet = digest.lock, digest.fleet
    lines = [clip(full.title(digest), 160)]
    if lock and lock.held:
        lines.append(acquired_line(lock.pid))
    elif "lock" in digest.records:
        lines.append(banners.banner_line(banners.READ_ONLY))
        lines += [clip(banners.banner_line(lock.cause), banners.CAUSE_ROOM)] if lock else []
    else:
        lines.append("lock: not verified")
    if digest.truncation:
        lines += banners.truncation_lines(digest.truncation)
    return [
        *lines,
        fleet_state.counts_line(fleet) if fleet else "fleet: not read",
        f"FULL DIGEST: {saved_as}",
    ]
