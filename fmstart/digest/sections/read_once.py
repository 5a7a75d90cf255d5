"""The contract that keeps the agent from spending tokens on what it has just been given."""

from collections.abc import Iterator

from fmstart.digest.items import Item
from fmstart.digest.schedule import Schedule
from fmstart.digest.sections.section import Section
from fmstart.model import Digest, Prose


def _collect(_schedule: Schedule) -> Prose:
    return Prose(
        [
            "Below are the backlog's open rows, every task's meta and status tail, and the context files.",
            "Do not re-read what is printed. Open a source only where this digest says that it is absent,",
            "unreadable, omitted, capped or unconfirmed, where a banner names its stage, or when you need",
            "a backlog row's body or older status lines.",
        ]
    )


def _items(record: Prose, title: str, _digest: Digest) -> Iterator[Item]:
    # The compact text has a contract of its own, and this heading tells it where to put it.
    yield Item(record.lines, heading=title)


SECTION = Section(
    "read-once", key="read_once", title="READ-ONCE CONTRACT", nested=False, collect=_collect, items=_items
)
