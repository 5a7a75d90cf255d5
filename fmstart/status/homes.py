"""The homes that other folders lead to: a secondmate's, and that of a task's worktree."""

import os
from contextlib import suppress
from pathlib import Path

from fmstart.home import files, layout, meta
from fmstart.home.layout import Layout, NoHomeError
from fmstart.model.fleet import has_own_home
from fmstart.status.ssh import Route

_NAMING_A_HOME = ("FM_HOME", "FM_ROOT_OVERRIDE", "FM_SCRIPT_DIR")


def home_of_worktree() -> str | None:
    """The home of the task in whose worktree this process stands, unless a variable names a home.

    A worktree's `.git` file points into the clone that it was made from, which is the home or lies below it.
    """
    if any(map(os.environ.get, _NAMING_A_HOME)):
        return None
    with suppress(OSError, ValueError):
        here = Path.cwd()
        for top in filter(lambda folder: (folder / ".git").is_file(), [here, *here.parents]):
            clone = os.path.normpath(top / files.first_line(f"{top}/.git").removeprefix("gitdir:").strip())
            for home in layout.folders_above(clone):
                crew = (values for _, values in meta.read_each(f"{home}/state") if not has_own_home(values))
                trees = (os.path.join(home, values.get("worktree", "")) for values in crew)
                if str(top) in map(os.path.realpath, trees):
                    return home
    return None


def routes(parent: Layout) -> dict[str, Route]:
    """By secondmate. The host of a local one is empty."""
    by_task = {}
    for task, values in meta.read_each(parent.state):
        if has_own_home(values):
            home = values.get("home") or values.get("worktree", "")
            by_task[task] = Route(values.get("remote_host", ""), home, values.get("remote_root", ""))
    return by_task


def local_layout(parent: Layout, route: Route) -> Layout:
    """Raises NoHomeError. The variables that chose the parent's folders do not apply."""
    if not route.home:
        raise NoHomeError("its meta names no home")
    home = os.path.join(parent.home, route.home)
    if not layout.is_home(home):
        raise NoHomeError(f"{home} {'holds no fleet' if os.path.isdir(home) else 'is not a directory'}")
    own_scripts = os.path.isfile(os.path.join(home, "bin", layout.LOCK_SCRIPT))
    return layout.resolve(
        home, {"FM_ROOT_OVERRIDE": parent.root if parent.checkout and not own_scripts else home}
    )


def lost_remedy(task: str) -> str:
    return f"correct home= in state/{task}.meta, or restore that folder"
