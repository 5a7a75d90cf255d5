"""What psutil does not offer: which machine and boot this is, and the adoption of orphans."""

import ctypes
import os
import sys
from binascii import crc32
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


def pid_namespace(pid: int | str = "self") -> str:
    """Empty where there are none, or it cannot be read."""
    try:
        return os.readlink(f"/proc/{pid}/ns/pid")
    except OSError:
        return ""


def host() -> str:
    """A name for this machine that lasts through a restart, and that no other machine has."""
    if sys.platform == "darwin":
        # A Mac takes its host name from the network that it is on, so the hardware's UUID stands in.
        uuid, patience = ctypes.create_string_buffer(16), (ctypes.c_long * 2)(1, 0)
        _libc.gethostuuid(uuid, patience)
        return f"Mac/{crc32(uuid.raw):08x}"
    # Both are needed: machines share names such as `ubuntu`, and clones of one image share an id.
    with suppress(OSError), open("/etc/machine-id", "rb") as file:
        return f"{os.uname().nodename}/{crc32(file.read()):08x}"
    return os.uname().nodename


def is_this_host(stored: str) -> bool:
    """Records of 0.2.0 have the bare host name, or `a Mac` for any Mac."""
    return stored in (host(), "a Mac" if sys.platform == "darwin" else os.uname().nodename)


def machine() -> str:
    """What to store beside a pid: the host, the boot and the PID namespace. See `is_this_machine`."""
    return f"{host()} {boot_id()} {pid_namespace()}"


def is_this_machine(stored: object) -> bool:
    """Whether a pid that was stored beside this value of `machine()` means the same process here."""
    match str(stored).rsplit(" ", 2):
        case [name, boot, namespace] if (boot, namespace) == (boot_id(), pid_namespace()):
            # A boot's id is random, so it tells the machine too, whatever that is called by now.
            return bool(boot) or is_this_host(name)
    return False
