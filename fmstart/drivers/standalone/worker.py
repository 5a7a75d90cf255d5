"""The detached worker, one to a home, and the record that it keeps."""

import os
import time
from functools import partial
from typing import Any, Literal, NamedTuple

from fmstart.drivers.request import Request
from fmstart.drivers.standalone import checks
from fmstart.home.redact import Redactor
from fmstart.home.store import Store
from fmstart.pending.spool import UNDELIVERED, spool_name, write_lines
from fmstart.pending.work import Work, WorkRecord, new_record
from fmstart.process.deadline import Deadline
from fmstart.process.detach import Detached
from fmstart.process.jobs import Pool

TOPIC = "network-checks"
_NAME = "network"
_AT_ONCE = 8
_ANNOUNCED_WITHIN = 3


class Progress(NamedTuple):
    state: Literal["none", "running", "stopped", "done"]
    lines: list[str]
    id: str = ""


def _subject(record: dict[str, Any]) -> str:
    if record.get("remote_homes"):
        return "GitHub authentication, project clones and remote homes"
    return "GitHub authentication and project clones" if record.get("clones") else "GitHub authentication"


def _unfinished(worker: Work) -> WorkRecord | None:
    """The record of checks that have no result. Waits out a worker that is coming up or going."""
    patience = Deadline(_ANNOUNCED_WITHIN)
    while True:
        free, last = worker.take(), worker.load(repair=True)
        unfinished = last if last and "result" not in last.details else None
        if free or unfinished or patience.passed:
            return unfinished
        time.sleep(0.005)


def start(request: Request, private: Store, clones: bool) -> None:
    """Start a worker unless one is at work. Raises OSError or NewerFormatError."""
    with Work(private, _NAME, _NAME) as worker:
        unfinished = _unfinished(worker)
        # Its commands may have outlived it, and two fetches of one clone must not overlap.
        if (unfinished and worker.take_over(unfinished) is None) or not worker.take():
            return
        clones |= bool(unfinished and unfinished.details.get("clones"))
        record = new_record(request.settings.network_timeout, clones=clones)
        # The worker inherits the flock, so there is no moment at which a second one could start.
        checking = partial(_work, request, worker, record)
        Detached(partial(worker.announce, record), checking, worker.lock)
    if unfinished:
        private.notices.append("RECOVERY: the last network checks never finished; they were started again")


def _work(request: Request, worker: Work, record: dict[str, Any]) -> None:
    layout, ask = request.layout, request.ask_remote_homes
    deadline = Deadline(record["bound"])
    # An ssh master or credential cache that a fetch starts is the user's to keep.
    pool = Pool(worker.marker(record["id"]), adopt=False)
    jobs = {"GitHub authentication": pool.submit(checks.github, deadline.left)}
    host_bound = min(request.settings.endpoint_timeout, record["bound"])
    if remote_lines := ask(layout, pool, host_bound) if ask and record["clones"] else None:
        worker.save(record := record | {"remote_homes": True})
    for clone in checks.clones(layout) if record["clones"] else ():
        pool.wait_until(lambda: sum(not job.done for job in jobs.values()) < _AT_ONCE)
        jobs[f"clone {os.path.basename(clone)}"] = pool.submit(partial(checks.drift, clone), deadline.left)
    pool.settle()

    findings = []
    for name, job in jobs.items():
        cause = (job.failure and job.failure.cause) or "no answer in time"
        unchecked = f"NETWORK_CHECKS: {name} is unconfirmed: {cause}"
        findings += [unchecked] if job.value is None else job.value
    findings += remote_lines() if remote_lines else []
    when = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime())
    result = [f"finished at {when}: {_subject(record)}.", *(findings or ["(no problems found)"])]
    result = Redactor(layout).scrub(result)
    write_lines(worker.store.path(spool_name(UNDELIVERED, TOPIC, record["id"])), result)
    worker.save(record | {"result": result})


def progress(private: Store) -> Progress:
    """Changes nothing. Raises NewerFormatError."""
    worker = Work(private, _NAME)
    # In this order, since the worker saves its result before it lets go of the lock.
    running = worker.is_running(worker.load())
    if not (record := worker.load()):
        return Progress("none", ["not started - no network checks have run for this home yet."])
    if isinstance(result := record.details.get("result"), list):
        return Progress("done", list(map(str, result)), record.id)
    subject = _subject(record.details)
    if running or worker.is_running(record):
        lines = [
            f"IN PROGRESS - not yet confirmed: {subject}.",
            "`fmstart report --wait` prints the result; so does the next session start.",
        ]
        return Progress("running", lines, record.id)
    stopped = (
        f"NETWORK_CHECKS: the worker stopped early. Not confirmed: {subject}. The next start tries again."
    )
    return Progress("stopped", [stopped], record.id)
