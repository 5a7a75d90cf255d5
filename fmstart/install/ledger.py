"""What the settings files held before install, so that uninstall can give back the very bytes."""

import hashlib
import json
import os
from typing import NamedTuple

from fmstart.home import files
from fmstart.home.layout import Layout
from fmstart.home.store import DAMAGED, FORMAT, NewerFormatError, Store, stamp
from fmstart.install.disk import PADDING, missing_folders
from fmstart.install.plan import InstallError, Plan, Turn, read

NAME = "install.json"
MAX_PAGES = 31
_SHAPE: dict[str, type] = {"files": dict, "folders": list}


class Record(NamedTuple):
    original: str | None
    """The file without our handlers; None for no file. Only valid UTF-8 is ever changed, so text is exact."""
    written: str
    """A fingerprint of what install wrote, which tells whether anyone has edited the file since."""
    created: bool
    replaced: str = ""
    """A fingerprint of what install wrote over, which the file still holds if install was killed."""

    def describes(self, data: bytes | None) -> bool:
        return bool(
            {fingerprint(data), fingerprint(data and data.rstrip(PADDING))} & {self.written, self.replaced}
        )


def fingerprint(data: bytes | None) -> str:
    return hashlib.sha256(data or b"").hexdigest()


class Ledger:
    def __init__(self, layout: Layout, git_folder: str) -> None:
        """The number of pages is also kept in `git_folder`, if there is one, where `git clean` spares it."""
        self._home = layout.home
        self._store = Store.of(layout.state)
        self.path = self._store.path(NAME)
        try:
            fields = self._store.load(NAME, _SHAPE) or {}
        except NewerFormatError as error:
            raise InstallError(f"{error}. Upgrade fmstart.") from None
        self._damaged = not fields and os.path.lexists(self.path)
        self.records: dict[str, Record] = {}
        for name, record in fields.get("files", {}).items():
            match record:
                case {
                    "original": str() | None as original,
                    "written": str(written),
                    "created": bool(created),
                }:
                    self.records[name] = Record(original, written, created, str(record.get("replaced", "")))
        self._pages_copy = git_folder and os.path.join(git_folder, "fmstart-pages")
        copied = self._pages_copy and files.first_line(self._pages_copy)
        pages = files.whole_number(str(fields.get("pages", copied)))
        self.pages = None if pages is None else min(pages, MAX_PAGES)
        """How many were asked for. Without this, none asked for could not be told from all deleted."""
        # Relative, so that they hold when the home is moved or copied.
        self._folders = {folder for folder in fields.get("folders", []) if isinstance(folder, str)}

    @property
    def is_needed(self) -> bool:
        return bool(self.records) or self.pages is not None

    def will_hold(self, path: str) -> None:
        """Remember the folders that have to be made for `path`."""
        self._folders |= {os.path.relpath(folder, self._home) for folder in missing_folders(path)}

    def save(self, plan: Plan) -> None:
        before = read(self.path)
        if self._damaged:
            kept = self._store.path(f"{NAME}{DAMAGED}{stamp()}")
            plan.put(
                kept, read(kept), before, "keep the damaged record of the settings", Turn.RECORD, private=True
            )
        if copy := self._pages_copy:
            number = None if self.pages is None else b"%d\n" % self.pages
            plan.put(copy, read(copy), number, f"{'record' if number else 'forget'} the number of pages")
        if self.is_needed:
            self.will_hold(self.path)
            records = {name: record._asdict() for name, record in sorted(self.records.items())}
            fields = {"files": records, "folders": sorted(self._folders), "pages": self.pages}
            after = json.dumps({"format": FORMAT, **fields}) + "\n"
            plan.put(
                self.path,
                before,
                after.encode(),
                "record the settings as they were",
                Turn.RECORD,
                private=True,
            )
        else:
            plan.put(self.path, before, None, "remove the record of the settings", Turn.FORGET, private=True)
        plan.spare_folders += [os.path.normpath(os.path.join(self._home, name)) for name in self._folders]
