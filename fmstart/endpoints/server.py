"""The reads of one backend server: what they share, how many run at once, and when to stop asking."""

from collections import Counter, deque
from collections.abc import Callable, Set
from functools import partial

from fmstart.endpoints.read import Opening, Order, Reading, open_server, read
from fmstart.home.layout import Layout
from fmstart.model import Finding
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Job, Pool
from fmstart_backends import Target, Verdict, registry

WIDTH = 64
"""The most reads of one server at once, and the number for a backend that states none."""
_HEAD_START = 0.25, 1.0
"""How long reads wait for a slow job that goes before them: a share of the bound, and the most seconds."""
_OPENINGS = 2
"""The most tries at a listing, however many tasks there are."""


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
        self._listing_need: str = getattr(self._built_in, "LISTING_NEED", "")
        # Until a plug-in has been loaded: the opening, and one read.
        self._at_once = self._built_in.AT_ONCE if self._built_in else 2
        self._shared: Opening | None = None
        self._tries = self._openings_running = 0
        self._opening_ends = Deadline(0)
        self._parked: list[Target] = []
        """Read while the listing was late. Their readings stand unless a listing still comes."""
        self._quiet: set[str] = set()
        self._screens_by = Deadline(0)
        self._awaited: object = None
        self._unread = _NOT_ANSWERING
        """For the tasks that are left when every slot is hung."""

    @property
    def finished(self) -> bool:
        return not self.waiting and not self._running

    def ask(self, targets: list[Target], quiet: Set[str] = frozenset()) -> None:
        """Once `finished`. The panes of the `quiet` tasks are read too.

        A server that has hung once is not waited for a second time.
        """
        if self.wedged:
            self.readings.update((target.id, _NOT_ANSWERING) for target in targets)
            return
        self.waiting.extend(targets)
        self._quiet = set(quiet) if not self._built_in or hasattr(self._built_in, "screen") else set()
        # Slow panes must not use up the time of the verdicts that wait behind them.
        self._screens_by = Deadline(self._seconds() / 2)
        self._shared, self._tries = None, 0
        if len(targets) > 1 and (self._listing_need or not self._built_in):
            self._shared = Opening()
            if self._listing_need != "rare":
                self._open(targets[0])
        self._fill()

    def _open(self, target: Target, hedge: bool = False) -> None:
        """A `hedge` runs beside a late opening, and ends with it, so that a wedged server costs one bound."""
        if (seconds := self._opening_ends.left if hedge else self._seconds()) <= 0:
            return
        # A second try leaves out the panes, which may be what spoilt the first.
        quiet = [each for each in self.waiting if each.id in self._quiet and not self._tries]
        job = self._pool.submit(partial(open_server, self.backend, self._layout, target, quiet), seconds)
        job.on_done = partial(self._opened, job, target, not hedge and seconds < self._bound)
        self._opening_ends = Deadline(seconds)
        self._tries += 1
        self._openings_running += 1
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

    def _opened(self, job: Job[Opening], target: Target, cut_short: bool) -> None:
        self._running -= 1
        self._openings_running -= 1
        self._awaited = None
        opening = job.value or Opening(failed=_failure_of(job))
        trouble = opening.failed and opening.failed.trouble
        if opening.failed and trouble == "timeout":
            failed = (_OUT_OF_TIME if cut_short else opening.failed)._replace(hung=True)
            opening = opening._replace(failed=failed)
            if not any(reading.replied for reading in self.readings.values()):
                self._hung += 1
            if self._listing_need == "suffices" or not self._built_in:
                # It was the first step of every read.
                self._unread = failed
        elif not self._built_in:
            self._at_once = min(opening.at_once or WIDTH, WIDTH)
        if trouble == "limited" and self._pool.make_room():
            self._tries -= 1
        if not self._is_listed:
            self._take(opening, target)
        self._fill()

    def _take(self, opening: Opening, target: Target) -> None:
        """Late or not, the reads that have not begun can use an opening, and so can those that lacked it."""
        timed_out = opening.failed and opening.failed.hung
        if (opening.failed or opening.unfit) and not timed_out and self._tries < _OPENINGS:
            self._open(target)
        if opening.listing or not self._openings_running:
            self._shared = opening
            parked, self._parked = self._parked, []
            for each in parked:
                self._after_lack(each)

    def _after_lack(self, target: Target) -> None:
        """The task was read before the server's listing had either come or failed."""
        shared = self._shared or Opening()
        if shared.listing or shared.unfit:
            self.waiting.appendleft(target)
        elif shared.failed:
            if self.readings[target.id].trouble:
                self.readings[target.id] = shared.failed
        else:
            self._parked.append(target)
            hedge = bool(self._openings_running)
            if self._tries < _OPENINGS and (not hedge or self._listing_need == "suffices"):
                self._open(target, hedge)

    @property
    def _is_listed(self) -> bool:
        return bool(self._shared and self._shared.listing)

    def _wants_screen(self, target: Target) -> bool:
        has_it = self._shared and target.id in self._shared.screens
        return target.id in self._quiet and not has_it and not self._screens_by.passed

    def _fill(self, waited: float = 0.0) -> None:
        while self.waiting and not self._awaited:
            needs_no_calls = self._is_listed and self._listing_need == "suffices"
            width = WIDTH if needs_no_calls and not self._wants_screen(self.waiting[0]) else self._at_once
            if self._hung >= width and self._a_follow_up_hung and self._follow_ups:
                self._follow_ups, self._hung = False, 0
            elif self._hung >= width and needs_no_calls and width < WIDTH:
                # No slot is left for panes, but the listing still gives the verdicts.
                self._quiet.clear()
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
        screen_by = self._screens_by if self._wants_screen(target) else None
        order = Order(target, self._shared, self._follow_ups, screen_by)
        job = self._pool.submit(
            partial(read, self.backend, self._layout, order), min(seconds, self._bound - waited)
        )
        job.on_done = partial(self._collect, order, job, seconds < self._bound)
        self._running += 1
        if self._listing_need == "suffices" and not self._is_listed and not waited and self.waiting:
            # A server that could not be listed may be short of descriptors, so its clients come in turn.
            self._await(job, seconds)

    def _collect(self, order: Order, job: Job[Reading], cut_short: bool) -> None:
        target, shared = order.target, order.shared or Opening()
        from_listing = bool(shared.listing) and self._listing_need == "suffices"
        self._running -= 1
        if self._awaited is job:
            self._awaited = None
        self.took[target.id] = job.took
        reading = job.value or _failure_of(job)
        reading = reading._replace(
            hung=reading.hung or reading.trouble == "timeout",
            replied=reading.replied or from_listing,
            screen=reading.screen or shared.screens.get(target.id),
        )
        is_listed_now = self._is_listed and self._listing_need == "suffices"
        if job.failure and job.failure.kind == "died" and order.screen_by:
            # The pane may be to blame.
            self._quiet.discard(target.id)
            self.waiting.appendleft(target)
        elif reading.lacked_listing and reading.trouble and shared.failed:
            # No call of its own failed, so it holds no slot.
            self.readings[target.id] = reading
        elif reading.lacked_listing and not (shared.failed or shared.unfit or reading.hung):
            self.readings[target.id] = reading
            self._after_lack(target)
        elif (is_listed_now and not from_listing and reading.verdict.state == "error") or (
            reading.trouble == "limited" and self._pool.make_room()
        ):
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
            for verdict, _, replied, hung, *_ in self.readings.values()
        )
        doubt = Reading(Verdict("error", "the connection was refused, yet other reads reached the server"))
        return {
            task: doubt if live and each.verdict.refused else each for task, each in self.readings.items()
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
