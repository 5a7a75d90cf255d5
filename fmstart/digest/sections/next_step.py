"""What the agent does first."""

from collections.abc import Iterator

from fmstart.digest import items
from fmstart.digest.items import Item, Rank
from fmstart.digest.schedule import Schedule
from fmstart.digest.sections.fleet_state import notes
from fmstart.digest.sections.section import Section
from fmstart.home import modes
from fmstart.model import Digest, Prose


def _collect(schedule: Schedule) -> Prose:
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


def _items(record: Prose, title: str, digest: Digest) -> Iterator[Item]:
    yield from (items.line(text, "next step", title, Rank.NEXT_STEP) for text in notes.cautions(digest))
    yield items.block(record.lines, "next step", title, Rank.NEXT_STEP)
    yield from (items.line(text, "next step", title, Rank.WAITING) for text in notes.whose_move(digest))


SECTION = Section(
    "next-step", key="next_step", title="NEXT STEP", nested=False, collect=_collect, items=_items
)
