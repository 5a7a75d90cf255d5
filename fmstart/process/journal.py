"""The run journal: what the next start needs in order to clean up after one that was killed."""

import fcntl
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from fmstart import store
from fmstart.process import kernel, table, teardown
from fmstart.process.scope import Scope
from fmstart.process.spool import Spools
from fmstart.process.table import Identity
from fmstart.store import NewerFormatError, Store

RUNS = "runs"
_SHAPE: dict[str, type] = {"machine": str, "wrapper": list, "processes": list}


def try_flock(fd: int) -> bool:
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class Journal:
    """Made in the wrapper before the fork. Nothing is written until the run holds the fleet lock."""

    def __init__(self, own: Store, wrapper: Identity) -> None:
        self._store = own
        self._held: int | None = None
        self.wrapper = wrapper
        self.id = f"{store.stamp()}-{wrapper.pid}-{store.token()}"
        self.marker = f"{self.id}/"
        self.spools = Spools(own.path(RUNS), self.id)

    def write(self, processes: Iterable[Identity]) -> None:
        fields = {"machine": kernel.machine(), "wrapper": self.wrapper, "processes": sorted(processes)}
        self._store.save(f"{RUNS}/{self.id}.json", fields)

    def hold(self) -> None:
        """In the wrapper, after the fork, so that the flock goes when the wrapper does and no later."""
        with suppress(OSError):
            self._held = self._store.open_lock(f"{RUNS}/{self.id}.lock")
            fcntl.flock(self._held, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def close(self) -> None:
        self._discard(self.id)
        if self._held is not None:
            os.close(self._held)

    def recover(self) -> list[str]:
        """End the survivors of killed runs and take over their spools. Returns what to tell the reader."""
        notices = []
        folder = self._store.path(RUNS)
        store.remove_stale_temporaries(folder)
        names = (name for name in store.names_in(folder) if store.DAMAGED not in name)
        for run_id in sorted({name.partition(".")[0] for name in names} - {"", self.id}):
            lock = self._store.open_lock(f"{RUNS}/{run_id}.lock")
            try:
                if try_flock(lock):
                    notices += self._recover(run_id)
            except NewerFormatError as error:
                notices.append(f"RECOVERY: {error}")
            finally:
                os.close(lock)
        return notices

    def _recover(self, run_id: str) -> list[str]:
        fields = self._store.load(f"{RUNS}/{run_id}.json", _SHAPE, repair=True)
        notices = []
        if fields:
            ended = 0
            if fields["machine"] == kernel.machine():
                if any(map(table.is_live, identities([fields["wrapper"]]))):
                    return []  # Its wrapper has yet to take the flock.
                ended = teardown.end(Scope(f"{run_id}/", known=identities(fields["processes"])))
            notices.append(
                f"RECOVERY: an earlier start ({run_id}) was killed before it finished; "
                f"ended {ended} surviving process(es)"
            )
        # Only now, when nothing can still be writing to them.
        self.spools.adopt(Spools(self._store.path(RUNS), run_id).paths())
        self._discard(run_id)
        return notices

    def _discard(self, run_id: str) -> None:
        for suffix in ("json", "lock"):
            store.remove(self._store.path(RUNS, f"{run_id}.{suffix}"))


def identities(pairs: list[Any]) -> frozenset[Identity]:
    """The well-formed `[pid, started]` pairs of a stored list."""
    found = set()
    for pair in pairs:
        match pair:
            case [int(pid), float(started) | int(started)]:
                found.add(Identity(pid, started))
    return frozenset(found)
