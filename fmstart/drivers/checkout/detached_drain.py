"""The checkout's drain as detached work. The digest waits for its wakes; what it finds later becomes a wake.

Each drain has three files in `drains/`: its output, the lines that the digest has taken on, and the cursors
that it started from. Whoever may still add to one holds a shared flock on the output.
"""

import fcntl
import json
import os
import shlex
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from fmstart.drivers.checkout import drain_lines
from fmstart.drivers.checkout.generation import is_older
from fmstart.drivers.checkout.scripts import DRAIN, home_variables
from fmstart.drivers.request import Request
from fmstart.home import files, store, unread
from fmstart.home.snapshot import Snapshot
from fmstart.home.store import Store
from fmstart.home.wakes import Cursor, Cursors
from fmstart.model import Finding
from fmstart.pending import spool
from fmstart.pending.journal import try_flock
from fmstart.pending.script import Script
from fmstart.process import channel
from fmstart.process.command import OUTPUT_LIMIT, output_lines
from fmstart.process.deadline import Deadline
from fmstart.process.detach import Detached
from fmstart.process.jobs import Pool

TOPIC = "wake-queue"
LABEL = "late"
HEADING = "Found by a wake drain after its digest was printed:"
_FOLDER = "drains"
_WAKE_KEY = "fmstart-drain"
_DIGEST_PATIENCE = 60
_WAKE_BOUND = 60


class _Files:
    def __init__(self, private: Store, name: str) -> None:
        self.name = name
        self.output, self.shown, self.cursors = (
            private.path(_FOLDER, f"{name}.{part}{store.TEXT_SUFFIX}")
            for part in ("output", "shown", "cursors")
        )
        self.news = private.path(spool.spool_name(spool.UNDELIVERED, TOPIC, f"{name}-{LABEL}"))

    def hold(self) -> int:
        fd = os.open(self.output, os.O_RDONLY | os.O_CREAT, 0o600)
        fcntl.flock(fd, fcntl.LOCK_SH)
        return fd

    def first_cursors(self) -> Cursors | None:
        with suppress(OSError, ValueError, TypeError, AttributeError):
            stored = json.loads(files.read_bytes(self.cursors, 8 * files.MIB))
            return {task: Cursor(str(log), int(at), int(to)) for task, (log, at, to) in stored.items()}
        return None

    def lines_shown(self) -> list[str]:
        with suppress(OSError):
            return spool.read_lines(self.shown)
        return []

    def settle(self, request: Request, failure: list[str], queue_known: bool) -> int:
        """Keep what the digest did not have, remove the rest, and return how many lines were kept."""
        output, shown = [*spool.read_lines(self.output), *failure], self.lines_shown()
        news = drain_lines.news_in(output, shown, queue_known)
        if (cursors := self.first_cursors()) is not None:
            home = Snapshot(request.layout, request.env, request.today, not is_older(request.layout))
            passed = [note.text for note in unread.passed_since(home, cursors)]
            news += drain_lines.missing_from([*output, *shown], passed)
        if news:
            spool.write_lines(self.news, news)
        self.remove()
        return len(news)

    def remove(self) -> None:
        for path in (self.output, self.shown, self.cursors):
            store.remove(path)


