"""The run journal: what the next start needs in order to clean up after one that was killed."""

import fcntl
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from fmstart.home import store
from fmstart.home.store import NewerFormatError, Store
from fmstart.pending import spool
from fmstart.pending.spool import Spools
from fmstart.process import kernel, table, teardown
from fmstart.process.scope import Scope
from fmstart.process.table import Identity

RUNS = "runs"
_NOTICES = "bootstrap"
"""The topic under which the store's notices are printed."""
_SHAPE: dict[str, type] = {"machine": str, "wrapper": list, "processes": list}


def try_flock(fd: int) -> bool:
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class Journal:
    """Made in the wrapper before the fork. Nothing is written until the run holds the fleet lock."""

    def __init__(self, private: Store, wrapper: Identity) -> None:
        self._store = private
        self._held: int | None = None
        self.wrapper = wrapper
        self.child: Identity | None = None
        self.id = f"{store.stamp()}-{wrapper.pid}-{store.token()}"
        self.marker = f"{self.id}/"
        self.spools = Spools(private.path(RUNS), self.id)
        private.on_damage = self._keep_notice

    def _keep_notice(self, line: str) -> None:
        """Damage is found only once, so its notice has to outlive a run that is killed before printing it."""
        with suppress(OSError):
            self._store.ensure(RUNS)
            spool.write_lines(self.spools.new(_NOTICES, store.token()), [line])

    def write(self, processes: Iterable[Identity]) -> None:
        fields = {"machine": kernel.machine(), "wrapper": self.wrapper, "child": self.child}
        self._store.save(f"{RUNS}/{self.id}.json", {**fields, "processes": sorted(processes)})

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
        self._store.inspect()
        store.remove_stale_temporaries(folder)
        store.remove_stale_temporaries(self._store.folder)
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
        return notices + [line for path in self.spools.inherited(_NOTICES) for line in spool.read_lines(path)]

    def _recover(self, run_id: str) -> list[str]:
        fields = self._store.load(f"{RUNS}/{run_id}.json", _SHAPE, repair=True)
        notices = []
        if fields:
            ended = 0
            if kernel.is_this_machine(fields["machine"]):
                if any(map(table.is_live, identities([fields["wrapper"]]))):
                    return []  # Its wrapper has yet to take the flock.
                if not os.path.exists(self._store.path(RUNS, f"{run_id}.json")):
                    return []  # It has finished since the journal was read.
                # Only while it lives: by now, a session with a dead child's number could be anyone's.
                child = next(filter(table.is_live, identities([fields.get("child")])), None)
                ended = teardown.end(
                    Scope(f"{run_id}/", child, identities(fields["processes"]), detaches=True)
                )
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
