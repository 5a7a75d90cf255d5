"""Keeping a home's hook out of the settings that a harness uses for every project."""

import os
import pwd
from contextlib import suppress

from fmstart.harnesses.record import Target
from fmstart.install import disk
from fmstart.install.plan import InstallError


def require_own(target: Target, project: str, way_out: str) -> None:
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
                f"{way_out and f', or {way_out}'}."
            )


def _users_folders(project: str) -> list[str]:
    """Under sudo, HOME is root's, and the one that matters is the project's owner's."""
    folders = [os.path.expanduser("~")]
    with suppress(KeyError):
        folders.append(pwd.getpwuid(os.stat(project).st_uid).pw_dir)
    return folders
