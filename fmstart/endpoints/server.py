"""The reads of one backend server: what they share, how many run at once, and when to stop asking."""

from collections import Counter, deque
from collections.abc import Callable
from functools import partial

from fmstart.endpoints.read import Opening, Reading, open_server, read
from fmstart.home.layout import Layout
from fmstart.model import Finding
from fmstart.process.jobs import Job, Pool
from fmstart_backends import registry
from fmstart_backends.protocol import Reply, Target, Verdict

WIDTH = 64
"""The most reads of one server at once, and the number for a backend that states none."""
_HEAD_START = 0.25, 1.0
"""How long reads wait for a slow job that goes before them: a share of the bound, and the most seconds."""


def _not_read(why: str) -> Reading:
    return Reading(Verdict("error", f"not read: {why}"), "skipped")


_OUT_OF_TIME = _not_read("the digest's time ran out")
_NOT_ANSWERING = _not_read("the backend is not answering")


def _failure_of(job: Job[Reading] | Job[Opening]) -> Reading:
    kind, why = job.failure or (None, "")
    return Reading(Verdict("error", why or "the read did not end in time"), kind)


class Server:
    """Several tasks' reads begin with an opening: a job that lists the server, or loads the plug-in."""

    def __init__(
        self, backend: str, name: str, layout: Layout, pool: Pool, bound: int, seconds: Callable[[], float]
    ) -> None:
        """`seconds` gives the time for a read that would start now: `bound`, or what the digest has left."""
        self.backend = backend
        self.label = f"{backend} session {name}" if name else backend
        self.waiting: deque[Target] = deque()
        self.readings: dict[str, Reading] = {}
        self.took: dict[str, float] = {}
        self.on_finished: Callable[[], None] = lambda: None
        self._layout = layout
        self._pool = pool
        self._bound = bound
        self._seconds = seconds
        self._running = 0
        self._hung = 0
        """Since the last answer. A hung read keeps its slot, so the server gets no more clients."""
        self._a_follow_up_hung = False
        self._follow_ups = True
        self._built_in = registry.built_in(backend)
        self._listing_suffices: bool = getattr(self._built_in, "LISTING_SUFFICES", False)
        # Until a plug-in has been loaded: the opening, and one read.
        self._at_once = self._built_in.AT_ONCE if self._built_in else 2
        self._listing: Reply | None = None
        self._awaited: object = None
        self._unread = _NOT_ANSWERING
        """For the tasks that are left when every slot is hung."""

    @property
    def finished(self) -> bool:
        return not self.waiting and not self._running

    def forget(self, task: str) -> None:
        self.readings.pop(task, None)

    def ask(self, targets: list[Target]) -> None:
        """Once `finished`. A server that has hung once is not waited for a second time."""
        if self.wedged:
            self.readings.update((target.id, _NOT_ANSWERING) for target in targets)
            return
        self.waiting.extend(targets)
        self._listing = None
        if len(targets) > 1 and (registry.lists(self.backend) or not self._built_in):
            self._open(again=True)
        self._fill()

    def _open(self, again: bool) -> None:
        if (seconds := self._seconds()) <= 0:
            return
        job = self._pool.submit(partial(open_server, self.backend, self._layout, self.waiting[0]), seconds)
        job.on_done = partial(self._opened, job, again)
        self._running += 1
        self._await(job, seconds)

    def _await(self, job: object, seconds: float) -> None:
        self._awaited = job
        share, most = _HEAD_START
        head_start = min(seconds * share, most)
        self._pool.later(head_start, partial(self._stop_waiting, job, head_start))

    def _stop_waiting(self, job: object, waited: float) -> None:
        """The wait comes off these reads' bound, so that a wedged server costs only one."""
        if self._awaited is job:
            self._awaited = None
            self._fill(waited)

    def _opened(self, job: Job[Opening], again: bool) -> None:
        self._running -= 1
        # Late or not, the reads that have not begun can use it now.
        in_time, self._awaited = self._awaited is job, None
        at_once, self._listing, failed = job.value or Opening(failed=_failure_of(job))
        if failed and failed.trouble == "timeout":
            self._hung += 1
            if self._listing_suffices or not self._built_in:
                # It was the first step of every read.
                cut_short = job.seconds < self._bound
                self._unread = (_OUT_OF_TIME if cut_short else failed)._replace(hung=True)
        elif not self._built_in:
            self._at_once = min(at_once or WIDTH, WIDTH)
        if failed and failed.trouble == "died" and again and in_time:
            self._open(again=False)
        self._fill()

    @property
    def _needs_no_calls(self) -> bool:
        return bool(self._listing) and self._listing_suffices

    def _fill(self, waited: float = 0.0) -> None:
        width = WIDTH if self._needs_no_calls else self._at_once
        while self.waiting and not self._awaited:
            if self._hung >= width and self._a_follow_up_hung and self._follow_ups:
                self._follow_ups, self._hung = False, 0
            elif self._hung >= width:
                self.readings[self.waiting.popleft().id] = self._unread
            elif self._running + self._hung >= width:
                break
            elif (seconds := self._seconds()) <= 0:
                self.readings[self.waiting.popleft().id] = _OUT_OF_TIME
            else:
                self._start(self.waiting.popleft(), seconds, waited)
        if self.finished:
            self.on_finished()

    def _start(self, target: Target, seconds: float, waited: float) -> None:
        work = partial(read, self.backend, self._layout, target, self._listing, self._follow_ups)
        job = self._pool.submit(work, min(seconds, self._bound - waited))
        job.on_done = partial(self._collect, target, job, seconds < self._bound, self._needs_no_calls)
        self._running += 1
        if self._listing_suffices and not self._listing and not waited and self.waiting:
            # A server that could not be listed may be short of descriptors, so its clients come in turn.
            self._await(job, seconds)

    def _collect(self, target: Target, job: Job[Reading], cut_short: bool, from_listing: bool) -> None:
        self._running -= 1
        if self._awaited is job:
            self._awaited = None
        self.took[target.id] = job.took
        reading = job.value or _failure_of(job)
        reading = reading._replace(
            hung=reading.hung or reading.trouble == "timeout", replied=reading.replied or from_listing
        )
        listed_since = self._needs_no_calls and not from_listing and reading.verdict.state == "error"
        if listed_since or (reading.trouble == "limited" and self._pool.make_room()):
            self.waiting.appendleft(target)
        elif reading.trouble == "limited":
            self.readings[target.id] = _not_read(f"a limit on processes or open files: {reading.verdict.why}")
        elif reading.trouble == "timeout" and cut_short:
            self.readings[target.id] = _OUT_OF_TIME._replace(hung=True)
        else:
            self.readings[target.id] = reading
            if reading.hung:
                self._hung += 1
                self._a_follow_up_hung |= not reading.trouble
            elif not reading.trouble:
                self._hung = 0
        self._fill()

    def settled_readings(self) -> dict[str, Reading]:
        """A full socket backlog refuses connections too, so a refusal from a live server proves nothing."""
        live = any(
            hung or (replied and not verdict.down and not verdict.refused)
            for verdict, _, replied, hung, _ in self.readings.values()
        )
        doubt = Reading(Verdict("error", "the connection was refused, yet other reads reached the server"))
        return {
            task: doubt if live and found.verdict.refused else found for task, found in self.readings.items()
        }

    @property
    def wedged(self) -> bool:
        return any(reading.hung for reading in self.readings.values())

    def outage(self) -> Finding | None:
        """None unless the server as a whole is at fault."""
        readings = self.settled_readings().values()
        silent = ("timeout", "skipped") if len(readings) > 1 else ()
        if not all(verdict.down or trouble in ("missing", *silent) for verdict, trouble, *_ in readings):
            return None
        why = Counter(verdict.why for verdict, trouble, *_ in readings if trouble != "skipped").most_common(1)
        if not why:
            return None
        text = f"BACKEND DOWN: {self.label}, with all its {len(readings)} task(s): {why[0][0]}"
        remedy = min(reading.remedy for reading in readings)
        return Finding("backend-down", "error", self.backend, text, why[0][0], remedy)
