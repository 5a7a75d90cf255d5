"""One task in full: `fmstart status <id>`, and the detail pane of `--watch`."""

from collections.abc import Iterator

from rich.text import Text

from fmstart.digest.text.items import marker
from fmstart.model import Waiting
from fmstart.model.waiting import pull_request
from fmstart.status import advice, attention
from fmstart.status.records import Card, Overview, Request
from fmstart.status.views import pieces
from fmstart.status.views.screen import text
from fmstart.status.views.status import secondmate_lines
from fmstart.status.views.wrapping import Lines, hanging, wrap

_GUTTER = len("Attention  ")
_Fields = list[tuple[str, list[Text]]]


def task_view(overview: Overview, task_id: str) -> Lines:
    """Of an overview that has been narrowed to that task."""

    def lay_out(width: int) -> Iterator[Text]:
        missing = [] if overview.cards else [text(f"There is no record of {task_id}.")]
        for line in (*pieces.gap_lines(overview), *missing):
            yield from wrap(line, width, 2)
        for card in overview.cards:
            yield from card_lines(card, overview, width)
            if card.secondmate:
                yield from secondmate_lines(card.secondmate, overview.name(card.task.id), width, waiting=True)

    return Lines(lay_out)


def _lines(name: str, title: str, fields: _Fields, width: int) -> Iterator[Text]:
    yield from wrap(Text.assemble(text(name, "bold"), "  ", text(title, "italic")), width, 2)
    for label, values in fields:
        for number, value in enumerate(filter(None, values)):
            yield from hanging(text("" if number else label, "dim"), value, _GUTTER, width)


def _asked(item: Waiting) -> Text:
    key = f" [{item.key}]" if item.key not in ("", "default") else ""
    return Text.assemble(pieces.kind_of(item), text(f"{key}: "), pieces.question(item, ""))


def card_lines(card: Card, overview: Overview, width: int) -> Iterator[Text]:
    task, log = card.task, card.task.status
    note = advice.endpoint_note(card)
    why = "" if card.need == "blocked" and card.waiting else advice.why(card, overview)
    link = pull_request(task)
    written = f" (written {pieces.age(log.modified, overview)} ago)" if log.modified else ""
    meta = [*marker(task.meta_state, task.meta_cause), *task.meta_lines]
    fields: _Fields = [
        ("Waiting", list(map(_asked, card.waiting))),
        ("Attention", [Text.assemble(pieces.need_of(card), text(why and f": {why}"))] if card.need else []),
        ("Next", [text(advice.in_full(card, overview), "cyan")]),
        (
            "Endpoint",
            [Text.assemble(pieces.state_of(task), text(f": {note}" if note and not card.need else ""))],
        ),
        ("Wakes", [pieces.wake_line(wake, overview) for wake in card.wakes]),
        ("PR", [text(link, "cyan")] if all(item.url != link for item in card.waiting) else []),
        ("Status", list(map(pieces.status_line, task.status_tail)) or [pieces.last_status(task)]),
        ("Log", [text(log.path + written)] if log.state != "absent" else []),
        ("Project", [text(card.project)]),
        ("Backend", [text(attention.backend_of(task))]),
        ("Window", [text(task.meta.get("remote_target") or task.endpoint.window)]),
        ("Meta", list(map(text, meta))),
    ]
    return _lines(overview.name(task.id), card.title, fields, width)


def request_lines(requests: list[Request], overview: Overview, width: int) -> Iterator[Text]:
    """For a backlog row or an orphan log, which has no task."""
    item, title, project, _ = requests[0]
    source = "a row of the backlog" if item.kind == "hold" else "a status log whose task has been torn down"
    fields: _Fields = [
        ("Waiting", [_asked(request.item) for request in requests]),
        ("Next", [text(f"{advice.first_step(overview)} {advice.answer(item, overview)}".strip(), "cyan")]),
        ("From", [text(source)]),
        ("Project", [text(project)]),
    ]
    return _lines(overview.name(item.id), title, fields, width)
