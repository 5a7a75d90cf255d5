"""Whether a pid that another process wrote down means the same to us, and what we can see of it."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

import psutil

from fmstart.harnesses import Command
from fmstart.home import files
from fmstart.lock.harness import command_of, is_sandbox
from fmstart.process import kernel, table

_FIRST_NAMESPACE = "pid:[4026531836]"
"""Linux gives this number to the namespace that holds all the others."""
_CLOCK_SLACK = 60
"""Seconds. A file's time and a process's are both wall-clock times, and clocks get adjusted."""
_NAMESPACE_SLACK = 1
"""Seconds. A file that was written this soon after our namespace began may be older than the namespace."""
_CLOCK_BOOTTIME = 7
"""Linux's number for the clock of processes' start times. Some builds of Python have no name for it."""

Absence = Literal["gone", "zombie", "hidden"]


class Seen(NamedTuple):
    command: Command
    created: float
    stopped: bool
    directory: str

    def began_after(self, moment: float) -> bool:
        return self.created > moment + _CLOCK_SLACK


def inspect(pid: int) -> Seen | Absence:
    """A `hidden` process exists, but the system tells us nothing of it."""
    with suppress(*table.GONE, ValueError, OverflowError):
        process = psutil.Process(pid)
        if (status := process.status()) == psutil.STATUS_ZOMBIE:
            return "zombie"
        directory = ""
        with suppress(*table.GONE):
            directory = process.cwd()
        stopped = status in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
        return Seen(command_of(process), table.created(process), stopped, directory)
    return "hidden" if signal_reaches(pid) is not None else "gone"


def signal_reaches(pid: int) -> bool | None:
    """None when there is no such process."""
    try:
        os.kill(pid, 0)
    except PermissionError:
        return False
    except (ProcessLookupError, OverflowError):
        return None
    return True


def is_confined() -> bool:
    return kernel.pid_namespace() not in ("", _FIRST_NAMESPACE)


def table_is_foreign() -> bool:
    """/proc belongs to another PID namespace, so nothing in it is what its pid suggests."""
    with suppress(OSError):
        return os.readlink("/proc/self") != str(os.getpid())
    return False


def written_outside(path: str, pid: int) -> bool:
    """Whether the process that a file names may be running outside our PID namespace."""
    if not is_confined():
        return False
    first = inspect(1)
    if table_is_foreign() or (isinstance(first, Seen) and is_sandbox(first.command)):
        return True
    with suppress(OSError):
        absent = signal_reaches(pid) is None
        if identity := table.identify(1):
            # In this order, so that a delay between the two readings can only make the namespace younger.
            uptime = time.clock_gettime(_CLOCK_BOOTTIME)
            booted, written = time.time() - uptime, os.lstat(path).st_ctime
            if written < booted - _NAMESPACE_SLACK:
                return False
            if written < booted + identity.started + _NAMESPACE_SLACK * absent:
                return True
        return absent and _never_given_out(pid)
    return False


def is_shared_with_outside(path: str) -> bool:
    """Whether we are in a container, and the file is in a folder that was mounted into it."""
    if not is_confined():
        return False
    mounted_from, real = "/", f"{os.path.realpath(path)}/".replace(" ", "\\040")
    mounts = [
        line.split(" ")[3:5] for line in files.read("/proc/self/mountinfo", files.MIB).text.splitlines()
    ]
    for root, point in sorted(mounts, key=lambda mount: len(mount[1])):
        if point != "/" and real.startswith(f"{point}/"):
            mounted_from = root
    return mounted_from != "/"


def _never_given_out(pid: int) -> bool:
    """A namespace counts its pids up from 1. A running pid above the last shows that the count wrapped."""
    last, limit = (
        files.whole_number(files.first_line(f"/proc/sys/kernel/{name}"))
        for name in ("ns_last_pid", "pid_max")
    )
    return bool(last and limit and last < pid < limit and max(_pids(), default=0) <= last)


def sees_into(other: str) -> bool:
    """Whether every process of that PID namespace is in our process table."""
    if table_is_foreign() or not table.identify(1):
        return False
    return kernel.pid_namespace() == _FIRST_NAMESPACE or any(
        kernel.pid_namespace(pid) == other for pid in _pids()
    )


def known_inside_as(pid: int) -> Iterator[int]:
    """Our pids for the processes that have this pid in a namespace below ours."""
    for ours in _pids():
        with suppress(OSError), open(f"/proc/{ours}/status", "rb") as status:
            numbers = next((line.split()[1:] for line in status if line.startswith(b"NSpid:")), [])
            if len(numbers) > 1 and int(numbers[-1]) == pid:
                yield ours


def _pids() -> list[int]:
    with suppress(OSError):
        return [] if table_is_foreign() else [int(name) for name in os.listdir("/proc") if name.isdigit()]
    return []
