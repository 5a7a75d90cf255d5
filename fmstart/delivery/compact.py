"""The compact text: what matters most within a budget, and where to read the rest."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

from fmstart.delivery.budget import Budget
from fmstart.digest import full, items
from fmstart.digest.items import DECISION, SHARES, TASK, WAKE, Item, Lean, Rank, line
from fmstart.digest.sections import fleet_state
from fmstart.digest.sections.instructions import NEXT_STEP, READ_ONCE
from fmstart.digest.text import clip, size, style_of
from fmstart.lock.ownership import acquired_line
from fmstart.model import Digest

BULKY = 600
"""Bytes. A piece this large that does not fit is passed over; a smaller one ends the choosing."""
_CONTRACT = (
    "This is a compact digest. Do not re-read what it shows. What it leaves out is counted here, by line of "
    "the FULL DIGEST file: read those lines when you need them, and omitted wakes before you acknowledge."
)
_PAGED_CONTRACT = "Do not re-read what the pages show. If one is missing, read the FULL DIGEST file."
_LOST_IF_UNREAD = {Rank.WAKE: "more wakes", Rank.SHOWN_ONCE: "more unread lines"}
"""The acknowledgement covers every wake, shown or not, and no later start prints an unread line."""

Headings = tuple[str, ...]
"""The outermost first. An empty one puts its lines under no heading."""
Step = tuple[int, int]
"""An item's index, and which of its forms."""


class Outline:
    """Headings stand in the order of their first use, each with its own lines ahead of its subheadings."""

    def __init__(self) -> None:
        self._own: list[str] = []
        self._below: dict[str, Outline] = {}

    def openers(self, headings: Headings) -> list[str]:
        """The lines of these headings that are not here yet."""
        node = self
        for depth, heading in enumerate(headings):
            if heading not in node._below:
                return [*([""] if heading and not depth else []), *filter(None, headings[depth:])]
            node = node._below[heading]
        return []

    def ends_at(self, headings: Headings) -> bool:
        """Whether lines added under these headings would stand last."""
        if not headings:
            return not self._below
        first, below = headings[0], self._below
        return first not in below or (first == next(reversed(below)) and below[first].ends_at(headings[1:]))

    def add(self, headings: Headings, lines: Sequence[str]) -> None:
        node = self
        for heading in headings:
            node = node._below.get(heading) or node._below.setdefault(heading, Outline())
        node._own += lines

    def lines(self, outermost: bool = True) -> list[str]:
        lines = list(self._own)
        for heading, node in self._below.items():
            lines += [] if not heading else ["", heading] if outermost else [heading]
            lines += node.lines(outermost=False)
        return lines


def _steps(pieces: list[Item]) -> list[Step]:
    """Every form, in the order in which it is offered room.

    Among the ranks that have a share, the next turn goes to whichever will then have used least of its own.
    """
    ranked = sorted(
        (form.rank, item.order, index, level)
        for index, item in enumerate(pieces)
        for level, form in enumerate(item.forms)
    )
    used: Counter[Rank] = Counter()
    turns: dict[Step, tuple[Rank, float]] = {}
    for rank, _, index, level in ranked:
        turns[index, level] = rank, 0
        if rank in SHARES:
            cost = size(pieces[index].forms[level].lines)
            turns[index, level] = Rank.ALARM, (used[rank] + cost) / SHARES[rank]
            # A bulky item may be passed over, so it must not hold up the items behind it.
            used[rank] += min(cost, BULKY)
    return sorted(turns, key=turns.__getitem__)


def _without_repeated_paths(pieces: list[Item]) -> Iterator[Item]:
    """A watcher queues one wake for each file that changed, and lists all of those files in every one."""
    named: set[str] = set()
    for item in pieces:
        if item.kind == WAKE and len(item.lines) == 1:
            opening, *paths = item.lines[0].split(" /")
            new = [path for path in dict.fromkeys(paths) if path not in named]
            named.update(paths)
            if repeats := len(set(paths)) - len(new):
                text = f"{' /'.join([opening, *new])} (+{repeats} path(s) of earlier wakes)"
                if len(text) < len(item.lines[0]):
                    short = line(text, WAKE, item.heading, item.forms[0].rank)
                    item = item._replace(forms=short.forms, lean=Lean(short.lines))
        yield item


def _owed(item: Item) -> str:
    """The name by which NEXT STEP orders the agent to read it, if it must."""
    return item.must_read or (_LOST_IF_UNREAD.get(item.forms[0].rank, "") if item.forms else "")


def whole_within(budget: Budget, pieces: list[Item]) -> list[str]:
    """The full text, or nothing if it does not fit."""
    if sum(size(item.lines) for item in pieces) > budget.size:
        return []
    lines = budget.fold([text for item in pieces for text in item.lines])
    return lines if budget.holds(lines) else []


