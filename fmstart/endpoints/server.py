"""The reads of one backend server: how many run at once, and when to stop asking."""

from collections import Counter, deque
from collections.abc import Callable
from functools import partial

from fmstart.endpoints.read import Reading, read
from fmstart.model import Finding
from fmstart.process.jobs import Job, Pool
from fmstart_backends.protocol import Target, Verdict

WIDTH = 64


def _not_read(why: str) -> Reading:
    return Reading(Verdict("error", f"not read: {why}"), "skipped")


_OUT_OF_TIME = _not_read("the digest's time ran out")
_NOT_ANSWERING = _not_read("the backend is not answering")


class Server:
    def __init__(self, backend: str, name: str, pool: Pool, bound: int, seconds: Callable[[], float]) -> None:
        """`seconds` gives the time for a read that would start now: `bound`, or what the digest has left."""
        self.backend = backend
        self.label = f"{backend} session {name}" if name else backend
        self.waiting: deque[Target] = deque()
        self.readings: dict[str, Reading] = {}
        self.took: dict[str, float] = {}
        self._pool = pool
        self._bound = bound
        self._seconds = seconds
        self._running = 0
        self._hung = 0
        """Since the last answer. A hung read keeps its slot, so the server gets no more clients."""
        self._a_follow_up_hung = False
        self._follow_ups = True

    @property
    def finished(self) -> bool:
        return not self.waiting and not self._running

    def forget(self, task: str) -> None:
        self.readings.pop(task, None)

    def ask(self, target: Target) -> None:
        """A server that has hung once is not waited for a second time."""
        if self.wedged:
            self.readings[target.id] = _NOT_ANSWERING
        else:
            self.waiting.append(target)

    def fill(self) -> None:
        while self.waiting:
            if self._hung >= WIDTH and self._a_follow_up_hung and self._follow_ups:
                self._follow_ups, self._hung = False, 0
            elif self._hung >= WIDTH:
                self.readings[self.waiting.popleft().id] = _NOT_ANSWERING
            elif self._running + self._hung >= WIDTH:
                return
            elif (seconds := self._seconds()) <= 0:
                self.readings[self.waiting.popleft().id] = _OUT_OF_TIME
            else:
                target = self.waiting.popleft()
                job = self._pool.submit(partial(read, self.backend, target, self._follow_ups), seconds)
                job.on_done = partial(self._collect, target, job)
                self._running += 1

    def _collect(self, target: Target, job: Job[Reading]) -> None:
        self._running -= 1
        self.took[target.id] = job.took
        kind, why = job.failure or (None, "")
        reading = job.value or Reading(Verdict("error", why or "the read did not end in time"), kind)
        reading = reading._replace(hung=reading.hung or reading.trouble == "timeout")
        if reading.trouble == "limited" and self._pool.make_room():
            self.waiting.appendleft(target)
        elif reading.trouble == "limited":
            self.readings[target.id] = _not_read(f"a limit on processes or open files: {reading.verdict.why}")
        elif reading.trouble == "timeout" and job.seconds < self._bound:
            self.readings[target.id] = _OUT_OF_TIME._replace(hung=True)
        else:
            self.readings[target.id] = reading
            if reading.hung:
                self._hung += 1
                self._a_follow_up_hung |= not reading.trouble
            elif not reading.trouble:
                self._hung = 0
        self.fill()

    def settled_readings(self) -> dict[str, Reading]:
        """A full socket backlog refuses connections too, so a refusal from a live server proves nothing."""
        live = any(
            hung or (replied and not verdict.down and not verdict.refused)
            for verdict, _, replied, hung in self.readings.values()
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
        return Finding("backend-down", "error", self.backend, text, why[0][0])
