"""Reading one of the home's small files, which may be anything."""

import os
import stat

_LIMIT = 64 * 1024


def read_start(path: str) -> str:
    """The first 64 KiB of a regular file; empty for anything else."""
    try:
        # Looked at first, because merely opening a device can have effects.
        if not stat.S_ISREG(os.stat(path).st_mode):
            return ""
        # Non-blocking, in case it has become a FIFO since.
        fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        try:
            return os.read(fd, _LIMIT).decode("utf-8-sig", "replace")
        finally:
            os.close(fd)
    except OSError:
        return ""
