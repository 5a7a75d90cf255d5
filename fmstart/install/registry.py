"""Registering handlers in a project's settings files, reversibly and out of git's sight.

The ledger keeps what those files held before, so that uninstall can give back the very bytes.
"""

import hashlib
import json
import os
import pwd
import tomllib
from contextlib import suppress
from typing import NamedTuple

from fmstart.harnesses.record import HookTarget
from fmstart.home import files
from fmstart.home.layout import Layout
from fmstart.home.store import DAMAGED, FORMAT, NewerFormatError, Store, stamp
from fmstart.install import disk, formats, git
from fmstart.install.commands import Installation
from fmstart.install.handlers import Handler, digest_command, digest_handler, portable_handler
from fmstart.install.hookfile import HookFile, hook_file
from fmstart.install.plan import InstallError, Phase, Plan, read

_KEPT_VISIBLE = "The ignore rule `{}` keeps {} in `git status`."
_LEDGER = "install.json"
MAX_PAGES = 31
_SHAPE: dict[str, type] = {"files": dict, "folders": list}


def project_of(layout: Layout) -> str:
    """The folder that the harness is started in."""
    return layout.root if layout.checkout else layout.home


class Registry:
    def __init__(self, plan: Plan, layout: Layout) -> None:
        self._plan = plan
        self._project = project_of(layout)
        self._tree = tree = git.work_tree(self._project)
        is_top = tree and tree.name_of(self._project) == "."
        self.ledger = Ledger(layout, tree.own if tree and is_top else "")
        self._hidden: list[str] = []
        self._inherited: list[str] = []
        """Files that we created and that now hold settings of the user's."""

    def file(self, target: HookTarget) -> HookFile:
        return hook_file(target, self._project)

    def was_installed(self, target: HookTarget) -> bool:
        """The file or the ledger may have been deleted since. `git clean` takes both, but no ignore rule."""
        file, tree = self.file(target), self._tree
        if tree and git.pattern(tree.name_of(file.path)) in git.block_lines(*self._ignore_block(tree)):
            return True
        return target.name in self.ledger.backups or file.is_marked()

    def register(self, target: HookTarget, wanted: list[Handler], change: str, remedy: str = "") -> None:
        """For a file that must not show in `git status`. `remedy` says how to do without the file."""
        file, otherwise = self.file(target), remedy and f", or {remedy}"
        _require_own(target, self._project, otherwise)
        if git.tracking_tree(file.path):
            raise InstallError(
                f"git tracks {file.path}, so a change there would leave the tree dirty. "
                f"Untrack it with `git rm --cached`{otherwise}."
            )
        if (rule := self._ignore_rule(file.path)).startswith("!"):
            raise InstallError(f"{_KEPT_VISIBLE.format(rule, file.path)} Remove that rule{otherwise}.")
        self._write(file, wanted, change)
        self._hidden.append(file.path)

    def register_digest(self, target: HookTarget, ours: Installation, home: str) -> None:
        """In a file that git may commit, the handler is portable and the local paths go into a launcher."""
        file, change = self.file(target), f"register the {target.name} hook"
        _require_own(target, self._project, "")
        if self._may_be_committed(file):
            inside = self._tree.name_of(self._project) if self._tree else None
            if self._write(file, [portable_handler(target, inside)], change):
                self._plan.notes.append(
                    f"git sees {file.path}. Its new hook holds no path of this machine, so you may commit it."
                )
            self._put_launcher(file, f"{digest_command(target, ours, home)}\n".encode())
        else:
            self._write(file, [digest_handler(target, ours, home)], change)
            self._put_launcher(file, None)
            self._hidden.append(file.path)
        if file.hand_written():
            self._plan.notes.append(f"{file.path} also calls fmstart from a hook of yours. Remove that one.")

    def withdraw(self, target: HookTarget, change: str) -> None:
        file = self.file(target)
        after = self._without_us(file)
        backup = self.ledger.backups.pop(target.name, None)
        if backup and backup.created and after is not None:
            self._inherited.append(file.path)
        self._plan.put(file.path, file.data, after, change, links=True)
        self._put_launcher(file, None)
        if after is None and file.data is not None and not backup:
            self._plan.spare_folders.append(os.path.dirname(file.path))

    def finish(self) -> None:
        self.ledger.save(self._plan)
        if self._tree:
            self._exclude(self._tree)

    def _write(self, file: HookFile, wanted: list[Handler], change: str) -> bool:
        """Have `wanted` be all of our handlers in the file, and say whether that changes it."""
        if file.holds(wanted):
            return False
        target, after, original = file.target, file.replaced(wanted), self._without_us(file)
        self._plan.put(file.path, file.data, after, change, links=True)
        backup = self.ledger.backups.get(target.name)
        created = file.data is None or bool(backup and backup.created)
        text = None if original is None else original.decode()
        self.ledger.backups[target.name] = Backup(text, fingerprint(after), created, fingerprint(file.data))
        self.ledger.will_hold(file.path)
        self._plan.notes += [target.trust] if wanted and target.trust else []
        self._plan.notes += [
            f"{file.path} keeps your own setting, but a fleet needs {key} = {json.dumps(value)}."
            for key, value in target.settings
            if formats.value_in(tomllib.loads((after or b"").decode()), key) != value
        ]
        return True

    def _put_launcher(self, file: HookFile, code: bytes | None) -> None:
        if code:
            self.ledger.will_hold(file.launcher)
            self._hidden.append(file.launcher)
        change, phase = ("write", Phase.WRITE_BACKUP) if code else ("remove", Phase.REMOVE_BACKUP)
        self._plan.put(
            file.launcher, read(file.launcher), code, f"{change} the launcher", phase, private=True
        )

    def _may_be_committed(self, file: HookFile) -> bool:
        """Install hides a file that it creates, but none of the user's."""
        if git.tracking_tree(file.path):
            return True
        if not self._tree or not self._tree.name_of(file.path):
            return False
        backup, rule = self.ledger.backups.get(file.target.name), self._ignore_rule(file.path)
        is_the_users = file.data is not None and not (backup and backup.created)
        return rule.startswith("!") or (is_the_users and not rule)

    def _ignore_rule(self, path: str) -> str:
        return self._tree.ignore_rule(path) if self._tree and self._tree.name_of(path) else ""

    def _without_us(self, file: HookFile) -> bytes | None:
        backup = self.ledger.backups.get(file.target.name)
        original = backup.original.encode() if backup and backup.original is not None else None
        if not file.is_marked():
            padded = original is not None and file.data == original.ljust(len(file.data or b""), disk.PADDING)
            return original if padded else file.data
        rest = original if backup and backup.describes(file.data) else file.replaced(None)
        is_the_users = os.path.islink(file.path) or (backup and not backup.created)
        return file.target.bare if rest is None and is_the_users else rest

    def _ignore_block(self, tree: git.WorkTree) -> tuple[str, str]:
        """The file and the key. Each project has its own block, so uninstalling one leaves the others."""
        key = f"{os.path.relpath(tree.own, tree.common)} {git.pattern(tree.name_of(self._project))}"
        return tree.shared("info/exclude"), key

    def _exclude(self, tree: git.WorkTree) -> None:
        exclude, key = self._ignore_block(tree)
        hidden = [*self._hidden, self.ledger.path] if self.ledger.is_needed else self._hidden
        patterns = []
        for path in filter(tree.name_of, hidden):
            pattern, rule = git.pattern(tree.name_of(path)), tree.ignore_rule(path)
            if rule.startswith("!"):
                self._plan.notes.append(_KEPT_VISIBLE.format(rule, path))
            elif rule in ("", pattern):
                patterns.append(pattern)
        # Showing such a file now would make the tree dirty, and firstmate would stop updating itself.
        listed = git.block_lines(exclude, key)
        leave = {git.pattern(tree.name_of(path)): path for path in self._inherited}
        leave = {pattern: path for pattern, path in leave.items() if pattern in listed}
        self._plan.notes += [
            f"{path} now holds settings of yours, so it stays, and so does its line in {exclude}."
            for path in leave.values()
        ]
        if leave or not set(patterns) <= set(listed):
            both = [*patterns, *(line for line in listed if line not in (*patterns, *leave))]
            change = "keep the hook files out of git status"
            git.put_block(self._plan, exclude, key, both, change, Phase.ADD_IGNORE_RULES, leave=list(leave))
        git.put_block(
            self._plan, exclude, key, patterns, "remove the unused ignore rules", Phase.REMOVE_IGNORE_RULES
        )


