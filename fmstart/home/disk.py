"""Whether a folder's disk has room for what a start writes."""

import errno
import os

from fmstart.home import files

_FEWEST_BYTES = 64 * files.KIB
_FEWEST_FILES = 16
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


def why_full(folder: str) -> str:
    """Empty when there is room, and when the trouble is of another kind."""
    try:
        os.makedirs(folder, exist_ok=True)
        found = os.statvfs(folder)
        # Some file systems have no count of files.
        if found.f_files and found.f_favail < _FEWEST_FILES:
            raise OSError(errno.ENOSPC, f"it has room for only {found.f_favail} more files")
        # Only a write shows a quota.
        with open(path := os.path.join(folder, f".fmstart-room-{os.urandom(4).hex()}"), "xb") as file:
            os.unlink(path)
            file.write(bytes(_FEWEST_BYTES))
    except OSError as error:
        if error.errno in _NO_ROOM:
            return f"the disk that holds {folder} is full ({files.cause_of(error)}); free some space"
    return ""
