"""What install asks of git."""

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from fmstart.home import files
from fmstart.home.layout import GIT_REDIRECTS
from fmstart.install.plan import InstallError

TIMEOUT = 60


class IndexEntry(NamedTuple):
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

    def name_of(self, path: str) -> str:
        """As git names it; empty when it is outside this work tree."""
        real = Path(os.path.realpath(path))
        return str(real.relative_to(self.top)) if real.is_relative_to(self.top) else ""

    def entry(self, path: str) -> IndexEntry | None:
        """None when the file is not tracked."""
        name = self.name_of(path)
        listed = _git(self.top, "ls-files", "-z", "-v", "--stage", "--", f":(literal){name}") if name else ""
        if not listed:
            return None
        tag, mode, blob, stage = listed.partition("\t")[0].split()
        return IndexEntry(mode, blob, (tag, stage) == ("H", "0"))

    def filter_of(self, path: str) -> str:
        """The value of the file's `filter` attribute, `unspecified` when it has none."""
        return _git(self.top, "check-attr", "-z", "filter", "--", self.name_of(path)).split("\0")[2]

    def ignore_rule(self, path: str) -> str:
        """The pattern that settles whether the file is ignored; empty when none matches."""
        asked = f"./{self.name_of(path)}\0"
        answer = _git(self.top, "check-ignore", "-z", "-v", "-n", "--stdin", stdin=asked, also_fine=1)
        return answer.split("\0")[2]

    def others(self) -> list[str]:
        lines = _git(self.top, "worktree", "list", "--porcelain").split("\n")
        tops = [line.removeprefix("worktree ") for line in lines if line.startswith("worktree ")]
        return [top for top in tops if os.path.realpath(top) != self.top]

    def require_idle(self) -> None:
        for lock in (os.path.join(self.own, "index.lock"), self.shared("config.lock")):
            if os.path.lexists(lock):
                raise InstallError(
                    f"git is busy: {lock} exists. Try again, or remove it if no git is running."
                )

    def look_again(self, path: str) -> None:
        """Have git compare the file's content afresh, staging nothing.

        git calls a file modified whenever its size differs from the one in the index, without running any
        filter. Entering the same blob again makes it forget that size.
        """
        if (entry := self.entry(path)) and entry.ordinary:
            same = f"{entry.mode},{entry.blob},{self.name_of(path)}"
            _git(self.top, "update-index", "--cacheinfo", same, "-q", "--unmerged", "--refresh")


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
    return WorkTree(*(os.path.realpath(real / line) for line in lines[:3]))


def pattern(name: str) -> str:
    """For an ignore or attributes file. Their quoting rules differ, but `?` stands for a byte in both."""
    return "/" + re.sub(rb"[^\w./-]", b"?", os.fsencode(name)).decode()


def _git(folder: str, *args: str, stdin: str = "", also_fine: int = 0) -> str:
    env = {name: value for name, value in os.environ.items() if name not in GIT_REDIRECTS} | {"LC_ALL": "C"}
    try:
        done = subprocess.run(
            ["git", "-C", folder, *args],
            input=os.fsencode(stdin),
            capture_output=True,
            env=env,
            timeout=TIMEOUT,
        )
    except OSError as error:
        raise InstallError(f"cannot run git ({files.cause_of(error)}). Put it on PATH.") from None
    except subprocess.TimeoutExpired:
        raise InstallError(f"git {args[0]} in {folder} took more than {TIMEOUT} s. Try again.") from None
    if done.returncode not in (0, also_fine):
        said = files.decode(done.stderr).strip()
        raise InstallError(f"git {args[0]} failed in {folder}. Fix this and try again: {said}")
    return os.fsdecode(done.stdout)
