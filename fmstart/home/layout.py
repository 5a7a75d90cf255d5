"""Where the home, the root and the checkout's scripts are."""

import os
from collections.abc import Mapping
from typing import NamedTuple

LOCK_SCRIPT = "fm-lock.sh"
DIGEST_SCRIPT = "fm-session-start.sh"
NETWORK_STATUS = ".startup-network.status"
SECONDMATE_MARKER = ".fm-secondmate-home"
GIT_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
"""Set inside git's hooks and aliases, where they would point our calls at some other repository."""


class NoHomeError(Exception):
    pass


class LostHomeError(NoHomeError):
    """One was named, but is not there."""


class Layout(NamedTuple):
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

    def in_state(self, name: str) -> str:
        return os.path.join(self.state, name)

    def script(self, name: str) -> str:
        return os.path.join(self.scripts, name)

    @property
    def scripts_lost(self) -> bool:
        """firstmate has used this home, so acting as a standalone one would bypass its rules."""
        return not self.checkout and os.path.exists(self.in_state(NETWORK_STATUS))


def resolve(home_flag: str | None = None, env: Mapping[str, str] = os.environ) -> Layout:
    """Paths keep the user's spelling, symlinks included: firstmate compares them as strings."""
    cwd = _working_directory(env)

    def absolute(path: str | None) -> str:
        return os.path.normpath(os.path.join(cwd, path)) if path and not os.path.isabs(path) else path or ""

    scripts = absolute(env.get("FM_SCRIPT_DIR"))
    root_override = absolute(env.get("FM_ROOT_OVERRIDE"))
    scripts_parent = os.path.dirname(os.path.normpath(scripts)) if scripts else ""
    cwd_is_checkout = bool(cwd) and os.path.isfile(os.path.join(cwd, "bin", LOCK_SCRIPT))
    cwd_is_home = cwd_is_checkout or any(os.path.isdir(os.path.join(cwd, name)) for name in ("state", "data"))
    candidates = {
        "--home": absolute(home_flag),
        "FM_HOME": absolute(env.get("FM_HOME")),
        "FM_ROOT_OVERRIDE": root_override,
        "FM_SCRIPT_DIR": scripts_parent,
        "the working directory": cwd if cwd_is_home else "",
    }
    chosen_by, home = next(((by, path) for by, path in candidates.items() if path), ("", ""))
    if not home:
        raise NoHomeError(
            f"no firstmate home: {cwd or 'the working directory'} holds no state/, data/ or "
            f"bin/{LOCK_SCRIPT}. Change to the home, pass --home DIR or set FM_HOME."
        )
    if not os.path.isdir(home):
        raise LostHomeError(f"no firstmate home: {home} (from {chosen_by}) is not a directory.")

    root = root_override or scripts_parent or (cwd if cwd_is_checkout else home)
    scripts = scripts or os.path.join(root, "bin")
    state, data, config, projects = (
        absolute(env.get(f"FM_{name.upper()}_OVERRIDE")) or os.path.join(home, name)
        for name in ("state", "data", "config", "projects")
    )
    checkout = os.path.isfile(os.path.join(scripts, LOCK_SCRIPT))
    return Layout(home, root, scripts, state, data, config, projects, chosen_by, checkout)


def _working_directory(env: Mapping[str, str]) -> str:
    """As the user's shell spells it; empty when it has been deleted."""
    spelled = env.get("PWD", "")
    try:
        if os.path.isabs(spelled) and os.path.isdir(spelled) and os.path.samefile(spelled, "."):
            return spelled
        return os.getcwd()
    except OSError:
        return ""
