"""Whatever the network worker has finished by now. It is never waited for."""

from collections.abc import Iterator

from fmstart.digest import items
from fmstart.digest.items import Item, Rank
from fmstart.digest.schedule import Schedule
from fmstart.digest.sections.section import Section
from fmstart.digest.text import escape
from fmstart.model import Digest, Network

_SKIPPED = "skipped (read-only session): GitHub authentication and clones are unconfirmed."


def _collect(schedule: Schedule) -> Network:
    return schedule.network() or Network([_SKIPPED], False)


def _items(record: Network, title: str, _digest: Digest) -> Iterator[Item]:
    for text in record.lines:
        yield items.line(escape(text), "network line(s)", title, Rank.ACTIONABLE, record.consumed)


SECTION = Section(
    "network-checks", key="network", title="NETWORK CHECKS", nested=False, collect=_collect, items=_items
)
