"""How this harness is to watch the fleet."""

from collections.abc import Iterator

from fmstart.digest import items
from fmstart.digest.items import Item, Rank
from fmstart.digest.schedule import Schedule
from fmstart.digest.sections.section import Section
from fmstart.digest.text import escape
from fmstart.model import Digest, Supervision
from fmstart.model.sections import SUPERVISION_TITLE


def _collect(schedule: Schedule) -> Supervision:
    return schedule.driver.supervision(schedule.claim)


def _items(record: Supervision, title: str, _digest: Digest) -> Iterator[Item]:
    yield from (items.line(escape(text), "alarm line(s)", title, Rank.ALARM) for text in record.warnings)
    block = items.block(list(map(escape, record.lines)), "supervision instructions", title, Rank.SUPERVISION)
    yield block._replace(must_read="the supervision instructions")


SECTION = Section(
    "supervision-instructions",
    key="supervision",
    title=SUPERVISION_TITLE + "{harness}",
    nested=False,
    collect=_collect,
    items=_items,
)
