"""What NETWORK CHECKS says of the remote secondmates' homes."""

from collections.abc import Callable

from fmstart.digest.text import escape
from fmstart.home.layout import Layout
from fmstart.home.redact import Redactor
from fmstart.model.lines import cap, listed
from fmstart.process.jobs import Pool
from fmstart.status import homes, remote
from fmstart.status.records import Secondmate

_MOST_NAMED = 10
_LONGEST_LINE = 1000


def ask(layout: Layout, pool: Pool, bound: int) -> Callable[[], list[str]] | None:
    """Ask all hosts at once. Call the result once the pool has settled; it is None if there is no host."""
    redactor = Redactor(layout)
    readers = [
        remote.start(pool, task, task, route, bound, redactor)
        for task, route in homes.routes(layout).items()
        if route.host
    ]

    def lines() -> list[str]:
        mates = [reader.result() for reader in readers]
        return [
            cap(escape(f"REMOTE_HOME: {mate.id} on {mate.host}: {news}"), _LONGEST_LINE)
            for mate in mates
            for news in _news(mate)
        ]

    return lines if readers else None


def _some(title: str, names: list[str]) -> list[str]:
    return [f"{title}: {listed(names, _MOST_NAMED)}"] if names else []


def _news(secondmate: Secondmate) -> list[str]:
    if not (home := secondmate.overview):
        return [f"unknown, so do not relaunch it: {secondmate.cause} (fix: {secondmate.fix})"]
    lock = f"; lock {home.oversight.lock}" if home.oversight else ""
    counts = ", ".join(f"{count} {state}" for state, count in (home.counts or {}).items())
    captains = [item for item in home.waiting if item.whose == "captain"]
    return [
        *([f"{sum(home.counts.values())} task(s): {counts}{lock}"] if home.counts else []),
        *(f"INCOMPLETE: {gap}" for gap in home.gaps[:_MOST_NAMED]),
        *_some("needs attention", [f"{task.id} ({task.label})" for task in home.tasks if task.need]),
        *_some("waiting on the captain", [f"{item.id} ({item.kind})" for item in captains]),
    ]
