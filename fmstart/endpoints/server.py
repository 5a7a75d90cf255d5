"""The reads of one backend server: what they share, how many run at once, and when to stop asking.

1. With several tasks, a preflight job goes first. It lists the server once for all, or loads the plug-in.
2. The reads wait briefly for the preflight, then start, as many at a time as the server takes.
3. A read that needed a listing which is late is parked, and made again if the listing comes.
4. A hung read keeps its slot. Once every slot is hung, the remaining tasks are not read.
"""

from collections import Counter, deque
from collections.abc import Callable, Set
from functools import partial

from fmstart.endpoints.read import Preflight, Reading, ReadPlan, read, run_preflight
from fmstart.home.layout import Layout
from fmstart.model import Finding
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Job, Pool
from fmstart_backends import Target, Verdict, registry

WIDTH = 64
"""The most reads of one server at once, and the number for a backend that states none."""
_HEAD_START = 0.25, 1.0
"""How long reads wait for a slow job ahead of them: this share of the bound, up to these seconds."""
_PREFLIGHTS = 2
"""The most tries at a listing, however many tasks there are."""


def _not_read(why: str) -> Reading:
    return Reading(Verdict("error", f"not read: {why}"), "skipped")


_OUT_OF_TIME = _not_read("the digest's time ran out")
_NOT_ANSWERING = _not_read("the backend is not answering")


def _failure_of(job: Job[Reading] | Job[Preflight]) -> Reading:
    kind, why = job.failure or (None, "")
    return Reading(Verdict("error", why or "the read did not end in time"), kind)


