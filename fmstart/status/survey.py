"""Reading a home, and all its secondmates' at the same time. It forks, so the caller must have no threads."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from fmstart.delivery.collect import Watcher
from fmstart.digest import as_json
from fmstart.home import settings
from fmstart.home.layout import Layout, NoHomeError
from fmstart.home.redact import Redactor
from fmstart.home.store import names_in
from fmstart.model import Digest, Holder
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Job, Pool
from fmstart.process.signals import Latch
from fmstart.status import homes, lock, oversight, remote
from fmstart.status.build import overview_of, with_secondmates
from fmstart.status.errors import OperatorError
from fmstart.status.records import Notice, Oversight, Overview, Secondmate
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
    return around(lambda: read_fleet(layout, latch, watcher), layout, latch, reach)[1]


def alone(layout: Layout, reach: Reach) -> Overview:
    """`read`, for a process that does nothing else."""
    with cancellable() as latch:
        return read(layout, latch, Watcher(), reach)


def around(
    collect: Callable[[], Digest], layout: Layout, latch: Latch, reach: Reach
) -> tuple[Digest, Overview]:
    """A digest, and an overview of it and of what is read while it is collected."""

    with meanwhile(partial(_beside, layout, reach), bound(reach), latch) as result:
        document = _document(digest := collect())
        try:
            found = result()
        except OperatorError as error:
            overview = overview_of(document | {"oversight": None}, reach.owner)
            gap = f"The lock and the watcher were not read: {error}"
            return digest, overview._replace(gaps=[*overview.gaps, gap])
    document["oversight"] = found.oversight._asdict()
    if document["lock"] and found.oversight.lock in ("held", "unknown"):
        document["lock"]["holder"] = as_json.plain(found.holder)
    for task in document["tasks"]:
        task["meta_modified"] = found.metas_modified.get(f"{task['id']}.meta")
    return digest, with_secondmates(overview_of(document, reach.owner), found.secondmates)


class _Beside(NamedTuple):
    """What no section of the digest holds."""

    oversight: Oversight
    holder: Holder | None
    metas_modified: dict[str, float | None]
    secondmates: list[Secondmate]


def _beside(layout: Layout, reach: Reach, pool: Pool) -> _Beside:
    state = lock.examine(layout)
    metas = [name for name in names_in(layout.state) if name.endswith(".meta")]
    return _Beside(
        Redactor(layout).scrub(oversight.read(layout, os.environ, state.word, state.holder)),
        state.holder,
        {name: oversight.modified(layout.in_state(name)) for name in metas},
        _secondmates(layout, reach, pool),
    )


def bound(reach: Reach) -> float:
    chosen = settings.load()
    own = max(chosen.timeout, chosen.endpoint_timeout if reach.remote else 0)
    return own + (3 * _SPARE if reach.local or reach.remote else 0)


def _document(digest: Digest) -> dict[str, Any]:
    findings = digest.fleet.findings if digest.fleet else []
    notices = [Notice(found.text, found.kind, found.severity, found.subject) for found in findings]
    return as_json.document(digest) | {"findings": as_json.plain(notices)}


def secondmates_alone(layout: Layout, reach: Reach) -> list[Secondmate]:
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
    found = Secondmate(task, "", route.home)
    try:
        layout = homes.local_layout(parent, route)
        if os.path.realpath(layout.home) in reach.above:
            raise NoHomeError("its meta names a home that is above it")
    except NoHomeError as error:
        return Redactor(parent).scrub(found._replace(cause=str(error), fix=homes.lost_remedy(task)))
    return found._replace(overview=alone(layout, reach))
