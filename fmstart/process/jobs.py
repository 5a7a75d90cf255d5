"""Jobs: functions that run side by side, each in a process with its own group and its own bound."""

import os
import signal
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Generic, TypeVar

from fmstart.process import command, fork, kernel, table, teardown
from fmstart.process.command import Failure
from fmstart.process.deadline import Deadline
from fmstart.process.signals import Latch, bare
from fmstart.process.table import Identity
from fmstart.process.teardown import Scope, mark_commands

T = TypeVar("T")
Work = Callable[[Deadline, dict[str, str]], T]
"""Given the job's deadline and the environment for its commands."""

_SLACK = 0.3
"""A job keeps its own deadline, so that it can report a partial result. The pool ends it this much later."""
_QUEUE_TIMEOUTS = 2
"""A queued job fails after this many times its timeout, if only timeouts have freed slots meanwhile."""


class Job(Generic[T]):
    """Once `done`, no process of the job is left, and it has either a `value` or a `failure`."""

    def __init__(self, work: Work[T], seconds: float) -> None:
        self.work = work
        self.seconds = seconds
        self.on_done: Callable[[], None] | None = None
        self.pid = 0
        self.done = False
        self.value: T | None = None
        self.failure: Failure | None = None
        self.took = 0.0


class _Process:
    """A job's running process, as the pool sees it."""

    def __init__(self, job: Job[Any], pid: int, receiver: fork.Receiver, marker: str) -> None:
        self.job = job
        self.pid = pid
        self.receiver = receiver
        self.marker = marker
        self.began = time.monotonic()
        self.deadline = Deadline(job.seconds + _SLACK)
        self.peak = 1
        """The most jobs that ran at once while this one ran."""
        self.reported = False
        self.left_children = False
        self.code: int | None = None
        self.teardown: teardown.Teardown | None = None


