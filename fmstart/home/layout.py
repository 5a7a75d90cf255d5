"""Where the home, the root and the checkout's scripts are."""

import os
import stat
from collections.abc import Iterator, Mapping
from typing import NamedTuple

LOCK_SCRIPT = "fm-lock.sh"
DIGEST_SCRIPT = "fm-session-start.sh"
NETWORK_STATUS = ".startup-network.status"
SECONDMATE_MARKER = ".fm-secondmate-home"
GIT_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
"""Set inside git's hooks and aliases, where they would point our calls at some other repository."""
CONTEXT_FILES = ("projects.md", "secondmates.md", "captain.md", "captain-shared.md", "learnings.md")
_ONLY_IN_NEWER = ("fm-afk-contract.sh", "fm-branch-outcome.sh", "fm-home-summary-refresh.sh", "fm-lease.sh")
_FLEET_SUFFIXES = (".meta", ".status", ".wake-queue", ".fmstart", ".lock-session")
"""How the names of a fleet's files in `state/` end."""


class NoHomeError(Exception):
    pass


class LostHomeError(NoHomeError):
    """A home was named, but is not there."""


class Layout(NamedTuple):
    """A home holds one fleet's files. The root holds firstmate's code, and is often the same folder."""

    home: str
    root: str
    scripts: str
    state: str
    data: str
    config: str
    projects: str
    chosen_by: str
    """What named the home, for `fmstart doctor`."""
    checkout: bool
    """Whether firstmate's scripts are there. If not, the home is standalone."""

    def in_state(self, name: str) -> str:
        return os.path.join(self.state, name)

    def script(self, name: str) -> str:
        return os.path.join(self.scripts, name)

    @property
    def holds_a_fleet(self) -> bool:
        """False for an unrelated folder, which `--home` or a variable can name."""
        moved = (self.state, self.data) != (os.path.join(self.home, "state"), os.path.join(self.home, "data"))
        return moved or is_home(self.home)

    @property
    def scripts_lost(self) -> bool:
        """firstmate has used this home, so acting as a standalone one would bypass its rules."""
        return not self.checkout and os.path.exists(self.in_state(NETWORK_STATUS))

    @property
    def is_older(self) -> bool:
        """A checkout with the rules of August 2026. A standalone home follows the newer ones."""
        return self.checkout and not any(os.path.exists(self.script(name)) for name in _ONLY_IN_NEWER)


def resolve(
    home_flag: str | None = None, env: Mapping[str, str] = os.environ, *, climb: bool = False
) -> Layout:
    """Paths keep the user's spelling, symlinks included: firstmate compares them as strings.

    `climb` also searches above the working directory. A hook must not: a worker's session opens in a project
    below the home, and would take the fleet's lock.
    """
    cwd = _working_directory(env)

    def absolute(path: str | None) -> str:
        return os.path.normpath(os.path.join(cwd, path)) if path and not os.path.isabs(path) else path or ""

    scripts = absolute(env.get("FM_SCRIPT_DIR"))
    root_override = absolute(env.get("FM_ROOT_OVERRIDE"))
    scripts_parent = os.path.dirname(os.path.normpath(scripts)) if scripts else ""
    named = {
        "--home": absolute(home_flag),
        "FM_HOME": absolute(env.get("FM_HOME")),
        "FM_ROOT_OVERRIDE": root_override,
        "FM_SCRIPT_DIR": scripts_parent,
    }
    chosen_by, home = next(((by, path) for by, path in named.items() if path), None) or _search(cwd, climb)
    if not os.path.isdir(home):
        raise LostHomeError(f"no firstmate home: {home} (from {chosen_by}) is not a directory.")

    root = root_override or scripts_parent or (cwd if cwd and _is_checkout(cwd) else home)
    scripts = scripts or os.path.join(root, "bin")
    state, data, config, projects = (
        absolute(env.get(f"FM_{name.upper()}_OVERRIDE")) or os.path.join(home, name)
        for name in ("state", "data", "config", "projects")
    )
    checkout = os.path.isfile(os.path.join(scripts, LOCK_SCRIPT))
    return Layout(home, root, scripts, state, data, config, projects, chosen_by, checkout)


def _search(cwd: str, climb: bool) -> tuple[str, str]:
    if cwd and is_home(cwd):
        return "the working directory", cwd
    if cwd and climb and (above := next(filter(is_home, folders_above(cwd)), "")):
        return "a folder above the working directory", above
    nor = ", nor does a folder above it" if climb else ""
    raise NoHomeError(
        f"no firstmate home: {cwd or 'the working directory'} holds no fleet's files in state/ or data/ "
        f"and no bin/{LOCK_SCRIPT}{nor}. Change to the home, pass --home DIR or set FM_HOME."
    )


def _is_checkout(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "bin", LOCK_SCRIPT))


def is_home(folder: str) -> bool:
    """Many a project has a `data/` or a `state/` of its own, so what they hold decides."""
    signs = (SECONDMATE_MARKER, "state/.lock", *(f"data/{name}" for name in ("backlog.md", *CONTEXT_FILES)))
    if _is_checkout(folder) or any(os.path.lexists(os.path.join(folder, sign)) for sign in signs):
        return True
    try:
        names = os.listdir(state := os.path.join(folder, "state"))
    except OSError:
        return os.path.isdir(state)
    is_new = all(name.startswith(".") for name in names)  # Such as .gitkeep.
    return is_new or any(name.endswith(_FLEET_SUFFIXES) for name in names)


def folders_above(cwd: str) -> Iterator[str]:
    """Nearest first. A home's scripts get run, so a folder that a stranger could have filled is left out."""
    for folder in dict.fromkeys([cwd, os.path.realpath(cwd)]):
        try:
            owners = os.geteuid(), os.stat(folder).st_uid
            while folder != (folder := os.path.dirname(folder)):
                info = os.stat(folder)
                if info.st_uid in owners and not info.st_mode & stat.S_IWOTH:
                    yield folder
        except OSError:
            continue


def _working_directory(env: Mapping[str, str]) -> str:
    """As the user's shell spells it; empty when it has been deleted."""
    spelled = env.get("PWD", "")
    try:
        if os.path.isabs(spelled) and os.path.isdir(spelled) and os.path.samefile(spelled, "."):
            return spelled
        return os.getcwd()
    except OSError:
        return ""
