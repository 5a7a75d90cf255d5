"""One task in full: `fmstart status <id>`, and the detail pane of `--watch`."""

import re
import shlex
from collections.abc import Iterator

from rich.text import Text

from fmstart.digest.items import marker
from fmstart.model import Row, Task, Waiting
from fmstart.model.judgement import doing, endpoint_note, missing_proof
from fmstart.status import advice
from fmstart.status.records import Overview
from fmstart.status.views import pieces
from fmstart.status.views.screen import text
from fmstart.status.views.status import secondmate_lines
from fmstart.status.views.wrapping import Lines, hanging, wrap

_GUTTER = len("Attention  ")
_COMMANDS = "Commands"
_WHY_TELLS_ACTIVITY = ("api-error", "prompt", "stuck")
_Fields = list[tuple[str, list[Text]]]


def task_view(overview: Overview, name: str) -> Lines:
    """Of an overview that has been narrowed to that task or hold."""

    def lay_out(width: int) -> Iterator[Text]:
        for line in pieces.gap_lines(overview):
            yield from wrap(line, width, 2)
        for task in overview.tasks:
            yield from task_lines(task, overview, width)
        for mate in overview.secondmates:
            yield from secondmate_lines(mate, overview.name(mate.id), width, waiting=True)
        if overview.waiting and not overview.tasks:
            yield from waiting_lines(overview.waiting, overview, width)
        elif not overview.tasks:
            rows = [row for row in overview.holds if overview.name(row.id) == name]
            yield from _hold_lines(rows[0], name, width) if rows else [text(f"There is no record of {name}.")]

    return Lines(lay_out)


def _lines(name: str, title: str, fields: _Fields, width: int) -> Iterator[Text]:
    yield from wrap(Text.assemble(text(name, "bold"), "  ", text(title, "italic")), width, 2)
    for label, values in fields:
        if label == _COMMANDS and values:
            # Never wrapped, so that each can be copied as one line.
            yield text(label, "dim")
            yield from (Text.assemble("  ", command) for command in values)
            continue
        for number, value in enumerate(filter(None, values)):
            yield from hanging(text("" if number else label, "dim"), value, _GUTTER, width)


def _asked(item: Waiting) -> Text:
    key = f" [{item.key}]" if item.key not in ("", "default") else ""
    return Text.assemble(pieces.kind_of(item), text(f"{key}: "), pieces.question(item, ""))


def _pane_line(line: str) -> Text:
    """The pane may be wider than this screen, so its padding and its rules are shortened."""
    return text(re.sub(r"(?<=\S)([ ─━═╌])\1{3,}", r"\1\1\1", line), "dim")


def task_lines(task: Task, overview: Overview, width: int, *, cropped: bool = False) -> Iterator[Text]:
    """`cropped` says that a line wider than `width` would lose its end, as in the live view."""
    commands = [text(command, "cyan") for command in advice.commands(task, overview)]
    if cropped and any(command.cell_len + 2 > width for command in commands):
        # Part of a command, once copied, would do something else.
        name = shlex.quote(overview.name(task.id))
        commands = [text(f"`fmstart status {name}` prints them.", "cyan")]
    log, link = task.status, task.pull_request
    waiting = [item for item in overview.waiting if item.id == task.id]
    note = "" if task.need else endpoint_note(task)
    why = "" if not task.attention or (task.case == "blocked" and waiting) else task.attention.why
    step = (
        advice.answer(waiting[0], overview) if waiting and not task.need else advice.next_step(task, overview)
    )
    written = f" (written {pieces.age(log.modified, overview)} ago)" if log.modified else ""
    meta = [*marker(task.meta_state, task.meta_cause), *task.meta_lines]
    fields: _Fields = [
        ("Waiting", list(map(_asked, waiting))),
        ("Attention", [Text.assemble(pieces.need_of(task), text(why and f": {why}"))] if task.need else []),
        ("Work", [] if task.need else [text(missing_proof(task))]),
        ("Next", [text(advice.in_full(step, overview, task), "cyan")]),
        (_COMMANDS, commands),
        ("Endpoint", [Text.assemble(pieces.state_of(task), text(note and f": {note}"))]),
        ("Worker", [] if task.case in _WHY_TELLS_ACTIVITY else [text(doing(task, overview.now))]),
        ("Runs in", [text(task.endpoint.runs_in and f"{task.endpoint.runs_in}, outside its worktree")]),
        ("Wakes", [pieces.wake_line(wake, overview) for wake in task.wakes]),
        ("PR", [text(link, "cyan")] if all(item.url != link for item in waiting) else []),
        (
            "Event",
            [] if task.headline in (log.last, *task.status_tail) else [pieces.status_line(task.headline)],
        ),
        ("Status", list(map(pieces.status_line, task.status_tail)) or [pieces.last_status(task)]),
        ("Pane", list(map(_pane_line, task.endpoint.pane_lines))),
        ("Log", [text(log.path + written)] if log.state != "absent" else []),
        ("Project", [text(task.project)]),
        ("Backend", [text(task.endpoint.backend)]),
        ("Window", [text(task.meta.get("remote_target") or task.endpoint.window)]),
        ("Meta", list(map(text, meta))),
    ]
    return _lines(overview.name(task.id), task.title, fields, width)


def waiting_lines(waiting: list[Waiting], overview: Overview, width: int) -> Iterator[Text]:
    """For a backlog row or an orphan log, which has no task."""
    item = waiting[0]
    title, project, _ = overview.subject(item.id)
    source = "a row of the backlog" if item.kind == "hold" else "a status log whose task has been torn down"
    fields: _Fields = [
        ("Waiting", list(map(_asked, waiting))),
        ("Next", [text(advice.in_full(advice.answer(item, overview), overview), "cyan")]),
        ("From", [text(source)]),
        ("Project", [text(project)]),
    ]
    return _lines(overview.name(item.id), title, fields, width)


def _hold_lines(row: Row, name: str, width: int) -> Iterator[Text]:
    """For a held row that does not wait on the captain now."""
    fields = {
        "Held": f"{row.hold_reason} ({row.hold_kind or 'no kind'}); it does not wait on you now",
        "Until": row.hold_until,
        "Behind": ", ".join(row.blocked_by),
        "Why": "; ".join(f"{edge.id}: {edge.reason}" for edge in row.edges if edge.id in row.blocked_by),
        "Project": row.repo,
    }
    return _lines(name, row.title, [(label, [text(value)]) for label, value in fields.items()], width)