class DetachedDrain:
    def __init__(
        self,
        request: Request,
        private: Store,
        env: Mapping[str, str],
        home: Snapshot,
        shown: list[str],
        copy: str,
    ) -> None:
        """`shown` must be on disk already, for a later start to print if this one cannot. Raises OSError.

        `copy` becomes a second name for its output. The drain runs after `begin`, or else once this process
        has ended, so that it does not slow a digest that has no use for it.
        """
        private.ensure(_FOLDER)
        self._files = _Files(private, f"{store.stamp()}-{store.token()}")
        self._shown = shown
        self._held = self._files.hold()
        with suppress(OSError):
            os.link(self._files.output, copy)
        self.failure: list[Finding] = []
        read_end, write_end = os.pipe()
        self._receiver = channel.Receiver(read_end)
        gate, self._gate = os.pipe()
        theirs = self._files.hold()
        try:
            store.write_atomic(self._files.cursors, json.dumps(home.cursors).encode())
            spool.write_lines(self._files.shown, shown)
            descriptors = theirs, write_end, gate
            work = partial(_work, request, self._files, env, any(home.queue), *descriptors)
            Detached(lambda: None, work, *descriptors)
        except OSError:
            self.release([])
            raise
        finally:
            for fd in (theirs, write_end, gate):
                os.close(fd)

    def begin(self) -> None:
        os.close(self._gate)

    @property
    def ended(self) -> bool:
        for findings in self._receiver.receive():
            self.failure += findings
        return not self._receiver.open

    def printed(self) -> list[str]:
        """Its whole lines so far."""
        ended = self.ended
        with files.open_regular(self._files.output) as file:
            data = file.read(OUTPUT_LIMIT)
        return output_lines(data if ended else data[: data.rfind(b"\n") + 1])

    def release(self, also_shown: list[str]) -> None:
        """The digest takes no more from it."""
        with suppress(OSError):
            spool.write_lines(self._files.shown, [*self._shown, *also_shown])
        self._receiver.close()
        os.close(self._held)


def _work(
    request: Request,
    drain_files: _Files,
    env: Mapping[str, str],
    queue_known: bool,
    held: int,
    report: int,
    gate: int,
) -> None:
    os.read(gate, 1)
    layout = request.layout
    pool = Pool(f"drain-{drain_files.name}/", env, adopt=False)
    # The guard shows its banner once. The drain's call must not spend that where nobody reads it.
    quiet_guard = {"FM_GUARD_READ_ONLY": "1"}
    drain = Script(
        pool, [layout.script(DRAIN)], quiet_guard, request.settings.drain_timeout, into=drain_files.output
    )
    # If the home is deleted, the drain would wait for its locks until the bound.
    pool.wait_until(lambda: drain.job.done or not os.fstat(held).st_nlink)
    if not drain.job.done:
        return
    result = drain.wait()
    with suppress(BrokenPipeError):
        channel.send(report, result.findings)
    os.close(report)

    patience = Deadline(_DIGEST_PATIENCE)
    while not try_flock(held) and not patience.passed:
        time.sleep(0.01)
    if os.fstat(held).st_nlink and (count := drain_files.settle(request, result.notices, queue_known)):
        text = (
            f"check: {_WAKE_KEY}: the wake drain found {count} line(s) that the digest did not have; "
            f"unless a later digest has shown them, read them with {_report_command(request)}"
        )
        append = ["bash", "-c", '. "$0" && fm_wake_append check "$@"', layout.script("fm-wake-lib.sh")]
        Script(pool, [*append, _WAKE_KEY, text], home_variables(layout), _WAKE_BOUND).wait()


def _report_command(request: Request) -> str:
    """By its path, since a hook runs fmstart whether or not it is on the agent's PATH."""
    beside_us = os.path.join(os.path.dirname(sys.executable), "fmstart")
    return shlex.join(
        [beside_us if os.path.exists(beside_us) else "fmstart", "report", "--home", request.layout.home]
    )


def _all(private: Store) -> list[_Files]:
    names = {name.partition(".")[0] for name in store.names_in(private.path(_FOLDER))}
    return [_Files(private, name) for name in sorted(names - {""})]


def recover(request: Request, private: Store) -> None:
    """Keep the news of each drain whose own process was killed before it could."""
    store.remove_stale_temporaries(private.path(_FOLDER))
    for drain in _all(private):
        with suppress(OSError):
            if not files.is_plain_file(drain.output):
                drain.remove()
                continue
            with files.open_regular(drain.output) as file:
                if try_flock(file.fileno()) and os.fstat(file.fileno()).st_nlink:
                    drain.settle(request, [], queue_known=True)


def shown_since(private: Store, cursors: Cursors) -> list[str]:
    """What an earlier digest has taken on from these cursors, which its drain has yet to move."""
    return next(
        (each.lines_shown() for each in reversed(_all(private)) if each.first_cursors() == cursors), []
    )


def running(private: Store) -> bool:
    """Changes nothing."""
    for drain in _all(private):
        with suppress(OSError), files.open_regular(drain.output) as file:
            if not try_flock(file.fileno()):
                return True
    return False
