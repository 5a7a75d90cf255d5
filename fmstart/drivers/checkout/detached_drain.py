"""The checkout's drain as detached work. The digest waits for its wakes; what it finds later becomes a wake.

A keeper process runs the drain, and then settles it: it keeps what the agent has not been told, and queues
the wake. A start settles a drain whose keeper was killed.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from fmstart.drivers.checkout import told
from fmstart.drivers.checkout.scripts import DRAIN, home_variables
from fmstart.drivers.preview import LATE_LABEL
from fmstart.drivers.request import Request
from fmstart.home import files, store
from fmstart.home.snapshot import Snapshot
from fmstart.home.store import NewerFormatError, Store
from fmstart.home.wakes import Cursors, cursors_from
from fmstart.model import Finding
from fmstart.pending import spool
from fmstart.pending.script import Script
from fmstart.pending.work import Work, WorkRecord, all_in, new_record, try_flock
from fmstart.process import fork
from fmstart.process.command import OUTPUT_LIMIT, output_lines
from fmstart.process.detach import Detached
from fmstart.process.jobs import Pool

PATIENCE = 3
"""Seconds that a start waits for its turn at the record of what was told."""
_FOLDER, _KIND = "drains", "drain"
_AT_ONCE = 2
"""One drain reads the logs, and one has printed the wakes and waits for the logs."""
_WAKE_KEY = "fmstart-drain"
_KEEPERS_PATIENCE = 60
_BEGIN, _FAILURE_TOLD = b"b", b"f"
"""What a start writes to the keeper's pipe. It closes the pipe once it has all that it will show."""


def _file(drain: Work, part: str = "output") -> str:
    return drain.store.path(f"{drain.name}.{part}{store.TEXT_SUFFIX}")


def _records(private: Store) -> list[tuple[Work, WorkRecord]]:
    """Of the drains that have not been settled, oldest first."""
    records = []
    for drain in all_in(private, _FOLDER, _KIND):
        with suppress(NewerFormatError):
            records += [(drain, record)] if (record := drain.load()) else []
    return sorted(records, key=lambda pair: pair[1].started)


def first_cursors(private: Store) -> Cursors | None:
    """The cursors from before any drain that has not been settled. None if there is no such drain."""
    return next((cursors_from(record.details.get("cursors")) for _, record in _records(private)), None)


def running(private: Store) -> bool:
    """Changes nothing."""
    return any(drain.is_running(record) for drain, record in _records(private))


class DetachedDrain:
    """A start's view of its own drain or, if enough are at work already, of the newest."""

    def __init__(
        self, request: Request, private: Store, env: Mapping[str, str], cursors: Cursors, queue_known: bool
    ) -> None:
        """Only while editing what was told. Raises OSError.

        A new drain runs after `begin`, or else once this process has ended, so as not to slow the digest.
        """
        self.failure: list[Finding] = []
        self._receiver: fork.Receiver | None = None
        others = _records(private)
        self.is_own = len(others) < _AT_ONCE
        if not self.is_own:
            self.path = _file(others[-1][0])
            self._output = files.open_regular(self.path)
            return
        private.ensure(_FOLDER)
        # The keeper may first wait for this start to end.
        record = new_record(request.settings.timeout + request.settings.drain_timeout, cursors=cursors)
        with Work(private, f"{_FOLDER}/{record['id']}", _KIND) as drain:
            drain.take(PATIENCE)
            self.path = _file(drain)
            store.write_atomic(self.path, b"")
            self._output = files.open_regular(self.path)
            (read_end, report), (gate, self._gate) = os.pipe(), os.pipe()
            try:
                keeper = partial(_keep, request, drain, record, env, queue_known, report, gate)
                Detached(partial(drain.announce, record), keeper, drain.lock, report, gate)
            finally:
                os.close(report)
                os.close(gate)
        self._receiver = fork.Receiver(read_end)
        self._begun = False

    def begin(self) -> None:
        if self.is_own:
            self._begun = True
            self._send(_BEGIN)

    def _send(self, signal: bytes) -> None:
        with suppress(BrokenPipeError):
            os.write(self._gate, signal)

    @property
    def ended(self) -> bool:
        if not self._receiver:
            return not os.fstat(self._output.fileno()).st_nlink
        for findings in self._receiver.receive():
            self.failure += findings
        return not self._receiver.open

    def printed(self) -> list[str]:
        """Its whole lines so far."""
        ended = self.ended
        self._output.seek(0)
        data = self._output.read(OUTPUT_LIMIT)
        return output_lines(data if ended else data[: data.rfind(b"\n") + 1])

    def release(self) -> None:
        """The digest takes no more from it."""
        self._output.close()
        if self._receiver:
            self._receiver.close()
            if self.failure:
                self._send(_FAILURE_TOLD)
            if self._begun:
                os.close(self._gate)


