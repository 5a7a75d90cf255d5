"""Registering handlers in a project's settings files, reversibly and out of git's sight."""

import os

from fmstart.harnesses.record import Target
from fmstart.home.layout import Layout
from fmstart.install import blocks, disk, git, scope
from fmstart.install.harnesses import PAGES, RESTS, Handler
from fmstart.install.hookfile import HookFile, hook_file
from fmstart.install.ledger import Ledger, Record, fingerprint
from fmstart.install.plan import InstallError, Plan, Turn


def project_of(layout: Layout) -> str:
    """The folder that the harness is started in."""
    return layout.root if layout.checkout else layout.home


def _way_out(target: Target) -> str:
    """How to do without a file that must not show in `git status`; empty for one that may."""
    ways = {rest: f"leave out --harness {name}" for name, rest in RESTS.items()} | {PAGES: "pass --pages 0"}
    return ways.get(target, "")


class Registry:
    def __init__(self, plan: Plan, layout: Layout) -> None:
        self._plan = plan
        self._project = project_of(layout)
        self._ledger = Ledger(layout)
        self._tree = git.work_tree(self._project)
        self._hidden: dict[str, str] = {}
        self._inherited: list[str] = []
        """Files that we created and that now hold settings of the user's."""

    def file(self, target: Target) -> HookFile:
        return hook_file(target, self._project)

    def register(self, file: HookFile, wanted: list[Handler], change: str) -> bool:
        """Have `wanted` be all of our handlers in the file, and say whether that changes it."""
        if not wanted:
            return self._withdraw(file, change)
        way_out = _way_out(file.target)
        scope.require_own(file.target, self._project, way_out)
        record = self._ledger.records.get(file.target.name)
        created = file.data is None or bool(record and record.created)
        if changed := file.ours() != wanted:
            after = file.replaced(wanted)
            original = self._without_us(file)
            text = None if original is None else original.decode()
            record = Record(text, fingerprint(after), created, fingerprint(file.data))
            self._ledger.records[file.target.name] = record
            self._ledger.will_hold(file.path)
            turn = Turn.PAGES if file.target == PAGES else Turn.MAIN
            self._plan.put(file.path, file.data, after, change, turn, links=True)
        if self._tree and self._tree.entry(file.path):
            if way_out:
                raise InstallError(
                    f"git tracks {file.path}, so a hook there would leave the tree dirty. "
                    f"Untrack it with `git rm --cached`, or {way_out}."
                )
            if changed:
                self._plan.notes.append(f"git tracks {file.path}, which now holds paths of this machine.")
        elif created or way_out or not record:
            self._hidden[file.path] = way_out
        return changed

    def finish(self) -> None:
        self._ledger.save(self._plan)
        if self._tree:
            self._exclude(self._tree)

    def _withdraw(self, file: HookFile, change: str) -> bool:
        after = self._without_us(file)
        record = self._ledger.records.pop(file.target.name, None)
        if record and record.created and after is not None:
            self._inherited.append(file.path)
        self._plan.put(file.path, file.data, after, change, links=True)
        if after is None and file.data is not None and not record:
            self._plan.spare_folders.append(os.path.dirname(file.path))
        return after != file.data

    def _without_us(self, file: HookFile) -> bytes | None:
        record = self._ledger.records.get(file.target.name)
        original = record.original.encode() if record and record.original is not None else None
        if not file.ours():
            padded = original is not None and file.data == original.ljust(len(file.data or b""), disk.PADDING)
            return original if padded else file.data
        rest = original if record and record.describes(file.data) else file.replaced([])
        is_the_users = os.path.islink(file.path) or (record and not record.created)
        return file.target.bare if rest is None and is_the_users else rest

    def _exclude(self, tree: git.WorkTree) -> None:
        exclude = tree.shared("info/exclude")
        # One block for each project in each work tree, so that uninstalling one leaves the others hidden.
        key = f"{os.path.relpath(tree.own, tree.common)} {git.pattern(tree.name_of(self._project))}"
        hidden = [*self._hidden, self._ledger.path] if self._ledger.records else [*self._hidden]
        patterns = []
        for path in filter(tree.name_of, hidden):
            pattern, rule = git.pattern(tree.name_of(path)), tree.ignore_rule(path)
            if rule.startswith("!"):
                message = f"The ignore rule `{rule}` keeps {path} in `git status`."
                if way_out := self._hidden.get(path):
                    raise InstallError(f"{message} Remove that rule, or {way_out}.")
                self._plan.notes.append(message)
            elif rule in ("", pattern):
                patterns.append(pattern)
        # Showing such a file now would make the tree dirty, and firstmate would stop updating itself.
        listed = blocks.lines_of(exclude, key)
        leave = {git.pattern(tree.name_of(path)): path for path in self._inherited}
        leave = {pattern: path for pattern, path in leave.items() if pattern in listed}
        self._plan.notes += [
            f"{path} now holds settings of yours, so it stays, and so does its line in {exclude}."
            for path in leave.values()
        ]
        if leave or not set(patterns) <= set(listed):
            both = [*patterns, *(line for line in listed if line not in (*patterns, *leave))]
            change = "keep the hook files out of git status"
            blocks.put(self._plan, exclude, key, both, change, Turn.HIDE, leave=list(leave))
        blocks.put(self._plan, exclude, key, patterns, "remove the unused ignore rules", Turn.UNHIDE)
