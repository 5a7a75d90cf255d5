"""`fmstart status`: who supervises, what waits, the tasks, then each secondmate."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from rich.text import Text

from fmstart.model import Task
from fmstart.model.fleet import WAITING_KINDS
from fmstart.model.judgement import doing, endpoint_note, missing_proof
from fmstart.status import advice
from fmstart.status.records import Outage, Overview, Secondmate
from fmstart.status.views import pieces
from fmstart.status.views.screen import ellipsis, text
from fmstart.status.views.wrapping import Lines, cut, hanging, padded, wrap

_WIDE = 140
"""Columns from which a task takes one line."""
_NARROW = 60
"""Columns below which nothing is lined up."""
_LONGEST_ID = 28
_KIND_AND_AGE = len("decision 12m ")
_LABEL = len("  died midway")
_SCREEN = 48
"""Lines that the view is shortened to fit, as far as it can be without leaving out a task."""
_GROUPS = {"captain": "Waiting on you", "first-mate": "The first mate's move, under yolo"}


class _Detail(NamedTuple):
    """How much the view shows."""

    healthy_rows: bool = True
    """Without them, healthy tasks are only named."""
    advice: bool = True
    """Without it, a task that needs attention takes one line."""
    question_lines: int | None = None
    """The most lines for one question."""


_FULL = _Detail()
_FIRST_SCREEN = (_Detail(False), *(_Detail(False, False, lines) for lines in (None, 2, 1)))
"""Ever shorter. The view takes the first that fits `_SCREEN`."""


def status_view(overview: Overview, full: bool = False) -> Lines:
    def lay_out(width: int) -> Iterator[Text]:
        def lines(detail: _Detail) -> Iterator[Text]:
            return _HomeLayout(overview, width, detail).lines(top=True, waiting=True)

        fitting = (
            detail for detail in _FIRST_SCREEN if not list(islice(lines(detail), _SCREEN, _SCREEN + 1))
        )
        return lines(_FULL if full else next(fitting, _FIRST_SCREEN[-1]))

    return Lines(lay_out)


def waiting_view(overview: Overview) -> Lines:
    """Only what waits, and the homes that could not be read in full, since more may wait there."""
    return Lines(lambda width: _HomeLayout(overview, width, _FULL).only_waiting())


def secondmate_lines(
    secondmate: Secondmate, owner: str, width: int, waiting: bool = False, detail: _Detail = _FULL
) -> Iterator[Text]:
    where = f"{secondmate.host}:{secondmate.home}" if secondmate.host else secondmate.home
    yield Text()
    yield from wrap(
        Text.assemble(text(f"Secondmate {owner}", "bold underline"), text(f" at {where}", "dim")), width, 2
    )
    if secondmate.overview:
        for line in _HomeLayout(secondmate.overview, width - 2, detail).lines(top=False, waiting=waiting):
            yield Text.assemble("  " if line.cell_len <= width - 2 else "", line)
    else:
        yield from wrap(text(f"unknown: {secondmate.cause}", "yellow"), width, 4, 2)
        yield from wrap(text(f"fix: {secondmate.fix}", "cyan"), width, 4, 2) if secondmate.fix else ()


def _longest(cells: list[str], most: int) -> int:
    return min(most, max((text(cell).cell_len for cell in cells), default=0))


def _heading(title: str, count: int) -> list[Text]:
    return [Text(), text(f"{title} ({count})", "bold underline")]


class _HomeLayout:
    """The lines of one home, at one width and level of detail."""

    def __init__(self, overview: Overview, width: int, detail: _Detail) -> None:
        self._overview = overview
        self._width = width
        self._detail = detail
        self._links = {(item.id, item.url) for item in overview.waiting}
        tasks = overview.tasks
        ids = _longest([task.id for task in tasks], min(_LONGEST_ID, width // 4))
        self._gutter = max(ids, _LABEL) + 2 if width >= _NARROW else 2
        self._state_width = _longest([task.endpoint.state for task in tasks], 7) + 1
        self._backend_width = _longest([task.endpoint.backend for task in tasks], 10) + 2
        self._project_width = _longest([task.project for task in tasks], 16)
        self._title_width = _longest([task.title for task in tasks], width // 4)

    def _wrap(self, line: Text) -> list[Text]:
        return wrap(line, self._width, 2)

    def _header(self, top: bool) -> Iterator[Text]:
        overview = self._overview
        place = [pieces.place_line(overview)] if top else []
        header = [pieces.counts_line(overview), *place, pieces.oversight_line(overview)]
        for line in (*header, *pieces.gap_lines(overview), *pieces.notice_lines(overview)):
            yield from self._wrap(line)

    def only_waiting(self) -> Iterator[Text]:
        yield from self._header(top=True)
        yield from list(self._waiting()) or _heading(_GROUPS["captain"], 0)
        for home in self._overview.homes():
            for mate in home.secondmates:
                if not mate.overview or mate.overview.gaps:
                    yield from secondmate_lines(mate, home.name(mate.id), self._width)

    def lines(self, top: bool, waiting: bool) -> Iterator[Text]:
        """`top` is the home that was asked for. `waiting` adds what waits in this home and those below."""
        overview = self._overview
        outages = overview.outages
        yield from self._header(top)
        if waiting:
            yield from self._waiting()
        for outage in outages:
            yield from self._outage(outage)
        in_outage = {task.id for outage in outages for task in outage.tasks}
        if needy := [task for task in overview.tasks if task.need and task.id not in in_outage]:
            yield from _heading("Also needs attention" if outages else "Needs attention", len(needy))
            if self._detail.advice and not outages and (first := advice.first_step(overview)):
                yield from self._wrap(text(first, "cyan"))
            for task in needy:
                yield from self._needy_task(task)
        if healthy := [task for task in overview.tasks if not task.need]:
            yield from _heading("Other tasks" if needy or outages else "Tasks", len(healthy))
            yield from self._tasks(healthy, self._detail.healthy_rows)
        for mate in overview.secondmates:
            yield from secondmate_lines(mate, overview.name(mate.id), self._width, detail=self._detail)
        if top:
            yield from self._footer()

    def _waiting(self) -> Iterator[Text]:
        asked = [(home, item) for home in self._overview.homes() for item in home.waiting]
        asked.sort(key=lambda pair: WAITING_KINDS.index(pair[1].kind))
        ids = _longest([home.name(item.id) for home, item in asked], max(20, self._width // 5))
        column, most = _KIND_AND_AGE + ids + 2, self._detail.question_lines
        for whose, heading in _GROUPS.items():
            group = [(home, item) for home, item in asked if item.whose == whose]
            yield from _heading(heading, len(group)) if group else ()
            for home, item in group:
                title, _, since = home.subject(item.id)
                name, age = text(home.name(item.id), "bold"), pieces.age(since, home) if since else ""
                head = Text.assemble(padded(pieces.kind_of(item), 9), text(f"{age:>3} ", "dim"), name)
                question = pieces.question(item._replace(text="") if most and item.url else item, title)
                if self._width < _NARROW:
                    lines = self._wrap(Text(" ").join([pieces.kind_of(item), name, question]))
                else:
                    yield from self._wrap(head) if name.cell_len > ids else ()
                    lines = hanging(Text() if name.cell_len > ids else head, question, column, self._width)
                yield from lines if item.url else self._at_most(lines, most)

    def _at_most(self, lines: list[Text], most: int | None) -> list[Text]:
        if not most or len(lines) <= most:
            return lines
        return [*lines[: most - 1], cut(Text.assemble(lines[most - 1], (ellipsis(), "dim")), self._width)]

    def _outage(self, outage: Outage) -> Iterator[Text]:
        yield Text()
        yield from self._wrap(pieces.outage_line(outage))
        for step in advice.outage_steps(outage, self._overview):
            yield from hanging(Text("-"), text(step, "cyan"), 2, self._width)
        alike: dict[tuple[str, str], list[Task]] = defaultdict(list)
        for task in outage.tasks:
            alike[task.label, advice.next_step(task, self._overview) * (outage.state == "dead")].append(task)
        for (label, step), tasks in alike.items():
            gap, title = _heading(label.capitalize(), len(tasks))
            if self._detail != _FIRST_SCREEN[-1]:
                yield from [gap, title, *(self._wrap(text(step, "cyan")) if step else ())]
            else:
                yield from self._wrap(Text.assemble(title, " ", text(step, "cyan")))
            yield from self._tasks(tasks, self._detail.advice)

    def _tasks(self, tasks: list[Task], as_rows: bool) -> Iterator[Text]:
        """For tasks whose heading says how they stand."""
        if not as_rows:
            names: dict[str, list[str]] = defaultdict(list)
            for task in tasks:
                names["" if task.need else pieces.remark(task)].append(task.id)
            groups = (
                Text.assemble(text(remark and f"{remark}: ", "dim"), text(", ".join(names[remark])))
                for remark in sorted(names)
            )
            yield from wrap(Text("; ").join(groups), self._width)
            return
        for task in tasks:
            yield from self._row(task, pieces.last_status(task))
            if not task.need:
                yield from self._below("note", text(missing_proof(task) or endpoint_note(task)))
                yield from self._below("worker", text(doing(task, self._overview.now)))
            yield from self._wakes_and_link(task)
            yield from self._commands(task)

    def _row(self, task: Task, more: Text) -> list[Text]:
        """A task's own line. `more` goes beside its title where there is room, and else below."""
        width = self._width
        name = text(task.id, "bold" if task.need else "")
        age = text(f"{pieces.age(task.status.modified, self._overview):>3}  ", "dim")
        cells = [padded(pieces.state_of(task), self._state_width), age]
        if width >= _WIDE:
            cells.append(padded(text(task.endpoint.backend, "dim"), self._backend_width))
        if self._project_width:
            cells.append(
                padded(cut(text(task.project, "blue"), self._project_width), self._project_width + 2)
            )
        if width >= _WIDE and self._title_width:
            cells.append(padded(cut(text(task.title, "italic"), self._title_width), self._title_width + 2))
        room = width - max(self._gutter, name.cell_len + 1) - sum(cell.cell_len for cell in cells)
        needed = more.cell_len if "://" in more.plain else min(more.cell_len, _NARROW // 2)
        beside = width >= _WIDE or (not task.title and room >= needed)
        last = more if beside else text(task.title, "italic")
        lines = hanging(
            name, Text.assemble(*cells, cut(last, room) if room > 8 else last), self._gutter, width
        )
        if more and not beside:
            lines += hanging(Text(), cut(more, width - self._gutter), self._gutter, width)
        return lines

    def _below(self, label: Text | str, body: Text) -> list[Text]:
        head = Text.assemble("  ", text(label, "dim") if isinstance(label, str) else label)
        return hanging(head, body, self._gutter, self._width) if body else []

    def _wakes_and_link(self, task: Task) -> Iterator[Text]:
        for wake in task.wakes:
            yield from self._below("wake", pieces.wake_line(wake, self._overview))
        if (task.id, task.pull_request) not in self._links:
            yield from self._below("PR", text(task.pull_request, "cyan"))

    def _commands(self, task: Task) -> list[Text]:
        """Never wrapped, so that each can be copied as one line."""
        return [text(f"  {command}", "cyan") for command in advice.commands(task, self._overview)]

    def _needy_task(self, task: Task) -> Iterator[Text]:
        last, why = pieces.last_status(task), text(task.attention.why if task.attention else "")
        if not self._detail.advice:
            name = padded(text(task.id, "bold"), self._gutter)
            head = Text.assemble(padded(pieces.need_of(task), _KIND_AND_AGE), name)
            room = self._width - head.cell_len
            yield from [Text.assemble(head, cut(why, room))] if room > 8 else self._wrap(head)
            return
        yield from self._row(task, Text())
        yield from self._below(pieces.need_of(task), why or last)
        yield from () if last.plain.endswith(why.plain) else self._below("last", last)
        yield from self._wakes_and_link(task)
        yield from self._below("next", text(advice.next_step(task, self._overview), "cyan"))
        yield from self._commands(task)

    def _footer(self) -> Iterator[Text]:
        overview, homes = self._overview, list(self._overview.homes())
        tasks = sum(home.hidden_tasks for home in homes)
        items = sum(home.hidden.waiting + home.hidden.first_mate for home in homes)
        notes, lines = [], []
        if tasks or items:
            if not (overview.tasks or overview.waiting):
                projects = ", ".join(overview.other_projects)
                notes.append(f"Nothing passes the filter.{projects and f' The projects are {projects}.'}")
            needs = sum(home.hidden.attention for home in homes)
            needy = f" ({needs} in need of attention)" if needs else ""
            waiting = f", and {items} of the things that wait" if items else ""
            notes.append(f"The filter leaves out {pieces.plural(tasks, 'task')}{needy}{waiting}.")
        elif any(overview.tally):
            # On a short screen the top has scrolled away by now.
            down = overview.oversight and overview.oversight.watcher == "down"
            lines.append(text(overview.tally.line.capitalize() + ", watcher down" * bool(down), "bold"))
        if not self._detail.advice:
            notes.append("`fmstart status TASK` or `--full` shows the next steps and their commands.")
        elif not self._detail.healthy_rows and any(not task.need for home in homes for task in home.tasks):
            notes.append("`--full` shows every task.")
        if any(task.is_secondmate and not overview.secondmate(task.id) for task in overview.tasks):
            notes.append("`--all` adds the secondmates' own crews.")
        lines += [text(" ".join(notes), "dim")] if notes else []
        for line in [Text(), *lines] if lines else ():
            yield from wrap(line, self._width)
