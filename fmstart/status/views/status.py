"""`fmstart status`: who supervises, what waits on the captain, the tasks, then each secondmate."""

from collections.abc import Iterator

from rich.text import Text

from fmstart.model.waiting import WAITING_KINDS, pull_request
from fmstart.status import advice, attention
from fmstart.status.attention import Outage
from fmstart.status.records import Card, Overview, Secondmate
from fmstart.status.views import pieces
from fmstart.status.views.screen import text
from fmstart.status.views.wrapping import Lines, cut, hanging, padded, wrap

_WIDE = 140
"""Columns from which a task takes one line."""
_NARROW = 60
"""Columns below which nothing is lined up."""
_LONGEST_ID = 28
_LABEL = len("  died midway")
_OUTAGE_HEADINGS = {"dead": "Died midway", "failed": "Had failed", "finished": "Had finished"}


def status_view(overview: Overview) -> Lines:
    return Lines(lambda width: _Home(overview, width).lines(top=True, waiting=True))


def waiting_view(overview: Overview) -> Lines:
    """The first block alone, with whatever could be hiding more."""
    return Lines(lambda width: _Home(overview, width).waiting_lines())


def secondmate_lines(secondmate: Secondmate, owner: str, width: int, waiting: bool = False) -> Iterator[Text]:
    where = f"{secondmate.host}:{secondmate.home}" if secondmate.host else secondmate.home
    yield Text()
    yield from wrap(
        Text.assemble(text(f"Secondmate {owner}", "bold underline"), text(f" at {where}", "dim")), width, 2
    )
    if secondmate.overview:
        for line in _Home(secondmate.overview, width - 2).lines(top=False, waiting=waiting):
            yield Text.assemble("  " if line.cell_len <= width - 2 else "", line)
    else:
        yield from wrap(text(f"unknown: {secondmate.cause}", "yellow"), width, 4, 2)
        yield from wrap(text(f"fix: {secondmate.fix}", "cyan"), width, 4, 2) if secondmate.fix else ()


def _longest(cells: list[str], most: int) -> int:
    return min(most, max((text(cell).cell_len for cell in cells), default=0))


def _heading(title: str, count: int) -> list[Text]:
    return [Text(), text(f"{title} ({count})", "bold underline")]