def _require_own(target: HookTarget, project: str, otherwise: str) -> None:
    """Refuse the settings that a harness uses for every project."""
    path = os.path.join(project, target.file)
    shared = [os.path.join(folder, target.file) for folder in _users_folders(project)]
    if moved := os.environ.get(target.user_variable):
        shared.append(os.path.join(moved, os.path.basename(target.file)))
    for other in shared:
        if disk.same_file(path, other):
            which = "is" if path == other else f"is also {other},"
            raise InstallError(
                f"{path} {which} among the user's settings for every project, where a hook would make any "
                "session take this home's lock. Give the home a folder and settings of its own"
                f"{otherwise}."
            )


def _users_folders(project: str) -> list[str]:
    """Under sudo, HOME is root's, and the one that matters is the project's owner's."""
    folders = [os.path.expanduser("~")]
    with suppress(KeyError):
        folders.append(pwd.getpwuid(os.stat(project).st_uid).pw_dir)
    return folders


class Backup(NamedTuple):
    original: str | None
    """The file without our handlers; None for no file. Only valid UTF-8 is ever changed, so text is exact."""
    written: str
    """A fingerprint of what install wrote, which tells whether anyone has edited the file since."""
    created: bool
    replaced: str = ""
    """A fingerprint of what install wrote over, which the file still holds if install was killed."""

    def describes(self, data: bytes | None) -> bool:
        return bool(
            {fingerprint(data), fingerprint(data and data.rstrip(disk.PADDING))}
            & {self.written, self.replaced}
        )


