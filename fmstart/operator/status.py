"""`fmstart status`: the digest's own records, for a person or a script."""

import difflib
import os
import time

from rich.console import Group, RenderableType

from fmstart.home.layout import Layout
from fmstart.model import Digest, Task
from fmstart.operator.errors import UsageError
from fmstart.operator.running import cancellable, progress_line, read_fleet
from fmstart.render import as_json
from fmstart.render.views.screen import text
from fmstart.render.views.status import StatusView, gap_lines, gaps
from fmstart.render.views.task import task_view
from fmstart.store import names_in


def require_task(layout: Layout, task_id: str) -> None:
    """Before any read, so that a slip of the finger costs no time."""
    known = task_ids(layout)
    if task_id in known:
        return
    if "/" not in task_id and os.path.lexists(log := layout.in_state(f"{task_id}.status")):
        raise UsageError(f"{task_id} is not a task: it has no meta file. Its status log is {log}")
    close = [name for name in known if task_id and task_id in name] or difflib.get_close_matches(
        task_id, known
    )
    hint = f"Did you mean {' or '.join(close[:3])}?" if close else "`fmstart status` lists the tasks."
    raise UsageError(f"there is no task '{task_id}' in {layout.home}. {hint}")


def task_ids(layout: Layout) -> list[str]:
    names = names_in(layout.state)
    return [name.removesuffix(".meta") for name in names if name.endswith(".meta") and name[0] != "."]


def read(layout: Layout) -> Digest:
    with cancellable() as latch, progress_line() as watcher:
        return read_fleet(layout, latch, watcher)


def _chosen(digest: Digest, task_id: str | None) -> list[Task]:
    return [task for task in (digest.fleet.tasks if digest.fleet else ()) if task_id in (None, task.id)]


def view(digest: Digest, task_id: str | None) -> RenderableType:
    now = time.time()
    if task_id is None:
        return StatusView(digest, now)
    shown = [task_view(task, now) for task in _chosen(digest, task_id)]
    return Group(*gap_lines(digest), *(shown or [text(f"There is no record of {task_id}.")]))


def json_text(digest: Digest, task_id: str | None) -> str:
    document = as_json.document(digest)
    document["tasks"] = [task for task in document["tasks"] if task_id in (None, task["id"])]
    return as_json.dumps(document)


def failure(digest: Digest, task_id: str | None, check: bool) -> str:
    """Why the command should exit 1; empty when it should not."""
    tasks = _chosen(digest, task_id)
    if found := gaps(digest):
        return f"the fleet was not read in full. {found[0]}"
    if task_id is not None and not tasks:
        return f"{task_id} was torn down while it was being read."
    down = [
        f"{task.id} ({task.endpoint.state})" for task in tasks if task.endpoint.state in ("dead", "error")
    ]
    if not (check and down):
        return ""
    return f"check failed: {', '.join(down[:10])}{f' and {len(down) - 10} more' if down[10:] else ''}"
