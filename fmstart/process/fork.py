"""Forking a process that shares nothing with its parent but a pipe for values, and does not outlive it."""

import os
import pickle
import select
import signal
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from fmstart.process import table, teardown
from fmstart.process.signals import CANCELLING, bare
from fmstart.process.teardown import Scope

IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
"""A command would inherit Python's ignoring of these signals, so they are reset for each command."""
_RESET = (*CANCELLING, signal.SIGCHLD, signal.SIGALRM)
_WATCH_EVERY = 0.2
_LENGTH_BYTES = 8


def send(fd: int, value: object) -> None:
    data = pickle.dumps(value)
    view = memoryview(len(data).to_bytes(_LENGTH_BYTES) + data)
    while view:
        view = view[os.write(fd, view) :]


class Receiver:
    """Each value has its length in front: end of file may never come, and half a value is no value."""

    def __init__(self, fd: int) -> None:
        self.fd = fd
        self.open = True
        self._buffer = bytearray()
        os.set_blocking(fd, False)

    def receive(self) -> list[Any]:
        """The values that have arrived whole since the last call. Never blocks."""
        while self.open:
            try:
                chunk = os.read(self.fd, 65536)
            except BlockingIOError:
                break
            self._buffer += chunk
            if not chunk:
                self.close()
        values = []
        while len(self._buffer) >= (end := _LENGTH_BYTES + int.from_bytes(self._buffer[:_LENGTH_BYTES])):
            values.append(pickle.loads(self._buffer[_LENGTH_BYTES:end]))
            del self._buffer[:end]
        return values

    def close(self) -> None:
        if self.open:
            self.open = False
            os.close(self.fd)


def fork(main: Callable[[int], object], *keep: int) -> tuple[int, Receiver]:
    """Run `main` in a new process, and return its pid and the receiver of what it sends.

    `main` is given the descriptor to `send` on. It has stdio on /dev/null and no other descriptor but `keep`.
    The process exits 0 when `main` returns and 1 when it raises, and never returns into the caller's code.
    """
    read_end, write_end = os.pipe()
    try:
        return _fork(lambda: main(write_end), (write_end, *keep)), Receiver(read_end)
    except OSError:
        os.close(read_end)
        raise
    finally:
        os.close(write_end)


def _fork(main: Callable[[], object], keep: Iterable[int]) -> int:
    # Blocked across the fork, so that the child never runs the parent's handlers.
    mask = bare.pthread_sigmask(bare.SIG_BLOCK, _RESET)
    try:
        if pid := os.fork():
            return pid
        status = 1
        try:
            signal.set_wakeup_fd(-1)
            for number in _RESET:
                bare.signal(number, bare.SIG_DFL)
            _isolate(keep)
            bare.pthread_sigmask(bare.SIG_SETMASK, ())
            main()
            status = 0
        except SystemExit as request:
            status = request.code if isinstance(request.code, int) else int(request.code is not None)
        finally:
            os._exit(status)
    finally:
        bare.pthread_sigmask(bare.SIG_SETMASK, mask)


def _isolate(keep: Iterable[int]) -> None:
    # Our caller reads our stdout to its end, so a child that held it open would hold up the caller.
    first = 0
    for fd in sorted(keep):
        os.closerange(first, fd)
        first = fd + 1
    os.closerange(first, max(map(int, os.listdir("/dev/fd"))) + 1)
    null = os.open(os.devnull, os.O_RDWR)
    os.set_inheritable(null, True)
    os.dup2(null, 1)
    os.dup2(null, 2)


def end_with(parent: int, scope: Scope) -> None:
    """From now on, if `parent` goes, this process tears down the scope that it leads and exits."""
    orphaned = False

    def check(_number: int, _frame: object) -> None:
        nonlocal orphaned
        # Wait one tick, so that children do not get SIGTERM twice: a teardown may be on its way.
        if orphaned:
            abandon(scope)
        orphaned = os.getppid() != parent

    bare.signal(bare.SIGALRM, check)
    watch_parent_after(_WATCH_EVERY)


def watch_parent_after(seconds: float) -> None:
    """Put off the next check of the parent that `end_with` makes."""
    signal.setitimer(signal.ITIMER_REAL, seconds, _WATCH_EVERY)


def abandon(scope: Scope) -> None:
    """Tear down the scope that this process leads, and exit."""
    signal.setitimer(signal.ITIMER_REAL, 0)
    try:
        teardown.end(scope._replace(leader=table.identify(os.getpid())))
        # A teardown never signals its caller's group as a whole, so that is done here.
        os.killpg(os.getpid(), signal.SIGKILL)
    finally:
        os._exit(1)


def wait_readable(fds: Iterable[int], seconds: float) -> list[int]:
    poller = select.poll()
    for fd in fds:
        poller.register(fd, select.POLLIN)
    return [fd for fd, _ in poller.poll(seconds * 1000)]


def reap(pid: int) -> int | None:
    """The exit code of a child that has ended, negative for a signal; None while it runs."""
    ended, status = os.waitpid(pid, os.WNOHANG)
    return os.waitstatus_to_exitcode(status) if ended else None


def has_children() -> bool:
    """Reap the children that have ended, and say whether any is left."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        return True
    return False


def group_exists(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except OSError:
        return False
    return True


def shell_status(code: int) -> int:
    return 128 - code if code < 0 else code


def describe_exit(code: int) -> str:
    return f"was killed by signal {-code}" if code < 0 else f"exited {code}"


def describe_error(error: BaseException) -> str:
    """An exception and where it was raised, in one line."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    where = f" at {os.path.basename(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno}" if trace else ""
    return f"{type(error).__name__}: {error}{where}"
