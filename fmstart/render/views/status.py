"""`fmstart status`: the counts, what is wrong with the fleet as a whole, then the tasks, worst first."""

from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from fmstart.home.meta import TASK_LIMIT
from fmstart.model import Digest, Failed, Fleet, Task, Wakes
from fmstart.render.views import task as pieces
from fmstart.render.views.screen import text

_WIDE = 140
"""Columns from which each fact has a column of its own."""
_NARROW = 60
"""Columns below which there is no table."""
_LONGEST_ID = 28


def gaps(digest: Digest) -> list[str]:
    """Why the records are not the whole truth. Empty when they are."""
    found = [
        f'The "{stage}" stage failed: {record.cause}'
        for stage, record in digest.records.items()
        if isinstance(record, Failed)
    ]
    if (cut := digest.truncation) and cut.reason == "bound":
        found.append(
            f'The read hit its {cut.bound}s bound in the "{cut.stage}" stage. Raise FM_SESSION_START_TIMEOUT.'
        )
    elif cut:
        cause = ": ".join(filter(None, [f"exit {cut.status}", cut.detail]))
        found.append(f'The read died in the "{cut.stage}" stage ({cause}). Try again.')
    if digest.fleet and (count := digest.fleet.tasks_not_read):
        found.append(f"{count} task(s) were not read: the limit is {TASK_LIMIT}.")
    return found


def gap_lines(digest: Digest) -> list[Text]:
    return [text(f"INCOMPLETE: {gap}", "bold red") for gap in gaps(digest)]


class StatusView:
    """Laid out afresh for each width."""

    def __init__(self, digest: Digest, now: float) -> None:
        self._digest = digest
        self._now = now

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        fleet = self._digest.fleet
        if fleet:
            yield _counts(fleet)
        yield text(" | ".join([self._digest.home, *_waiting(self._digest)]), "dim")
        yield from gap_lines(self._digest)
        if not fleet:
            return
        for finding in fleet.findings:
            yield text(finding.text, "bold red" if finding.severity == "error" else "yellow")
        tasks = sorted(fleet.tasks, key=lambda task: task.urgency)
        if not tasks:
            return
        yield ""
        # rich marks a cut with a character that other encodings lack.
        rows = [_Row(task, self._now, may_cut=not options.ascii_only) for task in tasks]
        width = options.max_width
        yield (
            _wide(rows, width)
            if width >= _WIDE
            else _stacked(rows, width)
            if width >= _NARROW
            else _list(rows)
        )
        if tasks[0].concern:
            doctor = "; `fmstart doctor` checks the backends" if fleet.counts["error"] else ""
            yield ""
            yield text(f"`fmstart status <task>` says what to do{doctor}.", "dim")


def _counts(fleet: Fleet) -> Text:
    counts = fleet.counts
    if not (total := sum(counts.values())):
        return text("No tasks", "bold")
    states = [text(f"{n} {state}", pieces.STATE_STYLES[state] if n else "dim") for state, n in counts.items()]
    line = Text.assemble((f"{_plural(total, 'task')}: ", "bold"), Text(", ").join(states))
    if needy := sum(bool(task.concern) for task in fleet.tasks):
        line.append(f" - {needy} need{'s' * (needy == 1)} attention", "bold")
    return line


def _plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _waiting(digest: Digest) -> list[str]:
    wakes, fleet = digest.records.get("wake-queue"), digest.fleet
    counts = {
        "queued wake": len(wakes.queued) if isinstance(wakes, Wakes) else 0,
        "open decision": len(wakes.decisions) if isinstance(wakes, Wakes) else 0,
        "orphan log": len(fleet.orphans) + fleet.orphans_not_read if fleet else 0,
    }
    return [_plural(count, noun) for noun, count in counts.items() if count]


class _Row:
    def __init__(self, task: Task, now: float, may_cut: bool) -> None:
        self.id = text(task.id, "bold" if task.concern else "")
        self.backend = text(task.endpoint.backend)
        self.state = pieces.state_of(task)
        self.why = pieces.why(task)
        self.age = text(pieces.age(task, now), "dim")
        self.status = pieces.last_status(task)
        if may_cut and not task.concern:
            self.status.no_wrap, self.status.overflow = True, "ellipsis"
        self.decisions = list(map(pieces.decision_line, task.open_decisions))
        self.link = text(pieces.pull_request(task), "cyan")

    def details(self) -> Table | None:
        named = [("why", self.why), *(("decide", line) for line in self.decisions), ("PR", self.link)]
        grid = Table.grid(padding=(0, 1))
        grid.add_column(style="dim", width=8)
        grid.add_column(overflow="fold")
        for name, value in named:
            if value:
                grid.add_row(name, value)
        return grid if grid.rows else None


def _table(widths: dict[str, int]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0, border_style="dim")
    for name, width in widths.items():
        table.add_column(name, width=width, overflow="fold")
    return table


def _longest(cells: list[Text], heading: str, most: int) -> int:
    return max(len(heading), min(most, max((cell.cell_len for cell in cells), default=0)))


def _wide(rows: list[_Row], width: int) -> RenderableType:
    endpoints = [Text.assemble(row.state, ": ", row.why) if row.why else row.state for row in rows]
    owed = [[*row.decisions, *filter(None, [row.link])] for row in rows]
    last = "Open decisions and PR"
    # A link that is broken across lines cannot be clicked.
    link_width = _longest([row.link for row in rows], last, width // 3)
    widths = {
        "Task": _longest([row.id for row in rows], "Task", min(_LONGEST_ID, width // 6)) + 1,
        "Backend": _longest([row.backend for row in rows], "Backend", 12) + 1,
        "Endpoint": _longest(endpoints, "Endpoint", width // 5) + 1,
        "Age": 4,
        "Last status": 0,
        last: max(link_width, _longest([line for lines in owed for line in lines], last, width // 4)),
    }
    room = width - sum(widths.values()) - (len(widths) - 1)
    widths["Last status"] = min(room, _longest([row.status for row in rows], "Last status", room) + 1)
    table = _table(widths)
    for row, endpoint, lines in zip(rows, endpoints, owed, strict=True):
        cells = (row.id, row.backend, endpoint, row.age, row.status)
        table.add_row(*(Padding(cell, (0, 1, 0, 0)) for cell in cells), Group(*lines))
    return table


def _stacked(rows: list[_Row], width: int) -> RenderableType:
    """The long facts go on lines of their own, under the short ones."""
    id_width = _longest([row.id for row in rows], "Task", min(_LONGEST_ID, width // 4)) + 1
    backend_width = _longest([row.backend for row in rows], "Backend", 10)

    def first_line(*cells: RenderableType) -> Table:
        grid = Table.grid(padding=(0, 1))
        for size in (len("Endpoint"), backend_width, 4, None):
            grid.add_column(width=size, overflow="fold")
        grid.add_row(*cells)
        return grid

    table = _table({"Task": id_width})
    table.add_column(first_line("Endpoint", "Backend", "Age", "Last status"), width=width - id_width - 1)
    for row in rows:
        first = first_line(row.state, row.backend, row.age, row.status)
        table.add_row(row.id, Group(first, *filter(None, [row.details()])))
    return table


def _list(rows: list[_Row]) -> RenderableType:
    blocks: list[RenderableType] = []
    for row in rows:
        blocks.append(Text(" ").join([row.id, row.state, row.backend, row.age]))
        below = filter(None, [row.why, row.status, *row.decisions, row.link])
        blocks.append(Padding(Group(*below), (0, 0, 0, 2)))
    return Group(*blocks)
