"""One piece of work that can outlive a start: a start itself, a drain, a scan or the network checks.

Each has a record, `<name>.json`, and a lock, `<name>.lock`, on which whoever does the work holds a flock.
Work whose record is left with a free lock, or that is long past its bound, is taken over by the next start.
"""

import fcntl
import os
import time
from contextlib import suppress
from typing import Any, NamedTuple, Self

from fmstart.home import files, store
from fmstart.home.store import Store
from fmstart.process import kernel, table, teardown
from fmstart.process.deadline import Deadline
from fmstart.process.table import Identity
from fmstart.process.teardown import Scope

OVERDUE = 30
"""Seconds past its bound for which work still counts as running."""


class WorkRecord(NamedTuple):
    id: str
    machine: str
    started: float
    bound: float
    """In seconds; 0 for work that is never overdue."""
    worker: frozenset[Identity]
    """The process that holds the lock. Empty for work that must never be ended."""
    child: Identity | None
    """Leads the session of the worker's commands."""
    processes: frozenset[Identity]
    details: dict[str, Any]
    """Every stored field, including those that only one kind of work has."""

    @property
    def overdue(self) -> bool:
        return bool(self.bound) and time.time() > self.started + self.bound + OVERDUE


class Work:
    def __init__(self, private: Store, name: str, kind: str = "") -> None:
        """`name` is a path in the store, with no suffix. `kind` begins the marker of the work's commands."""
        self.store = private
        self.name = name
        self._kind = kind
        self.lock = -1
        """The descriptor that holds the flock, for a detached process to inherit."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def marker(self, work_id: str) -> str:
        return f"{self._kind}-{work_id}/".removeprefix("-")

    def take(self, seconds: float = 0) -> bool:
        """Whether this process now holds the lock. Raises OSError."""
        patience = Deadline(seconds)
        while self.lock < 0:
            self.lock = self.store.open_lock(f"{self.name}.lock")
            # The last holder may have removed the file since it was opened.
            if not (try_flock(self.lock) and os.fstat(self.lock).st_nlink):
                self.release()
                if patience.passed:
                    return False
                time.sleep(0.005)
        return True

    def release(self) -> None:
        if self.lock >= 0:
            os.close(self.lock)
            self.lock = -1

    def is_running(self, record: WorkRecord | None) -> bool:
        """Changes nothing."""
        with suppress(OSError), files.open_regular(self.store.path(f"{self.name}.lock")) as file:
            return not try_flock(file.fileno(), fcntl.LOCK_SH) and not (record and record.overdue)
        return False

    def save(self, fields: dict[str, Any]) -> None:
        self.store.save(f"{self.name}.json", fields)

    def announce(self, fields: dict[str, Any]) -> None:
        """Record the calling process as the worker."""
        fields["worker"] = [table.identify(os.getpid())]
        self.save(fields)

    def load(self, repair: bool = False) -> WorkRecord | None:
        """With `repair`, a damaged record is set aside. Raises NewerFormatError."""
        if not (fields := self.store.load(f"{self.name}.json", {"machine": str}, repair=repair)):
            return None
        started, bound = (
            value if isinstance(value := fields.get(key), int | float) else 0 for key in ("started", "bound")
        )
        return WorkRecord(
            str(fields.get("id") or os.path.basename(self.name)),
            fields["machine"],
            started,
            bound,
            # Up to 0.2.0, a start's record had no id and named its worker `wrapper`.
            identities(fields.get("worker", [fields.get("wrapper")])),
            next(iter(identities([fields.get("child")])), None),
            identities(fields.get("processes")),
            fields,
        )

    def take_over(self, record: WorkRecord | None) -> int | None:
        """End what is left of abandoned or overdue work, and count those processes. None if it still runs."""
        overdue = bool(record and record.overdue)
        if not self.take() and not overdue:
            return None
        if not record or not record.worker or not kernel.is_this_machine(record.machine):
            return 0
        if not overdue and any(map(table.is_live, record.worker)):
            return None  # The worker has yet to take the lock, or is about to exit.
        if not os.path.exists(self.store.path(f"{self.name}.json")):
            return None  # It has finished since its record was read.
        # Only while the child lives: by now, a session with a dead child's number could be anyone's.
        child = record.child if record.child and table.is_live(record.child) else None
        known = record.worker | record.processes
        return teardown.end(Scope(self.marker(record.id), child, known, detaches=True))

    def discard(self) -> None:
        for suffix in ("json", "lock"):
            store.remove(self.store.path(f"{self.name}.{suffix}"))
        self.release()


def new_record(bound: float = 0, **details: Any) -> dict[str, Any]:
    """The fields for `Work.save`."""
    work_id = f"{store.stamp()}-{store.token()}"
    return {"id": work_id, "machine": kernel.machine(), "started": time.time(), "bound": bound, **details}


def all_in(private: Store, folder: str, kind: str = "") -> list[Work]:
    """The work that has any file in a folder of the store."""
    names = (name for name in store.names_in(private.path(folder)) if store.DAMAGED not in name)
    ids = {name.partition(".")[0] for name in names} - {""}
    return [Work(private, f"{folder}/{work_id}", kind) for work_id in sorted(ids)]


def try_flock(fd: int, how: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(fd, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def identities(pairs: object) -> frozenset[Identity]:
    """The well-formed `[pid, started]` pairs of a stored list."""
    valid = set()
    for pair in pairs if isinstance(pairs, list) else ():
        match pair:
            case [int(pid), float(started) | int(started)]:
                valid.add(Identity(pid, started))
    return frozenset(valid)
