"""Reading a home, and all its secondmates' at the same time. It forks, so the caller must have no threads."""

import os
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import psutil

from fmstart.delivery.collect import Watcher
from fmstart.home import files, modes, settings
from fmstart.home.layout import Layout, NoHomeError
from fmstart.home.redact import Redactor
from fmstart.home.status import modified
from fmstart.home.store import names_in
from fmstart.model import Digest, Holder
from fmstart.process import table
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Pool
from fmstart.process.signals import Latch
from fmstart.status import homes, lock_state, remote
from fmstart.status.errors import OperatorError
from fmstart.status.records import Notice, Oversight, Overview, Secondmate, gaps_of, subjects_of, worst_first
from fmstart.status.running import cancellable, in_background, read_only_digest, with_pool
from fmstart.status.ssh import Route

_FLEET_STAGES = ("lock", "wake-queue", "fleet-state")
_GRACE = 300
"""Seconds for which firstmate takes the watcher's last beat as fresh, unless FM_GUARD_GRACE is set."""
_SPARE = 5
"""Seconds for a read that has hit its own bound to clean up and report."""


class Reach(NamedTuple):
    """Which secondmates' homes to read."""

    local: bool = False
    remote: bool = False
    only: str | None = None
    """One secondmate's id, to leave the others unread."""
    owner: str = ""
    """The secondmate whose home is being read; empty for the captain's own."""
    above: tuple[str, ...] = ()
    """The real paths of the homes that led here."""


def read(layout: Layout, latch: Latch, watcher: Watcher, reach: Reach) -> Overview:
    """Takes no lock, writes nothing and runs no script of the checkout's."""
    collect = partial(read_only_digest, layout, latch, watcher, _FLEET_STAGES, use_scripts=False)
    return read_with_digest(collect, layout, latch, reach)[1]


def read_in_subprocess(layout: Layout, reach: Reach) -> Overview:
    """`read`, for a process that does nothing else."""
    with cancellable() as latch:
        return read(layout, latch, Watcher(), reach)


def read_with_digest(
    collect: Callable[[], Digest], layout: Layout, latch: Latch, reach: Reach
) -> tuple[Digest, Overview]:
    """The digest that `collect` gives, and its overview. The lock and the other homes are read meanwhile."""
    with in_background(partial(_read_extra_facts, layout, reach), bound(reach), latch) as extra_facts:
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
        waiting=digest.waiting_on_captain,
        subjects=subjects_of(tasks, holds, written),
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
    seen = Redactor(layout).scrub(_oversight(layout, state.word, state.holder))
    return (
        seen,
        state.holder if seen.lock in ("held", "unknown") else None,
        _read_secondmates(layout, reach, pool),
    )


def _oversight(layout: Layout, lock: str, holder: Holder | None) -> Oversight:
    """`lock` is the word that `fmstart lock` has for it."""
    now, booted = time.time(), psutil.boot_time()
    away, beat = modes.read_afk(layout), modified(layout.in_state(".last-watcher-beat"))
    grace = files.whole_number(os.environ.get("FM_GUARD_GRACE", "")) or _GRACE
    return Oversight(
        lock="unknown" if lock == "unreadable" else lock,
        holder_pid=holder.process if holder else None,
        holder_suspended=bool(holder and lock == "held" and holder.suspended),
        watcher=_watcher(layout, beat, fresh_from=max(now - grace, booted)),
        last_beat=beat,
        away="quiet" if away.quiet else away.daemon or ("away" if away.contract else ""),
        expected_return=away.expected_return,
        booted=booted,
        read_at=now,
    )


def _watcher(layout: Layout, beat: float | None, fresh_from: float) -> str:
    # Under some harnesses the watcher exits at each wake, so only a lock left behind shows that it has died.
    pid = files.whole_number(files.first_line(layout.in_state(".watch.lock/pid")))
    if beat and beat > fresh_from and not (pid and not table.identify(pid)):
        return "up"
    if not (beat or layout.checkout or layout.scripts_lost):
        return "none"
    watched = any(name.endswith(".meta") or name == "x-watch.check.sh" for name in names_in(layout.state))
    sources = any(name.endswith(".source") for name in names_in(layout.in_state("procevent")))
    return "down" if watched or sources else "idle"


def bound(reach: Reach) -> float:
    """The most seconds that a read may take."""
    chosen = settings.load()
    own = max(chosen.timeout, chosen.endpoint_timeout if reach.remote else 0)
    return own + (3 * _SPARE if reach.local or reach.remote else 0)


def secondmates_in_subprocess(layout: Layout, reach: Reach) -> list[Secondmate]:
    with cancellable() as latch:
        return with_pool(partial(_read_secondmates, layout, reach), bound(reach), latch)


def _read_secondmates(layout: Layout, reach: Reach, pool: Pool) -> list[Secondmate]:
    if not (reach.local or reach.remote):
        return []
    chosen, redactor = settings.load(), Redactor(layout)
    reads = []
    for task, route in homes.routes(layout).items():
        if reach.only not in (None, task) or not (reach.remote if route.host else reach.local):
            continue
        owner = f"{reach.owner}/{task}" if reach.owner else task
        if route.host:
            reads.append(remote.start(pool, task, owner, route, chosen.endpoint_timeout, redactor))
        else:
            deeper = reach._replace(
                only=None, owner=owner, above=(*reach.above, os.path.realpath(layout.home))
            )
            job = pool.submit(partial(_read_local, task, route, layout, deeper), chosen.timeout + _SPARE)
            reads.append(remote.HomeRead(Secondmate(task, "", route.home), job))
    pool.settle()
    # A secondmate's own read does not know the secrets in this home's .env.
    return [redactor.scrub(each.result()) for each in reads]


def _read_local(
    task: str, route: Route, parent: Layout, reach: Reach, _deadline: Deadline, _env: dict[str, str]
) -> Secondmate:
    mate = Secondmate(task, "", route.home)
    try:
        layout = homes.local_layout(parent, route)
        if os.path.realpath(layout.home) in reach.above:
            raise NoHomeError("its meta names a home that is above it")
    except NoHomeError as error:
        return mate._replace(cause=str(error), fix=homes.lost_remedy(task))
    return mate._replace(overview=read_in_subprocess(layout, reach))
