"""The detached worker, one to a home, and the record that it keeps."""

import os
import time
from functools import partial
from typing import Any, Literal, NamedTuple

from fmstart.drivers.standalone import checks
from fmstart.home import store
from fmstart.home.layout import Layout
from fmstart.home.redact import Redactor
from fmstart.home.store import Store
from fmstart.pending.journal import identities, try_flock
from fmstart.pending.spool import UNDELIVERED, spool_name, write_lines
from fmstart.process import kernel, table, teardown
from fmstart.process.deadline import Deadline
from fmstart.process.detach import Detached
from fmstart.process.jobs import Pool
from fmstart.process.scope import Scope

TOPIC = "network-checks"
_RECORD = "network.json"
_LOCK = "network.lock"
_SHAPE: dict[str, type] = {"id": str, "started": float, "bound": int, "clones": bool, "worker": list}
OVERDUE = 30
"""Seconds past its bound for which a worker still counts as running."""
_AT_ONCE = 8
_ANNOUNCED_WITHIN = 3


class Progress(NamedTuple):
    state: Literal["none", "running", "stopped", "done"]
    lines: list[str]
    id: str = ""


def _subject(record: dict[str, Any]) -> str:
    if record.get("remote_homes"):
        return "GitHub authentication, project clones and remote homes"
    return "GitHub authentication and project clones" if record["clones"] else "GitHub authentication"


def _machine_is_ours(record: dict[str, Any]) -> bool:
    return kernel.is_this_machine(record.get("machine"))


def _look(private: Store, lock: int) -> tuple[bool, dict[str, Any] | None]:
    """Whether the flock was won, and the record of work that has no result."""
    patience = Deadline(_ANNOUNCED_WITHIN)
    while True:
        free = try_flock(lock)
        last = private.load(_RECORD, _SHAPE, repair=True)
        unfinished = last if last and "result" not in last else None
        # Otherwise a worker is coming up or going, and the record does not tell of it.
        if free or unfinished or patience.passed:
            return free, unfinished
        time.sleep(0.005)


def start(layout: Layout, private: Store, clones: bool, bound: int, host_bound: int) -> None:
    """Start a worker unless one is at work. Raises OSError or NewerFormatError."""
    lock = private.open_lock(_LOCK)
    try:
        free, unfinished = _look(private, lock)
        if unfinished and (free or time.time() > unfinished["started"] + unfinished["bound"] + OVERDUE):
            # Its commands may outlive it, and two fetches of one clone must not overlap.
            if _machine_is_ours(unfinished):
                teardown.end(Scope(f"network-{unfinished['id']}/", known=identities(unfinished["worker"])))
            clones |= unfinished["clones"]
            free = try_flock(lock)
        if not free:
            return
        record = {"id": f"{store.stamp()}-{store.token()}", "started": time.time(), "bound": bound}
        record |= {"clones": clones, "machine": kernel.machine()}

        def announce() -> None:
            record["worker"] = [table.identify(os.getpid())]
            private.save(_RECORD, record)

        # The worker inherits the flock, so there is no moment at which a second one could start.
        Detached(announce, partial(_work, layout, private, record, host_bound), lock)
        if unfinished:
            private.notices.append(
                "RECOVERY: the last network checks never finished; they were started again"
            )
    finally:
        os.close(lock)


def _work(layout: Layout, private: Store, record: dict[str, Any], host_bound: int) -> None:
    # Here, so that the start does not wait for it to load.
    from fmstart.status.report import RemoteHomes

    deadline = Deadline(record["bound"])
    # An ssh master or credential cache that a fetch starts is the user's to keep.
    pool = Pool(f"network-{record['id']}/", adopt=False)
    jobs = {"GitHub authentication": pool.submit(checks.github, deadline.left)}
    remote = RemoteHomes(layout, pool, min(host_bound, record["bound"])) if record["clones"] else None
    if remote and remote.asked:
        private.save(_RECORD, record := record | {"remote_homes": True})
    for clone in checks.clones(layout) if record["clones"] else ():
        pool.wait_until(lambda: sum(not job.done for job in jobs.values()) < _AT_ONCE)
        jobs[f"clone {os.path.basename(clone)}"] = pool.submit(partial(checks.drift, clone), deadline.left)
    pool.settle()

    findings = []
    for name, job in jobs.items():
        cause = (job.failure and job.failure.cause) or "no answer in time"
        unchecked = f"NETWORK_CHECKS: {name} is unconfirmed: {cause}"
        findings += [unchecked] if job.value is None else job.value
    findings += remote.lines() if remote else []
    when = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime())
    result = [f"finished at {when}: {_subject(record)}.", *(findings or ["(no problems found)"])]
    result = Redactor(layout).scrub(result)
    write_lines(private.path(spool_name(UNDELIVERED, TOPIC, record["id"])), result)
    private.save(_RECORD, record | {"result": result})


def progress(private: Store) -> Progress:
    """Changes nothing. Raises NewerFormatError."""
    record = private.load(_RECORD, _SHAPE)
    at_work = bool(record and "result" not in record and _at_work(record))
    if record and "result" not in record and not at_work:
        # It may have finished between the two looks.
        earlier, record = record, private.load(_RECORD, _SHAPE)
        at_work = bool(record and record["id"] != earlier["id"])
    if not record:
        return Progress("none", ["not started - no network checks have run for this home yet."])
    if isinstance(result := record.get("result"), list):
        return Progress("done", list(map(str, result)), record["id"])
    subject = _subject(record)
    if at_work:
        lines = [
            f"IN PROGRESS - not yet confirmed: {subject}.",
            "`fmstart report --wait` prints the result; so does the next session start.",
        ]
        return Progress("running", lines, record["id"])
    stopped = (
        f"NETWORK_CHECKS: the worker stopped early. Not confirmed: {subject}. The next start tries again."
    )
    return Progress("stopped", [stopped], record["id"])


def _at_work(record: dict[str, Any]) -> bool:
    """Judged without the flock: a mere look at that could keep a start from taking it."""
    age = time.time() - record["started"]
    if _machine_is_ours(record):
        alive = any(map(table.is_live, identities(record["worker"])))
        # A sandbox can hide every process, this one included.
        return age < record["bound"] + OVERDUE and (alive or not table.identify(os.getpid()))
    return bool(age < OVERDUE)
