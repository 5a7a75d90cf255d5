"""Where the secondmates' homes are."""

import os

from fmstart.home import files, layout, meta
from fmstart.home.layout import Layout, NoHomeError
from fmstart.status.attention import has_home
from fmstart.status.ssh import Route


def routes(parent: Layout) -> dict[str, Route]:
    """By secondmate. The host of a local one is empty."""
    try:
        tasks = meta.list_ids(parent.state).tasks
    except OSError:
        return {}  # The read of the fleet says so.
    found = {}
    for task in tasks:
        values = meta.parse(files.read(parent.in_state(f"{task}.meta"), meta.META_LIMIT).text).values
        if has_home(values):
            home = values.get("home") or values.get("worktree", "")
            found[task] = Route(values.get("remote_host", ""), home, values.get("remote_root", ""))
    return found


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
