"""The checkout's drain as detached work. The digest waits for its wakes; what it finds later becomes a wake.

The drain prints the queued wakes at once. It then takes many seconds to print each status log's unread lines
and to move its cursors past them, so those lines are printed only once. One drain's life:

1. A start reads the unread lines itself, and notes in `told.py`'s record that the agent gets them.
2. `DetachedDrain` records the cursors and forks a keeper, which waits for a byte on the `orders` pipe.
3. The keeper runs the drain into a file. The start reads that file as far as the wakes' acknowledgement.
4. The keeper sends the drain's failure, if any, over the `failures` pipe, and waits for `orders` to close.
5. The keeper *settles* the drain: it spools the lines that the agent was not told, and queues a wake.
6. `fmstart report` or the next start prints that spool. If the keeper was killed, `recover` settles instead.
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
from fmstart.home.redact import Redactor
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
_MOST_DRAINS = 2
"""One drain reads the logs, and one has printed the wakes and waits for the logs."""
_WAKE_KEY = "fmstart-drain"
_KEEPERS_PATIENCE = 60
_BEGIN, _FAILURE_TOLD = b"b", b"f"
"""A start's orders to the keeper. The start closes the pipe once it has all that it will show."""


def _path_of(drain: Work, part: str = "output") -> str:
    return drain.store.path(f"{drain.name}.{part}{store.TEXT_SUFFIX}")


def _unsettled(private: Store) -> list[tuple[Work, WorkRecord]]:
    """Oldest first."""
    records = []
    for drain in all_in(private, _FOLDER, _KIND):
        with suppress(NewerFormatError):
            records += [(drain, record)] if (record := drain.load()) else []
    return sorted(records, key=lambda pair: pair[1].started)


def cursors_before_drains(private: Store) -> Cursors | None:
    """The cursors from before any drain that has not been settled. None if there is no such drain."""
    return next((cursors_from(record.details.get("cursors")) for _, record in _unsettled(private)), None)


def running(private: Store) -> bool:
    """Changes nothing."""
    return any(drain.is_running(record) for drain, record in _unsettled(private))


class DetachedDrain:
    """A start's view of its own drain or, if enough are at work already, of the newest."""

    def __init__(
        self, request: Request, private: Store, env: Mapping[str, str], cursors: Cursors, queue_known: bool
    ) -> None:
        """Call it inside `told.editing`. `queue_known`: the digest shows queued wakes. Raises OSError.

        A new drain runs after `begin`, or else once this process has ended, so as not to slow the digest.
        """
        self.failure: list[Finding] = []
        self._failures: fork.Receiver | None = None
        others = _unsettled(private)
        self.is_own = len(others) < _MOST_DRAINS
        if not self.is_own:
            self.path = _path_of(others[-1][0])
            self._output = files.open_regular(self.path)
            return
        private.ensure(_FOLDER)
        # The keeper may first wait for this start to end.
        record = new_record(request.settings.timeout + request.settings.drain_timeout, cursors=cursors)
        with Work(private, f"{_FOLDER}/{record['id']}", _KIND) as drain:
            drain.take(PATIENCE)
            self.path = _path_of(drain)
            store.write_atomic(self.path, b"")
            self._output = files.open_regular(self.path)
            (read_end, failures), (orders, self._orders) = os.pipe(), os.pipe()
            try:
                keeper = partial(_run_keeper, request, drain, record, env, queue_known, failures, orders)
                Detached(partial(drain.announce, record), keeper, drain.lock, failures, orders)
            finally:
                os.close(failures)
                os.close(orders)
        self._failures = fork.Receiver(read_end)
        self._begun = False

    def begin(self) -> None:
        if self.is_own:
            self._begun = True
            self._send(_BEGIN)

    def _send(self, signal: bytes) -> None:
        with suppress(BrokenPipeError):
            os.write(self._orders, signal)

    @property
    def ended(self) -> bool:
        if not self._failures:
            return not os.fstat(self._output.fileno()).st_nlink
        for findings in self._failures.receive():
            self.failure += findings
        return not self._failures.open

    def printed(self) -> list[str]:
        """The whole lines that the drain has printed so far."""
        ended = self.ended
        self._output.seek(0)
        data = self._output.read(OUTPUT_LIMIT)
        return output_lines(data if ended else data[: data.rfind(b"\n") + 1])

    def release(self) -> None:
        """The digest reads no more, so the keeper may settle. A drain not yet begun waits for our exit."""
        self._output.close()
        if self._failures:
            self._failures.close()
            if self.failure:
                self._send(_FAILURE_TOLD)
            if self._begun:
                os.close(self._orders)


