"""What the agent is told to do: how to watch the fleet, what not to read again, and what comes first."""

from collections.abc import Iterator

from fmstart.digest import items
from fmstart.digest.items import Item, Rank
from fmstart.digest.schedule import Schedule
from fmstart.digest.sections import Section
from fmstart.digest.sections.fleet_state import notes
from fmstart.digest.text import escape
from fmstart.home import modes
from fmstart.model import Digest, Prose, Supervision
from fmstart.model.sections import SUPERVISION_TITLE


def _collect_supervision(schedule: Schedule) -> Supervision:
    return schedule.driver.supervision(schedule.claim)


def _supervision_items(record: Supervision, title: str, _digest: Digest) -> Iterator[Item]:
    yield from (items.line(escape(text), "alarm line(s)", title, Rank.ALARM) for text in record.warnings)
    block = items.block(list(map(escape, record.lines)), "supervision instructions", title, Rank.SUPERVISION)
    yield block._replace(must_read="the supervision instructions")


SUPERVISION = Section(
    "supervision-instructions",
    key="supervision",
    title=SUPERVISION_TITLE + "{harness}",
    nested=False,
    collect=_collect_supervision,
    items=_supervision_items,
)


def _collect_read_once(_schedule: Schedule) -> Prose:
    return Prose(
        [
            "Below are the backlog's open rows, every task's meta and status tail, and the context files.",
            "Do not re-read what is printed. Open a source only where this digest says that it is absent,",
            "unreadable, omitted, capped or unconfirmed, where a banner names its stage, or when you need",
            "a backlog row's body or older status lines.",
        ]
    )


def _read_once_items(record: Prose, title: str, _digest: Digest) -> Iterator[Item]:
    # The compact text has a contract of its own, and this heading tells it where to put it.
    yield Item(record.lines, heading=title)


READ_ONCE = Section(
    "read-once",
    key="read_once",
    title="READ-ONCE CONTRACT",
    nested=False,
    collect=_collect_read_once,
    items=_read_once_items,
)


def _collect_next_step(schedule: Schedule) -> Prose:
    layout = schedule.request.layout
    if not schedule.claim.held:
        return Prose(["Stay read-only: this session has no lock, so change nothing in the fleet from here."])
    lines = ["Handle the wakes and open decisions, then follow the supervision instructions."]
    if daemon := modes.read_afk(layout).daemon:
        lines.append(
            f"{daemon.capitalize()} mode is active: check that its daemon runs, and arm no watcher yourself."
        )
    elif modes.x_mode(layout):
        lines.append("X mode is active, so its cadence applies to the watcher.")
    return Prose(lines)


def _next_step_items(record: Prose, title: str, digest: Digest) -> Iterator[Item]:
    yield from (items.line(text, "next step", title, Rank.NEXT_STEP) for text in notes.cautions(digest))
    yield items.block(record.lines, "next step", title, Rank.NEXT_STEP)
    yield from (items.line(text, "next step", title, Rank.WAITING) for text in notes.whose_move(digest))


NEXT_STEP = Section(
    "next-step",
    key="next_step",
    title="NEXT STEP",
    nested=False,
    collect=_collect_next_step,
    items=_next_step_items,
)