class _Home:
    def __init__(self, overview: Overview, width: int) -> None:
        self._overview = overview
        self._width = width
        cards = overview.cards
        ids = _longest([card.task.id for card in cards], min(_LONGEST_ID, width // 4))
        self._gutter = max(ids, _LABEL) + 2 if width >= _NARROW else 2
        self._state = _longest([card.task.endpoint.state for card in cards], 7) + 1
        self._backend = _longest([attention.backend_of(card.task) for card in cards], 10) + 2
        self._project = _longest([card.project for card in cards], 16)
        self._title = _longest([card.title for card in cards], width // 4)

    def _wrap(self, line: Text) -> list[Text]:
        return wrap(line, self._width, 2)

    def _header(self, top: bool) -> Iterator[Text]:
        overview = self._overview
        place = [pieces.place_line(overview)] if top else []
        header = [pieces.counts_line(overview), *place, pieces.oversight_line(overview)]
        for line in (*header, *pieces.gap_lines(overview), *pieces.notice_lines(overview)):
            yield from self._wrap(line)

    def waiting_lines(self) -> Iterator[Text]:
        yield from self._header(top=True)
        yield from list(self._waiting()) or _heading("Waiting on you", 0)
        for home in self._overview.homes():
            for mate in home.secondmates:
                if not mate.overview or mate.overview.gaps:
                    yield from secondmate_lines(mate, home.name(mate.id), self._width)

    def lines(self, top: bool, waiting: bool) -> Iterator[Text]:
        overview = self._overview
        outages = attention.outages(overview)
        yield from self._header(top)
        if waiting:
            yield from self._waiting()
        for outage in outages:
            yield from self._outage(outage)
        in_outage = {card.task.id for outage in outages for card in outage.cards}
        rest = [card for card in overview.cards if card.task.id not in in_outage]
        needy, healthy = [card for card in rest if card.need], [card for card in rest if not card.need]
        for title, cards in (
            ("Also needs attention" if outages else "Needs attention", needy),
            ("Other tasks" if needy or outages else "Tasks", healthy),
        ):
            yield from _heading(title, len(cards)) if cards else ()
            if cards is needy and needy and not outages and (first := advice.first_step(overview)):
                yield from self._wrap(text(first, "cyan"))
            for card in cards:
                yield from self._troubled(card) if card.need else self._brief(card)
        for secondmate in overview.secondmates:
            yield from secondmate_lines(secondmate, overview.name(secondmate.id), self._width)
        if top:
            yield from self._footer()

    def _waiting(self) -> Iterator[Text]:
        found = [(home, request) for home in self._overview.homes() for request in home.requests]
        found.sort(key=lambda pair: WAITING_KINDS.index(pair[1].item.kind))
        if not found:
            return
        yield from _heading("Waiting on you", len(found))
        ids = _longest([home.name(request.item.id) for home, request in found], max(20, self._width // 5))
        for home, (item, title, _, since) in found:
            name, age = text(home.name(item.id), "bold"), pieces.age(since, home) if since else ""
            head = Text.assemble(padded(pieces.kind_of(item), 9), text(f"{age:>3} ", "dim"), name)
            question, column = pieces.question(item, title), len("decision 12m ") + ids + 2
            if self._width < _NARROW:
                yield from self._wrap(Text(" ").join([pieces.kind_of(item), name, question]))
            elif name.cell_len > ids:
                yield from self._wrap(head)
                yield from hanging(Text(), question, column, self._width)
            else:
                yield from hanging(head, question, column, self._width)

    def _outage(self, outage: Outage) -> Iterator[Text]:
        yield Text()
        yield from self._wrap(pieces.outage_line(outage))
        for step in advice.outage_steps(outage, self._overview):
            yield from hanging(Text("-"), text(step, "cyan"), 2, self._width)
        for need in dict.fromkeys(card.need for card in outage.cards):
            cards = [card for card in outage.cards if card.need == need]
            yield from _heading(_OUTAGE_HEADINGS.get(need or "", "Not read"), len(cards))
            for card in cards:
                yield from self._brief(card, why=False)

    def _row(self, card: Card, more: Text) -> list[Text]:
        """A task's own line. `more` goes beside its title where there is room, and else below."""
        task, width = card.task, self._width
        name = text(task.id, "bold" if card.need else "")
        age = text(f"{pieces.age(task.status.modified, self._overview):>3}  ", "dim")
        cells = [padded(pieces.state_of(task), self._state), age]
        if width >= _WIDE:
            cells.append(padded(text(attention.backend_of(task), "dim"), self._backend))
        if self._project:
            cells.append(padded(cut(text(card.project, "blue"), self._project), self._project + 2))
        if width >= _WIDE and self._title:
            cells.append(padded(cut(text(card.title, "italic"), self._title), self._title + 2))
        room = width - max(self._gutter, name.cell_len + 1) - sum(cell.cell_len for cell in cells)
        needed = more.cell_len if "://" in more.plain else min(more.cell_len, _NARROW // 2)
        beside = width >= _WIDE or (not card.title and room >= needed)
        last = more if beside else text(card.title, "italic")
        lines = hanging(
            name, Text.assemble(*cells, cut(last, room) if room > 8 else last), self._gutter, width
        )
        if more and not beside:
            lines += hanging(Text(), cut(more, width - self._gutter), self._gutter, width)
        return lines

    def _below(self, label: Text | str, body: Text) -> list[Text]:
        head = Text.assemble("  ", text(label, "dim") if isinstance(label, str) else label)
        return hanging(head, body, self._gutter, self._width) if body else []

    def _extras(self, card: Card) -> Iterator[Text]:
        for wake in card.wakes:
            yield from self._below("wake", pieces.wake_line(wake, self._overview))
        if (link := pull_request(card.task)) and all(item.url != link for item in card.waiting):
            yield from self._below("PR", text(link, "cyan"))

    def _brief(self, card: Card, why: bool = True) -> Iterator[Text]:
        yield from self._row(card, pieces.last_status(card.task))
        yield from self._below("note", text(advice.why(card, self._overview) if why else ""))
        yield from self._extras(card)

    def _troubled(self, card: Card) -> Iterator[Text]:
        yield from self._row(card, Text())
        last, why = pieces.last_status(card.task), text(advice.why(card, self._overview))
        yield from self._below(pieces.need_of(card), why or last)
        yield from () if last.plain.endswith(why.plain) else self._below("last", last)
        yield from self._extras(card)
        yield from self._below("next", text(advice.next_step(card, self._overview), "cyan"))

    def _footer(self) -> Iterator[Text]:
        overview, notes = self._overview, []
        tasks = sum(home.hidden_tasks for home in overview.homes())
        requests = sum(home.hidden_requests for home in overview.homes())
        if not (overview.cards or overview.requests) and (tasks or requests):
            projects = ", ".join(overview.other_projects)
            notes.append(f"Nothing passes the filter.{projects and f' The projects are {projects}.'}")
        if tasks or requests:
            needs = sum(home.hidden_needs for home in overview.homes())
            needy = f" ({needs} in need of attention)" if needs else ""
            waiting = f", and {requests} of the things that wait on you" if requests else ""
            notes.append(f"The filter leaves out {pieces.plural(tasks, 'task')}{needy}{waiting}.")
        if any(attention.is_secondmate(card.task) and not card.secondmate for card in overview.cards):
            notes.append("`--all` adds the secondmates' own crews.")
        lines = [*(() if tasks or requests else self._recap()), *(text(note, "dim") for note in notes)]
        for line in [Text(), *lines] if lines else ():
            yield from self._wrap(line)

    def _recap(self) -> Iterator[Text]:
        """The top of a long table has scrolled away by now."""
        overview = self._overview
        asked = sum(len(home.requests) for home in overview.homes())
        needy = sum(bool(card.need) for card in overview.cards)
        counts = {
            f"{asked} waiting on you (`--need captain`)": asked,
            f"{needy} need{'s' * (needy == 1)} attention (`--need attention`)": needy,
        }
        if line := " | ".join(words for words, count in counts.items() if count):
            yield text(line, "bold")
            if overview.oversight and overview.oversight.watcher == "down":
                yield pieces.oversight_line(overview)