def _keep(
    request: Request,
    drain: Work,
    record: dict[str, Any],
    env: Mapping[str, str],
    queue_known: bool,
    report: int,
    gate: int,
) -> None:
    os.read(gate, 1)
    layout = request.layout
    pool = Pool(drain.marker(record["id"]), env, adopt=False)
    # The guard shows its banner once. The drain's call must not spend that where nobody reads it.
    quiet_guard = {"FM_GUARD_READ_ONLY": "1"}
    call = Script(
        pool, [layout.script(DRAIN)], quiet_guard, request.settings.drain_timeout, into=_file(drain)
    )
    # If the home is deleted, the drain would wait for its locks until the bound.
    pool.wait_until(lambda: call.job.done or not os.fstat(drain.lock).st_nlink)
    if not call.job.done:
        return
    result = call.wait()
    with suppress(BrokenPipeError):
        fork.send(report, result.findings)
    os.close(report)
    failure_told = fork.wait_readable([gate], _KEEPERS_PATIENCE) and os.read(gate, 1) == _FAILURE_TOLD
    failure = [] if failure_told else result.notices
    if count := _settle(request, drain, record["cursors"], queue_known, failure, _KEEPERS_PATIENCE):
        text = (
            f"check: {_WAKE_KEY}: the wake drain found {count} line(s) that the digest did not have; "
            f"unless a later digest has shown them, read them with {request.command('report')}"
        )
        append = ["bash", "-c", '. "$0" && fm_wake_append check "$@"', layout.script("fm-wake-lib.sh")]
        Script(pool, [*append, _WAKE_KEY, text], home_variables(layout), _KEEPERS_PATIENCE).wait()


def _settle(
    request: Request, drain: Work, first: Cursors, queue_known: bool, failure: list[str], patience: float
) -> int:
    """Keep what the agent has not been told, remove the rest, and return how many lines were kept."""
    with told.editing(drain.store, patience) as so_far:
        with suppress(FileNotFoundError):
            so_far.printed += spool.read_lines(_file(drain, "shown"))  # Only 0.2.0 wrote it.
        home = Snapshot(request.layout, request.env, request.today, not request.layout.is_older)
        output = spool.read_lines(_file(drain))
        others = [_file(other) for other, _ in _records(drain.store) if other.name != drain.name]
        by_others = [line for path in others if os.path.exists(path) for line in spool.read_lines(path)]
        if news := [*so_far.news(home, first, output, by_others, queue_known), *failure]:
            name = spool.spool_name(
                spool.UNDELIVERED, spool.WAKES, f"{os.path.basename(drain.name)}-{LATE_LABEL}"
            )
            spool.write_lines(drain.store.path(name), news)
    _remove(drain)
    return len(news)


def _remove(drain: Work) -> None:
    for part in ("output", "shown", "cursors"):
        store.remove(_file(drain, part))
    drain.discard()


def recover(request: Request, private: Store) -> None:
    """Settle each drain whose keeper was killed or is overdue."""
    store.remove_stale_temporaries(private.path(_FOLDER))
    for drain in all_in(private, _FOLDER, _KIND):
        with drain, suppress(OSError, NewerFormatError):
            if drain.take_over(record := drain.load(repair=True)) is None:
                continue
            began = record or os.path.exists(_file(drain, "cursors"))
            if not files.is_plain_file(_file(drain)) or not (began or os.path.getsize(_file(drain))):
                _remove(drain)
            elif (
                stored := record.details.get("cursors", {}) if record else _cursors_of_0_2(drain)
            ) is not None:
                _settle(request, drain, cursors_from(stored), True, [], PATIENCE)


def _cursors_of_0_2(drain: Work) -> object:
    """Such a drain has no record, and holds a flock on its output. None while it runs."""
    with files.open_regular(_file(drain)) as output:
        if not try_flock(output.fileno()):
            return None
    with suppress(ValueError):
        return json.loads(files.read(_file(drain, "cursors"), 8 * files.MIB).text)
    return {}
