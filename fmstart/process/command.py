"""Running one command, until it ends or the deadline passes."""

import errno
import fcntl
import os
import signal
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Literal, NamedTuple

from fmstart.home import files
from fmstart.process import teardown
from fmstart.process.deadline import Deadline
from fmstart.process.fork import IGNORED_BY_PYTHON, reap, wait_readable

Kind = Literal["timeout", "died", "overflow", "missing", "limited", "unstartable", "skipped"]
_LIMITS = (errno.EAGAIN, errno.ENOMEM, errno.EMFILE, errno.ENFILE)


class Failure(NamedTuple):
    kind: Kind
    """`limited`: a limit on processes, memory or open files prevented the start."""
    cause: str = ""

    @classmethod
    def to_start(cls, error: OSError | ValueError) -> "Failure":
        if not isinstance(error, OSError):
            return cls("unstartable", str(error))
        kinds: dict[int | None, Kind] = {errno.ENOENT: "missing", **dict.fromkeys(_LIMITS, "limited")}
        return cls(kinds.get(error.errno, "unstartable"), error.strerror or str(error))

    def describe(self, bound: float) -> str:
        """What became of a command that had `bound` seconds, as the rest of a sentence."""
        match self.kind:
            case "timeout":
                return f"hit its {max(1, round(bound))}s bound and was ended"
            case "overflow":
                return f"{self.cause} and was ended"
            case "died":
                return f"was cut short: {self.cause}"
            case _:
                return f"could not be started: {self.cause}"


OUTPUT_LIMIT = 8 * 1024 * 1024
_MOST_LINES = 100_000
_SLOWEST_POLL = 0.02
MOST_FILES = os.sysconf("SC_OPEN_MAX")
"""The limit on open files; negative for none."""
FEWEST_FILES = 16
"""With fewer, a CLI can fail in ways that pass for an answer: tmux exits 1 and prints nothing."""


class Outcome(NamedTuple):
    """A command that could not start has the same shape as one that ran."""

    status: int = 0
    """The exit code, negative for a signal."""
    stdout: bytes = b""
    stderr: bytes = b""
    failure: Failure | None = None
    """None when it ran to its own end, whatever its status."""

    @property
    def ok(self) -> bool:
        return not self.failure and self.status == 0


def output_lines(output: bytes) -> list[str]:
    """Of too many lines the middle is left out, because a command's last lines often matter most."""
    lines = files.iter_lines(files.decode(output))
    first = list(islice(lines, _MOST_LINES // 2))
    last = deque(enumerate(lines), maxlen=_MOST_LINES // 2)
    if last and last[0][0]:
        left_out = last.popleft()[0] + 1
        first.append(f"WARNING: {left_out} line(s) of this output not read: the limit is {_MOST_LINES}")
    return first + [line for _, line in last]


def _spawn(argv: Sequence[str], env: Mapping[str, str], stdout: int, stderr: int) -> int:
    actions = [(os.POSIX_SPAWN_DUP2, stdout, 1), (os.POSIX_SPAWN_DUP2, stderr, 2)]
    return os.posix_spawnp(argv[0], list(argv), env, file_actions=actions, setsigdef=IGNORED_BY_PYTHON)


def run(
    argv: Sequence[str],
    env: Mapping[str, str],
    deadline: Deadline,
    *,
    merge: bool = False,
    into: str = "",
    in_job: bool = True,
) -> Outcome:
    """`merge` joins stderr to stdout; `into` sends both straight to the end of that file.

    A command that has not ended is left as it is, with its pipes open: the job's teardown ends it.
    Without `in_job` it is ended here, also on an interrupt, and must itself end what it has started.
    """
    if 0 <= MOST_FILES < FEWEST_FILES:
        return Outcome(failure=Failure("limited", f"only {MOST_FILES} files may be open"))
    outputs: dict[int, bytearray] = {}
    ends: list[int] = []
    try:
        if into:
            ends.append(os.open(into, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600))
            # The command inherits this flock with its stdout, so the flock lasts while the file can grow.
            with suppress(OSError):
                fcntl.flock(ends[0], fcntl.LOCK_SH | fcntl.LOCK_NB)
        else:
            for _ in range(1 if merge else 2):
                read_end, write_end = os.pipe()
                outputs[read_end] = bytearray()
                ends.append(write_end)
        pid = _spawn(argv, env, ends[0], ends[-1])
    except (OSError, ValueError) as error:
        for fd in outputs:
            os.close(fd)
        return Outcome(failure=Failure.to_start(error))
    finally:
        for fd in ends:
            os.close(fd)

    ended = False
    try:
        status, failure = _follow(pid, outputs, into, deadline)
        ended = not failure
    finally:
        if not ended and not in_job:
            _end(pid)
        if ended or not in_job:
            for fd in outputs:
                os.close(fd)
    stdout, stderr = [*(bytes(data[:OUTPUT_LIMIT]) for data in outputs.values()), b"", b""][:2]
    return Outcome(status, stdout, stderr, failure)


def _end(pid: int) -> None:
    """The wait after SIGTERM is long enough for the command to tear down its own children."""
    with suppress(ChildProcessError):
        for number in (signal.SIGTERM, signal.SIGKILL):
            if reap(pid) is not None:
                return
            os.kill(pid, number)
            patience = Deadline(teardown.GRACE + teardown.KILL_FOR)
            while not patience.passed and reap(pid) is None:
                time.sleep(teardown.PAUSE)


def _follow(
    pid: int, outputs: dict[int, bytearray], into: str, deadline: Deadline
) -> tuple[int, Failure | None]:
    """Read until the command exits. End of file may never come: a stopped server can hold the pipe."""
    unfinished = set(outputs)
    status = None
    pause = 0.0005
    while True:
        # With pipes to watch, their closing wakes us. Without, the exit is polled for.
        wait = 0 if status is not None else min(deadline.left, _SLOWEST_POLL if unfinished else pause)
        ready = wait_readable(unfinished, wait)
        for fd in ready:
            chunk = os.read(fd, 65536)
            outputs[fd] += chunk
            if not chunk:
                unfinished.remove(fd)
        size = sum(map(len, outputs.values()))
        if into:
            with suppress(OSError):
                size = os.path.getsize(into)
        if size > OUTPUT_LIMIT:
            return 0, Failure("overflow", f"printed more than {OUTPUT_LIMIT >> 20} MiB")
        if status is None:
            status = reap(pid)
            if status is None and deadline.passed:
                return 0, Failure("timeout")
        elif not ready or deadline.passed:
            return status, None
        if not unfinished and not ready:
            pause = min(pause * 2, _SLOWEST_POLL)
