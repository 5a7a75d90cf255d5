"""Reading a home, and all its secondmates' at the same time. It forks, so the caller must have no threads."""

import os
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from fmstart.delivery.collect import Watcher
from fmstart.home import settings
from fmstart.home.layout import Layout, NoHomeError
from fmstart.home.redact import Redactor
from fmstart.model import Digest, Holder
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Job, Pool
from fmstart.process.signals import Latch
from fmstart.status import homes, lock_state, oversight, remote
from fmstart.status.errors import OperatorError
from fmstart.status.records import Notice, Oversight, Overview, Secondmate, gaps_of, requests_of, worst_first
from fmstart.status.running import cancellable, meanwhile, read_fleet, with_pool
from fmstart.status.ssh import Route

_SPARE = 5
"""Seconds for a read that has hit its own bound to clean up and report."""


class Reach(NamedTuple):
    """Which secondmates' homes to read."""

    local: bool = False
    remote: bool = False
    only: str | None = None
    owner: str = ""
    """The secondmate whose secondmates they are."""
    above: tuple[str, ...] = ()
    """The real paths of the homes that led here."""


def read(layout: Layout, latch: Latch, watcher: Watcher, reach: Reach) -> Overview:
    """Takes no lock, writes nothing and runs no script of the checkout's."""
    return read_with_digest(lambda: read_fleet(layout, latch, watcher), layout, latch, reach)[1]


def read_in_subprocess(layout: Layout, reach: Reach) -> Overview:
    """`read`, for a process that does nothing else."""
    with cancellable() as latch:
        return read(layout, latch, Watcher(), reach)


def read_with_digest(
    collect: Callable[[], Digest], layout: Layout, latch: Latch, reach: Reach
) -> tuple[Digest, Overview]:
    """A digest, and an overview of it and of what is read while it is collected."""
    with meanwhile(partial(_read_extra_facts, layout, reach), bound(reach), latch) as extra_facts:
        overview = _overview_of(digest := collect(), layout, reach.owner)
        try:
            seen, holder, secondmates = extra_facts()
        except OperatorError as error:
            gap = f"The lock and the watcher were not read: {error}"
            return digest, overview._replace(gaps=[*overview.gaps, gap])
    return digest, overview._replace(oversight=seen, holder=holder).with_secondmates(secondmates)


def _overview_of(digest: Digest, layout: Layout, owner: str) -> Overview:
    fleet = digest.fleet
    tasks, orphans, findings = (fleet.tasks, fleet.orphans, fleet.findings) if fleet else ([], [], [])
    holds = [*fleet.backlog.groups.held, *fleet.captain_holds] if fleet and fleet.backlog.groups else []
    written = {orphan.id: orphan.status.modified for orphan in orphans}
    return Overview(
        home=digest.home,
        now=time.time(),
        gaps=gaps_of(digest.failures, digest.truncation, fleet.tasks_not_read if fleet else 0),
        counts=fleet.counts if fleet else None,
        tasks=worst_first(tasks),
        requests=requests_of(digest.waiting_on_captain, tasks, holds, written),
        holds=holds,
        notices=[Notice(one.text, one.kind, one.severity, one.subject) for one in findings],
        oversight=None,
        queued_wakes=len(digest.wakes.queued) if digest.wakes else 0,
        orphans=len(orphans) + (fleet.orphans_not_read if fleet else 0),
        source=digest,
        owner=owner,
        layout=layout,
    )


def _read_extra_facts(
    layout: Layout, reach: Reach, pool: Pool
) -> tuple[Oversight, Holder | None, list[Secondmate]]:
    """What no section of the digest holds."""
    state = lock_state.examine(layout)
    seen = Redactor(layout).scrub(oversight.read(layout, os.environ, state.word, state.holder))
    return seen, state.holder if seen.lock in ("held", "unknown") else None, _secondmates(layout, reach, pool)


def bound(reach: Reach) -> float:
    chosen = settings.load()
    own = max(chosen.timeout, chosen.endpoint_timeout if reach.remote else 0)
    return own + (3 * _SPARE if reach.local or reach.remote else 0)


def secondmates_in_subprocess(layout: Layout, reach: Reach) -> list[Secondmate]:
    with cancellable() as latch:
        return with_pool(partial(_secondmates, layout, reach), bound(reach), latch)


def _secondmates(layout: Layout, reach: Reach, pool: Pool) -> list[Secondmate]:
    if not (reach.local or reach.remote):
        return []
    chosen, redactor = settings.load(), Redactor(layout)
    jobs: list[tuple[Secondmate, Job[Secondmate]]] = []
    for task, route in homes.routes(layout).items():
        if reach.only not in (None, task) or not (reach.remote if route.host else reach.local):
            continue
        owner = f"{reach.owner}/{task}" if reach.owner else task
        if route.host:
            seconds = chosen.endpoint_timeout
            job = pool.submit(partial(remote.read, task, owner, route, seconds, redactor), seconds)
        else:
            deeper = reach._replace(
                only=None, owner=owner, above=(*reach.above, os.path.realpath(layout.home))
            )
            job = pool.submit(partial(_local, task, route, layout, deeper), chosen.timeout + _SPARE)
        jobs.append((Secondmate(task, route.host, route.home), job))
    pool.settle()
    return [job.value or redactor.scrub(remote.unanswered(mate, job)) for mate, job in jobs]


def _local(
    task: str, route: Route, parent: Layout, reach: Reach, _deadline: Deadline, _env: dict[str, str]
) -> Secondmate:
    mate = Secondmate(task, "", route.home)
    try:
        layout = homes.local_layout(parent, route)
        if os.path.realpath(layout.home) in reach.above:
            raise NoHomeError("its meta names a home that is above it")
    except NoHomeError as error:
        return Redactor(parent).scrub(mate._replace(cause=str(error), fix=homes.lost_remedy(task)))
    return mate._replace(overview=read_in_subprocess(layout, reach))
