"""Changing one file so that a kill leaves it old or new, and it keeps its owner, mode and links."""

import errno
import os
import stat
import unicodedata
from contextlib import suppress

from fmstart.home import store

PADDING = b" "
"""What a kill can leave at the end of a file that is written in place."""


def true_path(path: str) -> str:
    """With links resolved, and spelled as the disk spells it. macOS takes any letter case."""
    true = "/"
    for name in filter(None, os.path.realpath(path).split("/")):
        with suppress(OSError):
            status = os.stat(os.path.join(true, name))
            alike = (other for other in os.listdir(true) if _folded(other) == _folded(name))
            name = next((n for n in alike if os.path.samestat(os.lstat(os.path.join(true, n)), status)), name)
        true = os.path.join(true, name)
    return true


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def same_file(one: str, other: str) -> bool:
    """Also works for a file that does not exist yet."""
    try:
        return os.path.samefile(one, other)
    except OSError:
        return true_path(one) == true_path(other)


def missing_folders(path: str) -> list[str]:
    """The folders that must be made to hold `path`, outermost first."""
    folder = os.path.dirname(path)
    return [] if os.path.lexists(folder) else [*missing_folders(folder), folder]


def temporary_in(folder: str) -> str:
    """Where a new file is written when the staging folder is on another disk. A kill can leave it there."""
    return os.path.join(folder, ".fmstart-new")


def adopt(path: str, by: str = "") -> None:
    """Give what root has made to the owner of the folder `by`, by default the one that it is in."""
    if os.geteuid() == 0:
        owner = os.stat(by or os.path.dirname(path))
        # A container's root may not give files away.
        with suppress(OSError):
            os.lchown(path, owner.st_uid, owner.st_gid)


def make_folder(path: str, mode: int, staging: str) -> None:
    if os.geteuid() == 0:
        # Made elsewhere first, so that a kill never leaves a folder of root's in the user's home.
        os.mkdir(new := os.path.join(staging, store.token()), mode)
        adopt(new, os.path.dirname(path))
        with suppress(OSError):
            return os.rename(new, path)
    os.mkdir(path, mode)
    return adopt(path)


def write(path: str, data: bytes, old: os.stat_result | None, mode: int, staging: str, links: bool) -> None:
    """`mode` is for a new file. `links` makes the file's other names see the change too."""
    if old and links and old.st_nlink > 1:
        return _overwrite(path, data)
    try:
        return _replace(path, data, old, mode, os.path.join(staging, store.token()))
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
    return _replace(path, data, old, mode, temporary_in(os.path.dirname(path)))


def _replace(path: str, data: bytes, old: os.stat_result | None, mode: int, new: str) -> None:
    store.remove(new)
    try:
        with open(os.open(new, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else mode), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if old:
            # Anyone but root can keep only the group.
            for owner in (-1, old.st_uid):
                with suppress(OSError):
                    os.lchown(new, owner, old.st_gid)
            os.chmod(new, stat.S_IMODE(old.st_mode))
        else:
            adopt(new, os.path.dirname(path))
        os.replace(new, path)
    except OSError:
        store.remove(new)
        raise


def _overwrite(path: str, data: bytes) -> None:
    """One write covers all of the old text, so the file can be parsed at every moment."""
    with open(path, "r+b") as file:
        file.write(data.ljust(os.fstat(file.fileno()).st_size, PADDING))
        file.flush()
        os.ftruncate(file.fileno(), len(data))
