"""A start as a piece of work: what the next start needs in order to clean up after one that was killed."""

import os
from collections.abc import Iterable
from contextlib import suppress

from fmstart.home import store
from fmstart.home.store import NewerFormatError, Store
from fmstart.pending import spool
from fmstart.pending.spool import Spools
from fmstart.pending.work import Work, all_in, new_record
from fmstart.process.table import Identity

RUNS = "runs"


class Journal:
    """Made in the wrapper before the fork. Nothing is written until the run holds the fleet lock."""

    def __init__(self, private: Store, wrapper: Identity) -> None:
        self._store = private
        self._record = new_record(worker=[wrapper])
        self._work = Work(private, f"{RUNS}/{self._record['id']}")
        self.wrapper = wrapper
        self.child: Identity | None = None
        self.marker = self._work.marker(self._record["id"])
        self.spools = Spools(private.path(RUNS), self._record["id"])
        private.on_damage = self._keep_notice

    def _keep_notice(self, line: str) -> None:
        """Damage is seen only once, so its notice must outlive a run that is killed before printing it."""
        with suppress(OSError):
            self._store.ensure(RUNS)
            spool.write_lines(self.spools.new(spool.BOOTSTRAP, store.token()), [line])

    def write(self, processes: Iterable[Identity]) -> None:
        self._work.save(self._record | {"child": self.child, "processes": sorted(processes)})

    def hold(self) -> None:
        """In the wrapper, after the fork, so that the flock goes when the wrapper does and no later."""
        with suppress(OSError):
            self._work.take()

    def close(self) -> None:
        self._work.discard()

    def recover(self) -> list[str]:
        """End the survivors of killed runs and take over their spools. Returns what to tell the reader."""
        notices = []
        self._store.inspect()
        store.remove_stale_temporaries(self._store.path(RUNS))
        store.remove_stale_temporaries(self._store.folder)
        for run in all_in(self._store, RUNS):
            try:
                with run:
                    notices += self._take_over(run) if run.name != self._work.name else []
            except NewerFormatError as error:
                notices.append(f"RECOVERY: {error}")
        return notices

    def inherited_lines(self) -> list[str]:
        """What the bootstraps of killed starts had printed. Only after `recover`."""
        return [line for path in self.spools.inherited(spool.BOOTSTRAP) for line in spool.read_lines(path)]

    def _take_over(self, run: Work) -> list[str]:
        if (ended := run.take_over(record := run.load(repair=True))) is None:
            return []
        # The spools are adopted only now, when nothing can still be writing to them.
        self.spools.adopt(Spools(self._store.path(RUNS), os.path.basename(run.name)).paths())
        run.discard()
        if not record:
            return []
        killed = f"an earlier start ({record.id}) was killed before it finished"
        return [f"RECOVERY: {killed}; ended {ended} surviving process(es)"]
