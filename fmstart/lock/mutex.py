"""firstmate's mutex: a symlink to a private directory that holds the owner's pid. Its scripts share it."""

import os
from contextlib import suppress

from fmstart.home import files, store
from fmstart.lock import sight

STEAL = ".steal"
_OWNER_FILES = ("pid", "fm-home", "pid-identity", "role", "watcher-path")


class Mutex:
    def __init__(self, path: str) -> None:
        folder, name = os.path.split(path)
        self.path = os.path.join(os.path.realpath(folder), name)
        self._owner = ""

    def holder(self) -> int | None:
        return files.whole_number(files.first_line(os.path.join(self.path, "pid")))

    def try_acquire(self, despite: int | None = None) -> bool:
        """`despite` is a holder to take it from. Raises OSError when the directory cannot be written."""
        if self._create():
            return True
        seen = self._link_and_pid()
        if not self._is_stale(despite):
            return False
        # A dead stealer's own link is stolen in the same way, one level down.
        steal = Mutex(self.path + STEAL)
        if not steal.try_acquire():
            return False
        try:
            if self._link_and_pid() != seen or not self._is_stale(despite):
                return False
            self._clear()
            return self._create(stealing=True)
        finally:
            steal.release()

    def release(self) -> None:
        if self._owner and self._link_and_pid() == (self._owner, os.getpid()):
            self._clear()
        self._owner = ""

    def _link_and_pid(self) -> tuple[str, int | None]:
        try:
            target = os.path.join(os.path.dirname(self.path), os.readlink(self.path))
        except OSError:
            target = ""
        return target, self.holder()

    def _is_stale(self, despite: int | None) -> bool:
        if not os.path.lexists(self.path):
            # Free, yet we could not take it: only a stealer can be in the way, and it may be dead.
            return os.path.lexists(self.path + STEAL)
        if pid := self.holder():
            ended = pid == os.getpid() or sight.inspect(pid) in ("gone", "zombie")
            return pid == despite or (ended and not sight.written_outside(self.path, pid))
        patience = max(2, files.whole_number(os.environ.get("FM_LOCK_STALE_AFTER", "")) or 0)
        return store.age_of(self.path) >= patience

    def _create(self, stealing: bool = False) -> bool:
        owner = f"{self.path}.owner.{store.token()}"
        os.mkdir(owner, 0o700)
        try:
            with open(os.path.join(owner, "pid"), "x") as file:
                file.write(f"{os.getpid()}\n")
            with suppress(FileExistsError):
                os.symlink(owner, self.path)
            if self._link_and_pid()[0] == owner:
                if stealing or not os.path.lexists(self.path + STEAL):
                    self._owner = owner
                else:
                    os.unlink(self.path)
        finally:
            if self._owner != owner:
                _remove_owner(owner)
        return self._owner == owner

    def _clear(self) -> None:
        target = self._link_and_pid()[0]
        if os.path.isdir(self.path) and not target:
            _remove_owner(self.path)
            return
        with suppress(FileNotFoundError):
            os.unlink(self.path)
        if os.path.basename(target).startswith(os.path.basename(self.path) + ".owner."):
            _remove_owner(target)


def _remove_owner(folder: str) -> None:
    for name in _OWNER_FILES:
        store.remove(os.path.join(folder, name))
    # A shell contender that lost can have left a link in here.
    with suppress(OSError):
        os.rmdir(folder)
