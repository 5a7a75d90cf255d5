"""fmstart's own files: private, written atomically, marked with their format."""

import errno
import json
import os
import stat
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from fmstart.home import files

FORMAT = 1
TEXT_SUFFIX = f".v{FORMAT}.txt"
"""Plain text has no field for its format, so its name carries it."""
DAMAGED = ".damaged-"
TEMPORARY = ".tmp-"
_FOLDERS = ("runs", "digests")
_NOT_THE_FILES_FAULT = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)
_FEWEST_BYTES, _FEWEST_FILES = 64 * files.KIB, 16
"""The free room that a start needs on the disk."""


class NewerFormatError(Exception):
    """A later release wrote the file, so it is neither read nor replaced."""


def stamp() -> str:
    return time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())


def token() -> str:
    return os.urandom(4).hex()


def remove(path: str) -> None:
    """Remove a file if that can be done. Callers only tidy up, so a failure costs nothing."""
    with suppress(OSError):
        os.unlink(path)


def names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def age_of(path: str) -> float:
    """Seconds since the file was written; 0 when it has gone."""
    try:
        return time.time() - os.lstat(path).st_mtime
    except OSError:
        return 0.0


def remove_stale_temporaries(folder: str) -> None:
    """Remove what writes left behind when their processes were killed."""
    for name in names_in(folder):
        if name.startswith(TEMPORARY) and age_of(path := os.path.join(folder, name)) > 3600:
            remove(path)


def write_atomic(path: str, data: bytes, mode: int = 0o600) -> None:
    temporary = os.path.join(os.path.dirname(path), TEMPORARY + token())
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
        os.replace(temporary, path)
    except OSError:
        remove(temporary)
        raise


class Store:
    """A private folder. `notices` gathers what the reader should be told about damaged files."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.notices: list[str] = []
        self.on_damage: Callable[[str], None] | None = None

    @classmethod
    def of(cls, state: str) -> "Store":
        return cls(os.path.join(state, ".fmstart"))

    @classmethod
    def temporary(cls) -> "Store":
        """This user's folder outside any home, for runs that may not write to theirs."""
        base = os.environ.get("TMPDIR", "")
        usable = os.path.isabs(base) and len(os.fsencode(base)) < 150 and os.access(base, os.W_OK)
        folder = os.path.join(base if usable else "/tmp", f"fmstart-{os.getuid()}")
        with suppress(FileExistsError):
            os.mkdir(folder, 0o700)
        info = os.lstat(folder)
        if not stat.S_ISDIR(info.st_mode) or info.st_uid != os.getuid() or info.st_mode & 0o077:
            raise PermissionError(f"{folder} is not a private folder of this user")
        return cls(folder)

    def path(self, *names: str) -> str:
        return os.path.join(self.folder, *names)

    def ensure(self, *names: str) -> str:
        """Create the folder, and the named ones below it, and return the innermost."""
        for depth in range(len(names) + 1):
            folder = self.path(*names[:depth])
            if os.path.lexists(folder) and not os.path.isdir(folder):
                self._set_aside(folder)
            with suppress(FileExistsError):
                os.mkdir(folder, 0o700)
        return folder

    def inspect(self) -> None:
        """Set aside each folder and text file that is not what its name says."""
        for name in _FOLDERS:
            if os.path.lexists(self.path(name)):
                self.ensure(name)
        for folder in (self.folder, self.path("runs")):
            for name in names_in(folder):
                path = os.path.join(folder, name)
                if name.endswith(TEXT_SUFFIX) and not (
                    files.is_plain_file(path) and os.access(path, os.R_OK)
                ):
                    self._set_aside(path)

    def open_lock(self, name: str) -> int:
        """Open, or create, an empty file to `flock`."""
        path = self.path(name)
        if os.path.lexists(path) and not files.is_plain_file(path):
            self._set_aside(path)
        return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)

    def load(self, name: str, shape: Mapping[str, type], *, repair: bool = False) -> dict[str, Any] | None:
        """The file's fields, or None if it is missing or damaged. With `repair`, damage is set aside."""
        path = self.path(name)
        try:
            fields = json.loads(files.read_bytes(path, 2 * files.MIB))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            if repair and error.errno in _NOT_THE_FILES_FAULT:
                raise
            fields = None
        except (ValueError, RecursionError):
            fields = None
        if isinstance(fields, dict) and isinstance(version := fields.get("format"), int):
            if version > FORMAT:
                raise NewerFormatError(f"{path} was written by a newer fmstart and is left alone")
            if all(isinstance(fields.get(key), kind) for key, kind in shape.items()):
                return fields
        if repair:
            self._set_aside(path)
        return None

    def save(self, name: str, fields: Mapping[str, object]) -> None:
        self.ensure(*name.split("/")[:-1])
        write_atomic(self.path(name), json.dumps({"format": FORMAT, **fields}).encode() + b"\n")

    def _set_aside(self, path: str) -> None:
        kept = f"{path}{DAMAGED}{stamp()}-{token()}"
        try:
            os.rename(path, kept)
        except FileNotFoundError:
            return
        self.notices.append(f"DAMAGED: fmstart could not read one of its own files; it is kept as {kept}")
        if self.on_damage:
            self.on_damage(self.notices[-1])


def why_full(folder: str) -> str:
    """A message if the folder's disk is full. Empty when there is room, or trouble of another kind."""
    try:
        os.makedirs(folder, exist_ok=True)
        disk = os.statvfs(folder)
        # Some file systems have no count of files.
        if disk.f_files and disk.f_favail < _FEWEST_FILES:
            raise OSError(errno.ENOSPC, f"it has room for only {disk.f_favail} more files")
        # Only a write shows a quota.
        with open(path := os.path.join(folder, f".fmstart-room-{token()}"), "xb") as file:
            os.unlink(path)
            file.write(bytes(_FEWEST_BYTES))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return f"the disk that holds {folder} is full ({files.cause_of(error)}); free some space"
    return ""
