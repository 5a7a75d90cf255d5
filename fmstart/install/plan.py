"""Changes to files: gathered first, then made all together or not at all."""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from fmstart.home import files
from fmstart.store import write_atomic

FILE_LIMIT = 4 * files.MIB


class InstallError(Exception):
    """The message gives the cause and what to do."""


class Edit(NamedTuple):
    path: str
    """With symlinks resolved, so that replacing the file keeps them."""
    before: bytes | None
    after: bytes | None
    mode: int | None
    private: bool


def read(path: str) -> bytes | None:
    """None when there is no such file."""
    try:
        return files.read_bytes(path, FILE_LIMIT)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InstallError(f"cannot read {path} ({files.cause_of(error)}). Fix it or move it away.") from None


def missing_folders(path: str) -> list[str]:
    """The folders that must be made to hold `path`, outermost first."""
    folder = os.path.dirname(path)
    return [] if os.path.lexists(folder) else [*missing_folders(folder), folder]


class Plan:
    def __init__(self) -> None:
        self.changes: list[str] = []
        self.notes: list[str] = []
        self.spare_folders: list[str] = []
        """Removed at the end, if they are empty."""
        self.last_step: Callable[[], None] | None = None
        """Runs once the files are in place, and again if they had to be put back."""
        self._edits: list[Edit] = []

    def put(
        self, path: str, before: bytes | None, after: bytes | None, change: str, *, private: bool = False
    ) -> None:
        """Have `path`, which now holds `before`, hold `after`. None stands for no file."""
        if before == after:
            return
        real = os.path.realpath(path)
        if any(edit.path == real for edit in self._edits):
            raise InstallError(
                f"{path} is a link to another file that fmstart changes. Make it a plain file."
            )
        folder = os.path.dirname([*missing_folders(real), real][0])
        if not os.access(folder, os.W_OK | os.X_OK):
            raise InstallError(f"cannot write in {folder}. Fix its permissions, or run as its owner.")
        mode = None if before is None else stat.S_IMODE(os.stat(real).st_mode)
        # Private files are records of what the other edits replace, so they are made first and go last.
        self._edits.insert(
            0 if private and after is not None else len(self._edits), Edit(real, before, after, mode, private)
        )
        self.changes.append(f"{change}: {path}")

    def apply(self) -> None:
        done: list[Edit] = []
        made: list[str] = []
        try:
            for edit in self._edits:
                _make(edit, made)
                done.append(edit)
            if self.last_step:
                self.last_step()
        except BaseException:
            self._undo(done, made)
            raise
        _prune(self.spare_folders)

    def _undo(self, done: list[Edit], made: list[str]) -> None:
        for edit in reversed(done):
            with suppress(OSError):
                _write(edit, edit.before)
        _prune(made)
        if self.last_step:
            with suppress(InstallError):
                self.last_step()


def _make(edit: Edit, made: list[str]) -> None:
    if read(edit.path) != edit.before:
        raise InstallError(f"another program has just changed {edit.path}. Try again.")
    try:
        for folder in missing_folders(edit.path):
            os.mkdir(folder, 0o700 if edit.private and folder == os.path.dirname(edit.path) else 0o777)
            made.append(folder)
        _write(edit, edit.after)
    except OSError as error:
        raise InstallError(
            f"cannot write {edit.path} ({files.cause_of(error)}). Fix that and try again."
        ) from None


def _write(edit: Edit, data: bytes | None) -> None:
    if data is None:
        os.unlink(edit.path)
    elif edit.mode is None:
        write_atomic(edit.path, data, 0o600 if edit.private else 0o666)
    else:
        write_atomic(edit.path, data, edit.mode)
        # The umask may have taken bits away.
        os.chmod(edit.path, edit.mode)


def _prune(folders: list[str]) -> None:
    for folder in sorted(folders, key=len, reverse=True):
        with suppress(OSError):
            os.rmdir(folder)
