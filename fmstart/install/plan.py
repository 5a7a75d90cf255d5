"""Changes to files: gathered first, then made in an order in which any step can be the last."""

import fcntl
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

from fmstart.home import files
from fmstart.install import disk

FILE_LIMIT = 4 * files.MIB


class InstallError(Exception):
    """The message gives the cause and what to do."""


class Phase(IntEnum):
    """When an edit is made. Edits of one phase keep the order in which they were planned."""

    ADD_IGNORE_RULES = 1
    """Ignore rules come before the files that they hide, and go after them."""
    WRITE_BACKUP = 2
    """The backup of the settings comes before they change, and goes after they are restored."""
    MAIN = 3
    REMOVE_BACKUP = 4
    REMOVE_IGNORE_RULES = 5


class Edit(NamedTuple):
    path: str
    """With symlinks resolved, so that replacing the file keeps them."""
    before: bytes | None
    after: bytes | None
    change: str
    phase: Phase
    old: os.stat_result | None
    private: bool
    links: bool


def read(path: str) -> bytes | None:
    """None when there is no such file."""
    try:
        return files.read_bytes(path, FILE_LIMIT)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InstallError(f"cannot read {path} ({files.cause_of(error)}). Fix it or move it away.") from None


class Plan:
    def __init__(self, staging: str) -> None:
        """New files are written in the folder `staging`, which exists only until every edit is made."""
        self.notes: list[str] = []
        self.spare_folders: list[str] = []
        """Folders to remove at the end, if they are empty."""
        self.repairs: list[str] = []
        """Changes that are no edit of a file."""
        self.first_step: Callable[[], None] = lambda: None
        self.last_step: Callable[[], None] = lambda: None
        """Runs once the files are in place, and again if they had to be put back."""
        self._staging = staging
        self._edits: list[Edit] = []
        self._planned: dict[str, bytes | None] = {}

    @property
    def changes(self) -> list[str]:
        return [*self.repairs, *(edit.change for edit in self._edits)]

    def content(self, path: str) -> bytes | None:
        """What the file holds after the edits that are planned so far."""
        return self._planned[path] if path in self._planned else read(path)

    def put(
        self,
        path: str,
        before: bytes | None,
        after: bytes | None,
        change: str,
        phase: Phase = Phase.MAIN,
        *,
        private: bool = False,
        links: bool = False,
    ) -> None:
        """Have `path`, which holds `before`, hold `after`. None stands for no file."""
        if before == after:
            return
        if after and len(after) > FILE_LIMIT:
            raise InstallError(
                f"{path} would grow past {files.size_name(FILE_LIMIT)}, which uninstall could not read. "
                "Make the harness's settings smaller."
            )
        real = os.path.realpath(path)
        if any(disk.same_file(path, other) for other in self._planned.keys() - {path}):
            raise InstallError(
                f"{path} is a link to another file that fmstart changes. Make it a plain file."
            )
        for folder in map(os.path.dirname, ([*disk.missing_folders(real), real][0], self._staging)):
            if not os.access(folder, os.W_OK | os.X_OK):
                raise InstallError(f"cannot write in {folder}. Fix its permissions, or run as its owner.")
        old = os.stat(real) if os.path.exists(real) else None
        if old and os.geteuid() not in (0, old.st_uid, os.stat(os.path.dirname(real)).st_uid):
            raise InstallError(f"{path} belongs to another user, who would lose it. Run as its owner.")
        self._planned[path] = after
        self._edits.append(Edit(real, before, after, f"{change}: {path}", phase, old, private, links))
        self._edits.sort(key=lambda edit: edit.phase)

    def apply(self) -> None:
        if not self.changes:
            return
        guard = os.open(os.path.dirname(self._staging), os.O_RDONLY)
        try:
            # Two runs would clear each other's staging folder. NFS locks no folder, and goes without.
            with suppress(OSError):
                fcntl.flock(guard, fcntl.LOCK_EX)
            self._apply()
        finally:
            os.close(guard)

    def _apply(self) -> None:
        done: list[Edit] = []
        made: list[str] = []
        mending = os.path.isdir(self._staging)
        os.makedirs(self._staging, 0o700, exist_ok=True)
        disk.adopt(self._staging)
        try:
            self.first_step()
            for edit in self._edits:
                self._make(edit, made)
                done.append(edit)
            self.last_step()
        except BaseException:
            if self._undo(done, made) and not mending:
                shutil.rmtree(self._staging)
            raise
        _prune(self.spare_folders)
        shutil.rmtree(self._staging)

    def _undo(self, done: list[Edit], made: list[str]) -> bool:
        """False when a file could not be put back."""
        try:
            for edit in reversed(done):
                self._write(edit, edit.before)
        except OSError:
            return False
        _prune(made)
        with suppress(InstallError):
            self.last_step()
        return True

    def _make(self, edit: Edit, made: list[str]) -> None:
        if read(edit.path) != edit.before:
            raise InstallError(f"another program has just changed {edit.path}. Try again.")
        try:
            for folder in disk.missing_folders(edit.path):
                private = edit.private and folder == os.path.dirname(edit.path)
                disk.make_folder(folder, 0o700 if private else 0o777, self._staging)
                made.append(folder)
            self._write(edit, edit.after)
        except OSError as error:
            raise InstallError(
                f"cannot write {edit.path} ({files.cause_of(error)}). Fix that and try again."
            ) from None

    def _write(self, edit: Edit, data: bytes | None) -> None:
        if data is None:
            os.unlink(edit.path)
        else:
            disk.write(edit.path, data, edit.old, 0o600 if edit.private else 0o666, self._staging, edit.links)


def _prune(folders: list[str]) -> None:
    for folder in sorted(folders, key=len, reverse=True):
        with suppress(OSError):
            os.rmdir(folder)
