"""What NETWORK CHECKS says of the remote secondmates' homes."""

from functools import partial

from fmstart.digest.text.safe import escape
from fmstart.home.layout import Layout
from fmstart.home.redact import Redactor
from fmstart.model.lines import cap, listed
from fmstart.process.jobs import Job, Pool
from fmstart.status import homes, remote
from fmstart.status.records import Secondmate

_MOST_NAMED = 10
_LONGEST_LINE = 1000


class RemoteHomes:
    """All hosts are asked at once, from the moment that this is made."""

    def __init__(self, layout: Layout, pool: Pool, bound: int) -> None:
        redactor = Redactor(layout)
        self.asked: list[tuple[Secondmate, Job[Secondmate]]] = [
            (
                Secondmate(task, route.host, route.home),
                pool.submit(partial(remote.read, task, task, route, bound, redactor), bound),
            )
            for task, route in homes.routes(layout).items()
            if route.host
        ]

    def lines(self) -> list[str]:
        """Once the pool has settled."""
        mates = [job.value or remote.unanswered(secondmate, job) for secondmate, job in self.asked]
        return [
            cap(escape(f"REMOTE_HOME: {mate.id} on {mate.host}: {news}"), _LONGEST_LINE)
            for mate in mates
            for news in _news(mate)
        ]


def _some(title: str, names: list[str]) -> list[str]:
    return [f"{title}: {listed(names, _MOST_NAMED)}"] if names else []


def _news(secondmate: Secondmate) -> list[str]:
    if not (home := secondmate.overview):
        return [f"unknown, so do not relaunch it: {secondmate.cause} (fix: {secondmate.fix})"]
    lock = f"; lock {home.oversight.lock}" if home.oversight else ""
    counts = ", ".join(f"{count} {state}" for state, count in (home.counts or {}).items())
    captains = [item for item, *_ in home.requests if item.whose == "captain"]
    return [
        *([f"{sum(home.counts.values())} task(s): {counts}{lock}"] if home.counts else []),
        *(f"INCOMPLETE: {gap}" for gap in home.gaps[:_MOST_NAMED]),
        *_some("needs attention", [f"{task.id} ({task.label})" for task in home.tasks if task.need]),
        *_some("waiting on the captain", [f"{item.id} ({item.kind})" for item in captains]),
    ]