class Compact:
    def __init__(
        self, digest: Digest, pieces: list[Item], saved_as: str, budget: Budget, with_pages: bool = False
    ) -> None:
        """`pieces` are the full text's, which is saved at `saved_as`.

        `with_pages` means that pages will take all that is left out.
        """
        self._items = pieces = list(_without_repeated_paths(pieces))
        self._budget = budget
        self._head = _head(digest, saved_as)
        self._first_lines = list(accumulate((len(item.lines) for item in pieces), initial=1))
        self._steps = _steps(pieces)
        self._with_pages = with_pages
        self._shown: dict[int, int] = {}
        """The items that were chosen: which form of each, by its index."""
        room = budget.size - budget.cost(self._head)
        # Where counting every kind would take the room of what matters most, lump the minor kinds together.
        self._coarse = size([_CONTRACT, *self.omissions(self._left_out_indexes(), coarse=False)]) > room // 2
        # The count of omissions takes room, and depends on what was chosen in the room that it leaves.
        self._choose(room)
        while self._shown and (excess := budget.cost(self.lines()) - budget.size) > 0:
            self._choose(room := min(room, self._used) - excess)

    def _choose(self, room: int) -> None:
        self._shown = {}
        self._used = 0
        outline = Outline()
        for index, level in self._steps:
            item, before = self._items[index], self._shown.get(index, -1)
            if level < before or (self._with_pages and (item.repeated or item.forms[level].echo)):
                continue
            if size(item.forms[level].lines) > max(room, BULKY):
                continue
            cost = self._budget.cost([*outline.openers(item.headings), *item.forms[level].lines])
            cost -= self._budget.cost(item.forms[before].lines) if before >= 0 else 0
            if self._used + cost <= room:
                self._used += cost
                self._shown[index] = level
                outline.add(item.headings, [])
            elif cost < BULKY and not level:
                return

    def left_out(self) -> Iterator[tuple[int, Item]]:
        """The items of which the agent needs more than is shown, with their indexes."""
        for index, item in enumerate(self._items):
            if self._with_pages and item.repeated:
                continue
            level = self._shown.get(index)
            if item.kind and (
                level is None or item.forms[level].lines not in (item.on_a_page.lines, item.lines)
            ):
                yield index, item

    def _left_out_indexes(self) -> list[int]:
        return [index for index, _ in self.left_out()]

    def by_importance(self) -> list[tuple[int, Item]]:
        """What is left out. An item that is shown in part stands where its longest form does."""
        left = dict(self.left_out())
        ranked = [
            (index, left.pop(index))
            for index, level in self._steps
            if index in left and level == (len(left[index].forms) - 1 if index in self._shown else 0)
        ]
        return [*ranked, *left.items()]

    def lines(self, page_line: str = "", paged: bool = False) -> list[str]:
        """With `paged`, pages have taken all that is left out."""
        outline = Outline()
        outline.add((), [*self._head, *filter(None, [page_line])])
        # Banners go first, where a reader that is shown only a preview still sees them.
        first = {index for index in self._shown if style_of(self._form(index)[0]) == "banner"}
        for index in sorted(first, key=lambda index: (self._items[index].forms[0].rank, index)):
            outline.add((), self._form(index))
        for index, item in enumerate(self._items):
            if item.heading == READ_ONCE.title or (index in self._shown and index not in first):
                outline.add(item.headings if item.heading else (), [])
        contract = [_CONTRACT, *self.omissions(self._left_out_indexes(), self._coarse)]
        outline.add((READ_ONCE.title,), [_PAGED_CONTRACT] if paged else contract)
        if owed := dict.fromkeys(filter(None, (_owed(item) for _, item in self.left_out()))):
            what = "the other pages" if paged else f"what is left out here: {'; '.join(owed)}"
            outline.add((NEXT_STEP.title,), [f"Before you act, read {what}."])
        for index in sorted(self._shown.keys() - first, key=self._place):
            item = self._items[index]
            outline.add(item.headings if item.heading else (), self._form(index))
        return self._budget.fold(outline.lines())

    def _form(self, index: int) -> Sequence[str]:
        return self._items[index].forms[self._shown[index]].lines

    def _place(self, index: int) -> tuple[bool, tuple[float, ...], int]:
        """As in the full text, but with the tasks last under their heading, and the worst of them first."""
        item = self._items[index]
        return (True, item.order, index) if item.kind == TASK else (False, (), index)

    def omissions(self, indexes: list[int], coarse: bool) -> list[str]:
        """A line for each kind among these items: how many, and the lines that hold them all."""
        groups: dict[tuple[str, str], list[int]] = {}
        for index in indexes:
            if self._items[index].lines:
                how, kind = "shortened" if index in self._shown else "omitted", self._items[index].kind
                minor = coarse and kind not in (TASK, WAKE, DECISION)
                groups.setdefault((how, "other part(s)" if minor else kind), []).append(index)
        starts = self._first_lines
        return [
            f"{how}: {len(alike)} {kind}: lines {starts[alike[0]]}-{starts[alike[-1] + 1] - 1}"
            for (how, kind), alike in groups.items()
        ]


def _head(digest: Digest, saved_as: str) -> list[str]:
    """What every compact text opens with. Each line is bounded, so that all fit the smallest budget."""
    lock, fleet = digest.lock, digest.fleet
    lines = [clip(full.title(digest), 160)]
    if lock and lock.held:
        lines.append(acquired_line(lock.pid))
    elif "lock" in digest.records:
        lines.append(items.banner_line(items.READ_ONLY))
        lines += [clip(items.banner_line(lock.cause), items.CAUSE_ROOM)] if lock else []
    else:
        lines.append("lock: not verified")
    if digest.truncation:
        lines += items.truncation_lines(digest.truncation)
    return [
        *lines,
        fleet_state.counts_line(fleet) if fleet else "fleet: not read",
        f"FULL DIGEST: {saved_as}",
    ]
