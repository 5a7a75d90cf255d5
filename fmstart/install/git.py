"""What install asks of git, and the marked blocks of lines that it keeps in git's own files."""

import os
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fmstart.home import files
from fmstart.home.layout import GIT_REDIRECTS
from fmstart.install import disk
from fmstart.install.plan import InstallError, Phase, Plan, read
from fmstart.process import supervised
from fmstart.process.deadline import Deadline

TIMEOUT = 60
_LOCK_PATIENCE = 1
"""Seconds. A prompt's `git status`, or the git of a run that was just killed, holds a lock this briefly."""
_BOM = b"\xef\xbb\xbf"
_MADE_FILE = b"# fmstart made this file\n"
_MADE_FOLDER = b"# fmstart made this file and its folder\n"


class IndexEntry(NamedTuple):
    name: str
    mode: str
    blob: str
    ordinary: bool
    """Not in conflict, and not marked assume-unchanged or skip-worktree."""


class WorkTree(NamedTuple):
    top: str
    own: str
    """The git folder of this work tree alone."""
    common: str
    """The git folder that it shares with the repository's other work trees."""

    def shared(self, name: str) -> str:
        return os.path.join(self.common, name)

    @property
    def main_top(self) -> str:
        """The top of the main work tree, if this is a linked one and there is a main one."""
        linked = self.own != self.common and os.path.basename(self.common) == ".git"
        return os.path.dirname(self.common) if linked else ""

    def name_of(self, path: str) -> str:
        """As git names it; empty when it is outside this work tree."""
        real = Path(disk.true_path(path))
        return str(real.relative_to(self.top)) if real.is_relative_to(self.top) else ""

    def entry(self, path: str) -> IndexEntry | None:
        """None when the file is not tracked."""
        name = self.name_of(path)
        # git keeps a name's first spelling on a disk that ignores letter case.
        asked = f":(literal,icase){name}"
        listed = _git(self.top, "ls-files", "-z", "-v", "--stage", "--", asked) if name else ""
        for row in listed.split("\0")[:-1]:
            fields, _, spelled = row.partition("\t")
            if disk.same_file(os.path.join(self.top, spelled), path):
                tag, mode, blob, stage = fields.split()
                return IndexEntry(spelled, mode, blob, (tag, stage) == ("H", "0"))
        return None

    def filter_of(self, entry: IndexEntry) -> str:
        """The value of the file's `filter` attribute, `unspecified` when it has none."""
        return _git(self.top, "check-attr", "-z", "filter", "--", entry.name).split("\0")[2]

    def ignore_rule(self, path: str) -> str:
        """The pattern that settles whether the file is ignored; empty when none matches."""
        answer = _git(self.top, "check-ignore", "-v", f"./{self.name_of(path)}", also_fine=1)
        match = re.match(r".*?:\d+:(.*)\t", answer)
        return match[1] if match else ""

    def others(self) -> list[str]:
        lines = _git(self.top, "worktree", "list", "--porcelain").split("\n")
        tops = [line.removeprefix("worktree ") for line in lines if line.startswith("worktree ")]
        return [top for top in tops if not disk.same_file(top, self.top)]

    def require_idle(self) -> None:
        patience = Deadline(_LOCK_PATIENCE)
        for lock in (os.path.join(self.own, "index.lock"), self.shared("config.lock")):
            while os.path.lexists(lock):
                if patience.passed:
                    raise InstallError(
                        f"git is busy: {lock} exists. Try again, or remove it if no git is running."
                    )
                time.sleep(0.05)

    def misjudges(self, path: str) -> bool:
        """Whether git calls the file modified for its size alone, without having run the filter."""
        if not (entry := self.entry(path)) or not os.path.isfile(path):
            return False
        state = _git(self.top, "status", "--porcelain", "--", f":(literal){entry.name}")
        return (
            state[1:2] == "M"
            and (entry.mode == "100755") == bool(os.stat(path).st_mode & 0o100)
            and _git(self.top, "hash-object", "--", entry.name).strip() == entry.blob
        )

    def forget_size(self, path: str, *then: str) -> None:
        """Have git judge the file by its content. Entering the same blob again stages nothing."""
        if (entry := self.entry(path)) and entry.ordinary:
            _git(self.top, "update-index", "--cacheinfo", f"{entry.mode},{entry.blob},{entry.name}", *then)
            disk.adopt(os.path.join(self.own, "index"))

    def refresh(self, path: str) -> None:
        self.forget_size(path, "-q", "--unmerged", "--refresh")