def fingerprint(data: bytes | None) -> str:
    return hashlib.sha256(data or b"").hexdigest()


class Ledger:
    def __init__(self, layout: Layout, git_folder: str) -> None:
        """The number of pages is also kept in `git_folder`, if there is one, where `git clean` spares it."""
        self._home = layout.home
        self._store = Store.of(layout.state)
        self.path = self._store.path(_LEDGER)
        try:
            fields = self._store.load(_LEDGER, _SHAPE) or {}
        except NewerFormatError as error:
            raise InstallError(f"{error}. Upgrade fmstart.") from None
        self._damaged = not fields and os.path.lexists(self.path)
        self.backups: dict[str, Backup] = {}
        for name, backup in fields.get("files", {}).items():
            match backup:
                case {
                    "original": str() | None as original,
                    "written": str(written),
                    "created": bool(created),
                }:
                    self.backups[name] = Backup(original, written, created, str(backup.get("replaced", "")))
        self._pages_copy = git_folder and os.path.join(git_folder, "fmstart-pages")
        copied = self._pages_copy and files.first_line(self._pages_copy)
        pages = files.whole_number(str(fields.get("pages", copied)))
        self.pages = None if pages is None else min(pages, MAX_PAGES)
        """How many were asked for. Without this, none asked for could not be told from all deleted."""
        # Relative, so that they hold when the home is moved or copied.
        self._folders = {folder for folder in fields.get("folders", []) if isinstance(folder, str)}

    @property
    def is_needed(self) -> bool:
        return bool(self.backups) or self.pages is not None

    def will_hold(self, path: str) -> None:
        """Remember the folders that have to be made for `path`."""
        self._folders |= {os.path.relpath(folder, self._home) for folder in disk.missing_folders(path)}

    def save(self, plan: Plan) -> None:
        before = read(self.path)
        if self._damaged:
            kept = self._store.path(f"{_LEDGER}{DAMAGED}{stamp()}")
            plan.put(
                kept,
                read(kept),
                before,
                "keep the damaged record of the settings",
                Phase.WRITE_BACKUP,
                private=True,
            )
        if copy := self._pages_copy:
            number = None if self.pages is None else b"%d\n" % self.pages
            plan.put(copy, read(copy), number, f"{'record' if number else 'forget'} the number of pages")
        if self.is_needed:
            self.will_hold(self.path)
            backups = {name: backup._asdict() for name, backup in sorted(self.backups.items())}
            fields = {"files": backups, "folders": sorted(self._folders), "pages": self.pages}
            after = json.dumps({"format": FORMAT, **fields}) + "\n"
            plan.put(
                self.path,
                before,
                after.encode(),
                "record the settings as they were",
                Phase.WRITE_BACKUP,
                private=True,
            )
        else:
            plan.put(
                self.path,
                before,
                None,
                "remove the record of the settings",
                Phase.REMOVE_BACKUP,
                private=True,
            )
        plan.spare_folders += [os.path.normpath(os.path.join(self._home, name)) for name in self._folders]