def _run_keeper(
    request: Request,
    drain: Work,
    record: dict[str, Any],
    env: Mapping[str, str],
    queue_known: bool,
    failures: int,
    orders: int,
) -> None:
    os.read(orders, 1)
    layout = request.layout
    pool = Pool(drain.marker(record["id"]), env, adopt=False)
    # The guard shows its banner once. The drain's call must not spend that where nobody reads it.
    quiet_guard = {"FM_GUARD_READ_ONLY": "1"}
    call = Script(
        pool, [layout.script(DRAIN)], quiet_guard, request.settings.drain_timeout, into=_path_of(drain)
    )
    # If the home is deleted, the drain would wait for its locks until the bound.
    pool.wait_until(lambda: call.job.done or not os.fstat(drain.lock).st_nlink)
    if not call.job.done:
        return
    result = call.wait()
    with suppress(BrokenPipeError):
        fork.send(failures, result.findings)
    os.close(failures)
    failure_told = fork.wait_readable([orders], _KEEPERS_PATIENCE) and os.read(orders, 1) == _FAILURE_TOLD
    failure = [] if failure_told else result.notices
    if count := _settle(request, drain, record["cursors"], queue_known, failure, _KEEPERS_PATIENCE):
        text = (
            f"check: {_WAKE_KEY}: the wake drain found {count} line(s) that the digest did not have; "
            f"unless a later digest has shown them, read them with {request.command('report')}"
        )
        append = ["bash", "-c", '. "$0" && fm_wake_append check "$@"', layout.script("fm-wake-lib.sh")]
        Script(pool, [*append, _WAKE_KEY, text], home_variables(layout), _KEEPERS_PATIENCE).wait()


def _settle(
    request: Request, drain: Work, before: Cursors, queue_known: bool, failure: list[str], patience: float
) -> int:
    """Keep what the agent has not been told, remove the rest, and return how many lines were kept."""
    with told.editing(drain.store, patience) as so_far:
        with suppress(FileNotFoundError):
            so_far.printed += spool.read_lines(_path_of(drain, "shown"))  # Only 0.2.0 wrote it.
        home = Snapshot(request.layout, request.env, request.today)
        output = spool.read_lines(_path_of(drain))
        by_others: list[str] = []
        for other, _ in _unsettled(drain.store):
            # A keeper that has just settled removes its files at any moment.
            with suppress(FileNotFoundError):
                by_others += spool.read_lines(_path_of(other)) if other.name != drain.name else []
        if news := [*so_far.news(home, before, output, by_others, queue_known), *failure]:
            name = spool.spool_name(
                spool.UNDELIVERED, spool.WAKES, f"{os.path.basename(drain.name)}-{LATE_LABEL}"
            )
            spool.write_lines(drain.store.path(name), Redactor(request.layout, request.env).scrub(news))
        if all(other.name == drain.name for other, _ in _unsettled(drain.store)):
            so_far.printed = []  # Only drains need these lines, and they are not redacted.
    _remove(drain)
    return len(news)


def _remove(drain: Work) -> None:
    for part in ("output", "shown", "cursors"):
        store.remove(_path_of(drain, part))
    drain.discard()


def recover(request: Request, private: Store) -> None:
    """Settle each drain whose keeper was killed or is overdue."""
    store.remove_stale_temporaries(private.path(_FOLDER))
    for drain in all_in(private, _FOLDER, _KIND):
        with drain, suppress(OSError, NewerFormatError):
            if drain.take_over(record := drain.load(repair=True)) is None:
                continue
            began = record or os.path.exists(_path_of(drain, "cursors"))
            if not files.is_plain_file(_path_of(drain)) or not (began or os.path.getsize(_path_of(drain))):
                _remove(drain)
                continue
            stored = record.details.get("cursors", {}) if record else _cursors_of_0_2(drain)
            if stored is not None:
                _settle(request, drain, cursors_from(stored), True, [], PATIENCE)


def _cursors_of_0_2(drain: Work) -> object:
    """A drain of release 0.2.0 has no record, and holds a flock on its output. None while it runs."""
    with files.open_regular(_path_of(drain)) as output:
        if not try_flock(output.fileno()):
            return None
    with suppress(ValueError):
        return json.loads(files.read(_path_of(drain, "cursors"), 8 * files.MIB).text)
    return {}