def work_tree(folder: str) -> WorkTree | None:
    """None when `folder` is in no repository. One that git will not open is an error."""
    real = Path(os.path.realpath(folder))
    if not any(os.path.lexists(parent / ".git") for parent in (real, *real.parents)):
        return None
    try:
        lines = _git(str(real), "rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir").split("\n")
    except InstallError as error:
        if "not a git repository (or any" in str(error):
            return None
        raise
    return WorkTree(*(disk.true_path(str(real / line)) for line in lines[:3]))


def tracking_tree(path: str) -> WorkTree | None:
    """The work tree that tracks the file, or the file that it links to."""
    tree = work_tree(os.path.dirname(os.path.realpath(path))) if os.path.exists(path) else None
    return tree if tree and tree.entry(path) else None


def pattern(name: str) -> str:
    """For an ignore or attributes file. Their quoting rules differ, but `?` stands for a byte in both."""
    return "/" + re.sub(rb"[^\w./-]", b"?", os.fsencode(name)).decode()


def _git(folder: str, *args: str, also_fine: int = 0) -> str:
    env = {name: value for name, value in os.environ.items() if name not in GIT_REDIRECTS} | {"LC_ALL": "C"}
    # Asking must neither rewrite the index nor start git's file monitor.
    argv = ["git", "--no-optional-locks", "-c", "core.fsmonitor=", "-C", folder, *args]
    done = supervised.run_command(argv, env, TIMEOUT)
    if done.failure and done.failure.kind == "missing":
        raise InstallError(f"cannot run git ({done.failure.cause}). Put it on PATH.")
    if done.failure:
        raise InstallError(f"git {args[0]} in {folder} {done.failure.describe(TIMEOUT)}. Try again.")
    if done.status not in (0, also_fine):
        message = files.decode(done.stderr).strip()
        raise InstallError(f"git {args[0]} failed in {folder}. Fix this and try again: {message}")
    return os.fsdecode(done.stdout)


def block_lines(path: str, key: str) -> list[str]:
    match = _find_block(read(path) or b"", key)
    return os.fsdecode(match[1]).splitlines() if match else []


def put_block(
    plan: Plan,
    path: str,
    key: str,
    lines: list[str],
    change: str,
    phase: Phase = Phase.MAIN,
    leave: Sequence[str] = (),
) -> None:
    """Have the block `key` hold `lines`, or go if there are none. `leave` becomes the user's own lines.

    All of a repository's work trees share git's files, so what is needed to undo a change is kept in them.
    """
    before = plan.content(path)
    if before is None and not lines:
        return
    folder = os.path.dirname(path)
    data = before if before is not None else _MADE_FILE if os.path.isdir(folder) else _MADE_FOLDER
    marked = [f"# fmstart begin: {key}", *lines, f"# fmstart end: {key}"] if lines else []
    block = os.fsencode("".join(f"{line}\n" for line in [*leave, *marked]))
    # At the top, where a missing last newline does not matter.
    top = len(_BOM) if data.startswith(_BOM) else 0
    start, end = match.span() if (match := _find_block(data, key)) else (top, top)
    after = data[:start] + block + data[end:]
    if after == _MADE_FOLDER:
        plan.spare_folders.append(folder)
    plan.put(path, before, None if after in (_MADE_FILE, _MADE_FOLDER) else after, change, phase)


def _find_block(data: bytes, key: str) -> re.Match[bytes] | None:
    name = re.escape(os.fsencode(key))
    return re.search(rb"# fmstart begin: %b\r?\n((?:[^#\n].*\n)*)# fmstart end: %b\r?\n" % (name, name), data)