class Server:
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
        """The jobs that have hung since the server last answered."""
        self._a_follow_up_hung = False
        self._follow_ups = True
        """Whether a read may make more calls after the one that gives its verdict."""
        self._built_in = registry.built_in(backend)
        self._listing_need: str = getattr(self._built_in, "LISTING_NEED", "")
        # Until a plug-in has been loaded, there is room for the preflight and one read.
        self._at_once = self._built_in.AT_ONCE if self._built_in else 2
        self._shared: Preflight | None = None
        self._tries = self._preflights_running = 0
        self._preflight_ends = Deadline(0)
        self._parked: list[Target] = []
        """Tasks that were read while the listing was late. Their readings stand unless it still comes."""
        self._quiet: set[str] = set()
        self._screens_deadline = Deadline(0)
        self._awaited: object = None
        """The job that has a head start. No read begins until it ends or its head start is over."""
        self._when_all_hung = _NOT_ANSWERING
        """What the tasks that are left get when every slot is hung."""

    @property
    def finished(self) -> bool:
        return not self.waiting and not self._running

    def ask(self, targets: list[Target], quiet: Set[str] = frozenset()) -> None:
        """Start the reads; call only when `finished`. The panes of the `quiet` tasks are read too.

        A server that has hung once is not waited for a second time.
        """
        if self.wedged:
            self.readings.update((target.id, _NOT_ANSWERING) for target in targets)
            return
        self.waiting.extend(targets)
        self._quiet = set(quiet) if not self._built_in or hasattr(self._built_in, "screen") else set()
        # Slow panes must not use up the time of the verdicts that wait behind them.
        self._screens_deadline = Deadline(self._seconds() / 2)
        self._shared, self._tries = None, 0
        if len(targets) > 1 and (self._listing_need or not self._built_in):
            self._shared = Preflight()
            if self._listing_need != "rare":
                self._start_preflight(targets[0])
        self._fill()

    def _start_preflight(self, target: Target, hedge: bool = False) -> None:
        """A `hedge` runs beside a late preflight and ends with it, so a wedged server costs one bound."""
        if (seconds := self._preflight_ends.left if hedge else self._seconds()) <= 0:
            return
        # A second try leaves out the panes, which may be what spoilt the first.
        quiet = [each for each in self.waiting if each.id in self._quiet and not self._tries]
        job = self._pool.submit(partial(run_preflight, self.backend, self._layout, target, quiet), seconds)
        job.on_done = partial(self._on_preflight_done, job, target, not hedge and seconds < self._bound)
        self._preflight_ends = Deadline(seconds)
        self._tries += 1
        self._preflights_running += 1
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

    def _on_preflight_done(self, job: Job[Preflight], target: Target, cut_short: bool) -> None:
        self._running -= 1
        self._preflights_running -= 1
        self._awaited = None
        preflight = job.value or Preflight(failed=_failure_of(job))
        trouble = preflight.failed and preflight.failed.trouble
        if preflight.failed and trouble == "timeout":
            failed = (_OUT_OF_TIME if cut_short else preflight.failed)._replace(hung=True)
            preflight = preflight._replace(failed=failed)
            if not any(reading.replied for reading in self.readings.values()):
                self._hung += 1
            if self._listing_need == "suffices" or not self._built_in:
                # Every read would have begun with the call or the import that hung.
                self._when_all_hung = failed
        elif not self._built_in:
            self._at_once = min(preflight.at_once or WIDTH, WIDTH)
        if trouble == "limited" and self._pool.make_room():
            self._tries -= 1
        if not self._is_listed:
            self._share(preflight, target)
        self._fill()

    def _share(self, preflight: Preflight, target: Target) -> None:
        """Even a late preflight serves the reads that have not begun, and the parked ones."""
        timed_out = preflight.failed and preflight.failed.hung
        if (preflight.failed or preflight.bad_listing) and not timed_out and self._tries < _PREFLIGHTS:
            self._start_preflight(target)
        if preflight.listing or not self._preflights_running:
            self._shared = preflight
            parked, self._parked = self._parked, []
            for each in parked:
                self._retry_or_park(each)

    def _retry_or_park(self, target: Target) -> None:
        """The task was read before the server's listing had either come or failed."""
        shared = self._shared or Preflight()
        if shared.listing or shared.bad_listing:
            self.waiting.appendleft(target)
        elif shared.failed:
            if self.readings[target.id].trouble:
                self.readings[target.id] = shared.failed
        else:
            self._parked.append(target)
            hedge = bool(self._preflights_running)
            if self._tries < _PREFLIGHTS and (not hedge or self._listing_need == "suffices"):
                self._start_preflight(target, hedge)

    @property
    def _is_listed(self) -> bool:
        return bool(self._shared and self._shared.listing)

    @property
    def _needs_no_calls(self) -> bool:
        return self._is_listed and self._listing_need == "suffices"

    def _wants_screen(self, target: Target) -> bool:
        is_captured = self._shared and target.id in self._shared.screens
        return target.id in self._quiet and not is_captured and not self._screens_deadline.passed

    def _fill(self, waited: float = 0.0) -> None:
        """Start as many waiting reads as there are slots for."""
        while self.waiting and not self._awaited:
            makes_calls = not self._needs_no_calls or self._wants_screen(self.waiting[0])
            width = self._at_once if makes_calls else WIDTH
            if self._hung >= width and self._a_follow_up_hung and self._follow_ups:
                self._follow_ups, self._hung = False, 0
            elif self._hung >= width and self._needs_no_calls and width < WIDTH:
                # No slot is left for panes, but the listing still gives the verdicts.
                self._quiet.clear()
            elif self._hung >= width:
                self.readings[self.waiting.popleft().id] = self._when_all_hung
            elif self._running + self._hung >= width:
                break
            elif (seconds := self._seconds()) <= 0:
                self.readings[self.waiting.popleft().id] = _OUT_OF_TIME
            else:
                self._start_read(self.waiting.popleft(), seconds, waited)
        if self.finished:
            self.on_finished()

    def _start_read(self, target: Target, seconds: float, waited: float) -> None:
        screen_deadline = self._screens_deadline if self._wants_screen(target) else None
        plan = ReadPlan(target, self._shared, self._follow_ups, screen_deadline)
        job = self._pool.submit(
            partial(read, self.backend, self._layout, plan), min(seconds, self._bound - waited)
        )
        job.on_done = partial(self._on_read_done, plan, job, seconds < self._bound)
        self._running += 1
        if self._listing_need == "suffices" and not self._is_listed and not waited and self.waiting:
            # A server that could not be listed may be short of descriptors, so its clients come in turn.
            self._await(job, seconds)

    def _on_read_done(self, plan: ReadPlan, job: Job[Reading], cut_short: bool) -> None:
        """Record a finished read, or queue it again."""
        target, shared = plan.target, plan.shared or Preflight()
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
        listing_came_since = self._needs_no_calls and not from_listing
        if job.failure and job.failure.kind == "died" and plan.screen_deadline:
            # Reading the pane may be what crashed, so try again without it.
            self._quiet.discard(target.id)
            self.waiting.appendleft(target)
        elif reading.lacked_listing and reading.trouble and shared.failed:
            # Only the shared listing failed, so this read does not count as hung.
            self.readings[target.id] = reading
        elif reading.lacked_listing and not (shared.failed or shared.bad_listing or reading.hung):
            self.readings[target.id] = reading
            self._retry_or_park(target)
        elif (listing_came_since and reading.verdict.state == "error") or (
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
            each.hung or (each.replied and not each.verdict.down and not each.verdict.refused)
            for each in self.readings.values()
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