class Pool:
    """Single-threaded: jobs start, and are noticed ending, only inside `pump` and `wait`."""

    def __init__(self, marker: str, env: Mapping[str, str] = os.environ, *, adopt: bool = True) -> None:
        """Without `adopt`, a daemon that a finished job leaves behind is not ours to end."""
        self._marker = marker
        self._adopt = adopt
        self.env = dict(env)
        self._latch = Latch()
        self._queue: deque[Job[Any]] = deque()
        self._running: list[_Process] = []
        self._timers: list[tuple[Deadline, Callable[[], object]]] = []
        self._count = 0
        # Each job costs a descriptor here, and the caller has files to read meanwhile.
        limit = command.MOST_FILES
        self._slots = max(1, limit - command.FEWEST_FILES) if limit >= 0 else float("inf")
        self._stalled_at: float | None = None
        self._last_peak = 1
        self._next_survey = Deadline(0)
        self._since = table.own_start()

    def submit(self, work: Work[T], seconds: float) -> Job[T]:
        """The bound counts from the job's start, which a limit on processes can put off."""
        job = Job(work, seconds)
        self._queue.append(job)
        return job

    def later(self, seconds: float, action: Callable[[], object]) -> None:
        """Call `action` inside the first `pump` after that time. Nothing waits for it."""
        self._timers.append((Deadline(seconds), action))

    def wait(self, job: Job[T]) -> Job[T]:
        self.wait_until(lambda: job.done)
        return job

    def settle(self) -> None:
        self.wait_until(lambda: not self._queue and not self._running)

    def wait_until(self, condition: Callable[[], bool], most: float = 1.0) -> None:
        """`most` is the longest time between two tests of the condition."""
        while not condition():
            self.pump(most)

    def make_room(self) -> bool:
        """Run fewer jobs at once, since the last could not start its command. False if it ran alone."""
        if self._last_peak <= 1:
            return False
        self._slots = min(self._slots, self._last_peak // 2)
        return True

    def pump(self, seconds: float = 0.0) -> None:
        """Start what is queued, wait up to `seconds` for something to happen, and deal with it."""
        if not self._start_queued():
            seconds = 0
        for process in self._running:
            due = self._next_survey if process.teardown else process.deadline
            seconds = min(seconds, due.left)
        seconds = min([seconds, *(due.left for due, _ in self._timers)])
        fds = [process.receiver.fd for process in self._running if process.receiver.open]
        ready = set(fork.wait_readable([self._latch.fd, *fds], seconds))
        if child_ended := self._latch.fd in ready:
            self._latch.clear()
        for process in list(self._running):
            if child_ended and process.code is None:
                process.code = fork.reap(process.pid)
            if process.code is not None or process.deadline.passed or process.receiver.fd in ready:
                self._review(process)
        self._step_teardowns()
        for timer in [timer for timer in self._timers if timer[0].passed]:
            self._timers.remove(timer)
            timer[1]()

    def _start_queued(self) -> bool:
        """False when a job had to be given up, which its waiter should hear of at once."""
        before = len(self._running)
        while self._queue and len(self._running) < self._slots:
            job = self._queue.popleft()
            try:
                self._running.append(self._start(job))
            except OSError as error:
                if not self._running:
                    self._give_up(job, error.strerror or str(error))
                    return False
                self._queue.appendleft(job)
                self._slots = max(1, len(self._running) // 2)
        if (peak := len(self._running)) > before:
            for process in self._running:
                process.peak = max(process.peak, peak)
        return not self._queue or self._drop_hopeless()

    def _drop_hopeless(self) -> bool:
        """Fail the queued jobs that have waited too long, or the timeouts of hung jobs would add up."""
        self._stalled_at = self._stalled_at or time.monotonic()
        waited = time.monotonic() - self._stalled_at
        hopeless = [job for job in self._queue if waited > _QUEUE_TIMEOUTS * (job.seconds + _SLACK)]
        for job in hopeless:
            self._queue.remove(job)
            self._give_up(job, "no place came free in time")
        return not hopeless

    def _give_up(self, job: Job[Any], cause: str) -> None:
        job.failure = Failure("limited", cause)
        self._finish(job, peak=1)

    def _start(self, job: Job[Any]) -> _Process:
        self._count += 1
        marker = f"{self._marker}{self._count}/"
        # The deadline starts before the fork, so that a job scheduled late still reports before it is ended.
        parent, deadline = os.getpid(), Deadline(job.seconds)
        pid, receiver = fork.fork(lambda fd: self._serve(job, deadline, marker, parent, fd))
        # Set on both sides of the fork, so that it holds whichever runs first.
        with suppress(OSError):
            os.setpgid(pid, pid)
        job.pid = pid
        return _Process(job, pid, receiver, marker)

    def _serve(self, job: Job[Any], deadline: Deadline, marker: str, parent: int, fd: int) -> None:
        """The job's process. It outlasts its descendants, so that they stay adopted until they are ended."""
        os.setpgid(0, 0)
        if self._adopt:
            kernel.adopt_orphans()
        scope = Scope(marker, since=self._since)
        fork.end_with(parent, scope)
        bare.signal(bare.SIGTERM, _exit_when_childless)
        # The kernel sends HUP to a group that loses its parent while one of its members is stopped.
        bare.signal(bare.SIGHUP, _exit_when_childless)
        mark_commands(marker, self.env)
        try:
            value, error = job.work(deadline, self.env), ""
        except Exception as raised:
            value, error = None, fork.describe_error(raised)
        left_children = fork.has_children()
        try:
            fork.send(fd, (value, error, left_children))
        except BrokenPipeError:
            fork.abandon(scope)
        _outlast_children()

    def _review(self, process: _Process) -> None:
        if process.teardown:
            process.receiver.receive()  # A late report is dropped, or it would keep waking the poll.
            return
        job = process.job
        for report in process.receiver.receive():
            job.value, error, process.left_children = report
            process.reported = True
            job.failure = Failure("died", error) if error else None
        if self._adopt and process.code is not None and not process.left_children:
            # Where orphans cannot be adopted, the group is what still ties them to the job.
            process.left_children = fork.group_exists(process.pid)
        if process.reported and not process.left_children and process.code is not None:
            self._release(process)
        elif process.left_children or process.code is not None or process.deadline.passed:
            if not process.reported and process.code is None:
                job.failure = Failure("timeout")
            elif not process.reported and process.code is not None:
                job.failure = Failure("died", f"its process {fork.describe_exit(process.code)}")
            # An unreaped child's pid is still its own. Once reaped, any process with that pid is a stranger.
            leader = (process.code is None and table.identify(process.pid)) or Identity(process.pid, -1)
            process.teardown = teardown.Teardown(Scope(process.marker, leader, since=self._since))

    def _step_teardowns(self) -> None:
        if self._next_survey.passed and any(process.teardown for process in self._running):
            survey = teardown.Survey()
            for process in list(self._running):
                if process.teardown and process.teardown.step(survey):
                    if process.code is None:
                        fork.reap(process.pid)
                    self._release(process)
            self._next_survey = Deadline(teardown.PAUSE)

    def _release(self, process: _Process) -> None:
        process.receiver.close()
        self._running.remove(process)
        process.job.took = time.monotonic() - process.began
        if process.job.took < process.job.seconds:
            self._stalled_at = None
        self._finish(process.job, process.peak)

    def _finish(self, job: Job[Any], peak: int) -> None:
        self._last_peak = peak
        job.done = True
        if job.on_done:
            job.on_done()


def _outlast_children() -> None:
    with suppress(ChildProcessError):
        while True:
            os.wait()


def _exit_when_childless(number: int, _frame: object) -> None:
    if number == signal.SIGTERM:
        # A teardown is under way. A second one, for a lost parent, would interrupt the children's clean-up.
        fork.watch_parent_after(teardown.GRACE)
    _outlast_children()
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
