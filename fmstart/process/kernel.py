"""The few facts and switches of the kernel that psutil does not offer."""

import ctypes
import os
import sys
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36
_libc = ctypes.CDLL(None)
# Looked up once here, not in each of the forked processes that call it.
_prctl = _libc.prctl if sys.platform == "linux" else None


def adopt_orphans() -> None:
    """Keep this process's orphaned descendants below it, where a teardown finds them. Linux only."""
    if _prctl:
        _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def boot_id() -> str:
    if sys.platform == "darwin":
        value, size = ctypes.create_string_buffer(64), ctypes.c_size_t(64)
        _libc.sysctlbyname(b"kern.bootsessionuuid", value, ctypes.byref(size), None, ctypes.c_size_t(0))
        return value.value.decode()
    with suppress(OSError), open("/proc/sys/kernel/random/boot_id", "rb") as file:
        return file.read().decode().strip()
    return ""


def machine() -> str:
    """Host, boot and pid namespace: a recorded pid means the same only where all three do."""
    namespace = ""
    with suppress(OSError):
        namespace = os.readlink("/proc/self/ns/pid")
    return f"{os.uname().nodename} {boot_id()} {namespace}"
