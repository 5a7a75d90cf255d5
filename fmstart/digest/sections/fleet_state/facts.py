"""Gathering each task's records from all over the home, and having the task judged."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from fmstart.digest.schedule import Schedule
from fmstart.home import files, status
from fmstart.home.decisions import Rules
from fmstart.home.snapshot import Snapshot
from fmstart.model import Backlog, Endpoint, Finding, Log, Orphan, Row, Task, Wake
from fmstart.model.judgement import Facts, judge
from fmstart.model.lines import Event, listed

_WAKE_FILES = (".status", ".turn-ended", ".check.sh")
_MOST_RIVALS = _SHARED_BY = 3
_REGISTERED = r"[-*]\s+([A-Za-z0-9._-]+)\s+[-–—]\s.*[(;]\s*home:"


def judged_tasks(
    schedule: Schedule, home: Snapshot, endpoints: dict[str, Endpoint], backlog: Backlog, now: float
) -> list[Task]:
    rows = (
        {row.id: row for row in (*backlog.groups.held, *backlog.groups.in_flight)} if backlog.groups else {}
    )
    wakes, tasks, facts = _wakes_by_key(home.queue.wakes), [], {}
    crowded = _crowded_folders(endpoints)
    for name, (content, parsed) in home.metas.items():
        endpoint, fold = endpoints[name], home.folds[name]
        if content.state == "unreadable":
            endpoint = endpoint._replace(note="its meta file could not be read")
        log, tail, event = _read_log(home, name, schedule.request.settings.status_tail)
        meta = parsed.values, parsed.lines, content.state, content.cause
        task = Task(name, *meta, endpoint, log, tail, list(fold.open.values()))
        keys = [name, endpoint.window, task.meta.get("terminal"), *(name + end for end in _WAKE_FILES)]
        task = task._replace(
            title=rows[name].title if name in rows else "",
            project=_project(task, rows.get(name)),
            wakes=[wake for key in dict.fromkeys(keys) if key for wake in wakes.get(key, ())],
            meta_modified=None if home.portable else status.modified(home.layout.in_state(f"{name}.meta")),
        )
        promoted = event.verb == "done" and _is_promoted(home, task)
        facts[name] = Facts(event, now, bool(fold.unparsed), promoted, endpoint.runs_in in crowded)
        tasks.append(task)
    return [judge(task, facts[task.id]) for task in _with_worktrees(schedule, home, tasks)]


def orphans(home: Snapshot, tail: int) -> list[Orphan]:
    logs = [Orphan(name, *_read_log(home, name, tail)[:2]) for name in home.listing.orphans]
    return [orphan for orphan in logs if orphan.status.state != "absent"]


def secondmates_without_task(home: Snapshot) -> list[Finding]:
    registry = files.read(os.path.join(home.layout.data, "secondmates.md"), files.MIB)
    findings = []
    for number, line in enumerate(files.iter_lines(registry.text), 1):
        name = entry[1] if (entry := re.match(_REGISTERED, line)) else ""
        if name and not os.path.lexists(home.layout.in_state(f"{name}.meta")):
            text = f"SECONDMATE_WITHOUT_A_TASK: {name} (data/secondmates.md line {number}) has no state/"
            text += (
                f"{name}.meta" + f"; `bin/fm-spawn.sh {name} --secondmate` starts it" * home.layout.checkout
            )
            findings.append(Finding("no-task", "warning", name, text))
    return findings


def misplaced_together(endpoints: dict[str, Endpoint]) -> list[Finding]:
    return [
        Finding(
            "misplaced", "warning", folder, f"OUTSIDE THEIR WORKTREES: the agents of {names} run in {folder}"
        )
        for folder, tasks in _crowded_folders(endpoints).items()
        if (names := listed(tasks, _SHARED_BY))
    ]


def _crowded_folders(endpoints: dict[str, Endpoint]) -> dict[str, list[str]]:
    """The folders in which several agents run that belong elsewhere, with their tasks."""
    tasks = defaultdict(list)
    for name, endpoint in endpoints.items():
        tasks[endpoint.runs_in].append(name)
    return {folder: names for folder, names in tasks.items() if folder and len(names) >= _SHARED_BY}


def _read_log(home: Snapshot, name: str, count: int) -> tuple[Log, list[str], Event]:
    path = home.layout.in_state(f"{name}.status")
    tail = status.read_tail(path, max(1, count), Rules.of(home.env))
    last = tail.lines[-1] if tail.lines else ""
    log = Log(path, tail.state, tail.cause, None if home.portable else tail.modified, last)
    return log, tail.lines if count else [], tail.event


def _wakes_by_key(wakes: list[Wake]) -> dict[str, list[Wake]]:
    by_key = defaultdict(list)
    for wake in wakes:
        if wake.kind != "heartbeat":
            by_key[os.path.basename(wake.key) if wake.key.endswith(_WAKE_FILES) else wake.key].append(wake)
    return by_key


def _project(task: Task, row: Row | None) -> str:
    """A secondmate's `project` is its home, and its `projects` what it looks after."""
    if task.is_secondmate:
        return task.meta.get("projects", "")
    return os.path.basename(task.meta.get("project", "").rstrip("/")) or (row.repo if row else "")


def _is_promoted(home: Snapshot, task: Task) -> bool:
    """A promotion rewrites a scout's meta, and leaves its report and its log as they were."""
    rewritten = (task.meta_modified or 0) > (task.status.modified or 0) and not task.meta.get("pr")
    if not rewritten or task.kind != "ship" or not task.mode:
        return False
    # A relaunch rewrites the meta too, but ends it with other keys.
    ends_as_promoted = list(task.meta)[-3:] == ["kind", "mode", "yolo"]
    return ends_as_promoted and os.path.exists(os.path.join(home.layout.data, task.id, "report.md"))


def _with_worktrees(schedule: Schedule, home: Snapshot, tasks: list[Task]) -> list[Task]:
    """Marks the worktrees that are gone, and those that several tasks claim."""
    paths = {
        task.id: os.path.normpath(os.path.join(home.layout.home, os.path.expanduser(task.worktree)))
        for task in tasks
        if task.worktree and not task.host
    }
    folders: dict[str, object] = {}
    if paths and not home.portable:
        # As a job, because a path on a lost mount would hang the digest.
        job = schedule.pool.submit(partial(_identify, paths.values()), schedule.deadline.share(0.1, 3))
        folders = schedule.pool.wait(job).value or {}
    identities = {name: folders.get(path, path) for name, path in paths.items()}
    claimants: dict[object, list[Task]] = defaultdict(list)
    for task in sorted(tasks, key=lambda task: task.agent_gone):
        claimants[identities.get(task.id)].append(task)

    def marked(task: Task) -> Task:
        if (folder := identities[task.id]) is None:
            return task._replace(worktree_gone=True)
        # Worktrees come from a pool, so a task whose agent is gone is no rival to one that has its agent.
        others = (other for other in claimants[folder][: _MOST_RIVALS + 1] if other is not task)
        return task._replace(
            worktree_rivals=[one.id for one in others if task.agent_gone or not one.agent_gone]
        )

    return [marked(task) if task.id in paths else task for task in tasks]


def _identify(paths: Iterable[str], *_job: object) -> dict[str, object]:
    """For each folder, what is the same for all its spellings; None if it is gone."""
    folders: dict[str, object] = {}
    for path in paths:
        try:
            stat = os.stat(f"{path}/")
            folders[path] = stat.st_dev, stat.st_ino
        except (FileNotFoundError, NotADirectoryError):
            folders[path] = None
        except (OSError, ValueError):
            continue
    return folders
