"""A task's block on a page: what the full text has, less what is repeated or only for firstmate's scripts."""

import re
from collections import Counter

from fmstart.digest import items
from fmstart.digest.items import Lean
from fmstart.digest.text import escape, quote
from fmstart.model import Decision, Log, Orphan, Task
from fmstart.model.lines import LINE_CAP, TRUNCATED, cap, note_of, verb_of

_BOOKKEEPING = {"endpoint_task_id", "tasktmp", "spawn_gen", "control_relaunch_tx", "traceparent", "effort"}
_WHERE_IT_RUNS = {"window", "backend", "remote_backend", "remote_herdr_session", "remote_target"}
"""The verdict says as much of this as the agent needs."""
_OFTEN_ALIKE = ("harness", "kind", "model")
"""Not `mode` or `yolo`: they say what the agent may merge, so each task states its own."""
_UNSET = ("", "default")
_SHARED_BY = 4
_LONGEST_SHARED = 100
"""Characters. The legend stands on every page of tasks, so it must stay small."""
_TREES = "<trees>/"
_LISTED = "(in OPEN DECISIONS)"
_MOVING = ("working", "paused", "needs-decision", "blocked", "done", "failed")


def _commonest(values: list[str]) -> str:
    """Empty if saying it once would not pay."""
    counts = Counter(value for value in values if value not in _UNSET and len(value) <= _LONGEST_SHARED)
    return next((value for value, count in counts.most_common(1) if count >= _SHARED_BY), "")


def _worktrees_folder(tasks: list[Task], home: str) -> str:
    """The folder outside the home whose short name would save most."""
    counts = Counter(
        path[: slash.end()]
        for task in tasks
        if not (path := task.meta.get("worktree", "")).startswith(home) and path.isprintable()
        for slash in re.finditer("/", path[:_LONGEST_SHARED])
    )
    savings = {folder: n * (len(folder) - len(_TREES)) for folder, n in counts.items() if n >= _SHARED_BY}
    return max((folder for folder in savings if savings[folder] > 0), key=savings.__getitem__, default="")


class Blocks:
    def __init__(self, tasks: list[Task], home: str, decisions: list[Decision]) -> None:
        """`decisions` have lines of their own."""
        self._decisions = {(one.task, one.verb, one.note) for one in decisions if TRUNCATED not in one.line}
        home = home.rstrip("/") + "/"
        trees = _worktrees_folder(tasks, home)
        self._folders = {home: "./"} | ({trees: _TREES} if trees else {})
        # A task that lacked the key would seem to have the usual value.
        self._usual = {
            key: value
            for key in _OFTEN_ALIKE
            if all(task.meta.get(key) for task in tasks)
            and (value := _commonest([task.meta[key] for task in tasks]))
            and value.isascii()
            and value.isprintable()
        }
        usual = "".join(f", {key}={value}" for key, value in self._usual.items())
        self._legend = (
            f"Work under way. Unless a task says otherwise: endpoint alive{usual}. "
            f"{f'{_TREES} is {trees}, ' * bool(trees)}./ is the home, and projects are in ./projects/. "
            "Worktrees of running tasks and older progress are only in state/<id>.meta and .status."
        )

    def of(self, task: Task, name: str, why: str) -> Lean:
        endpoint = task.endpoint
        usual = endpoint.window.endswith(f":fm-{task.id}") and endpoint.state == "alive"
        where = (
            f"backend={endpoint.backend} window={endpoint.window}" if endpoint.window and not usual else ""
        )
        detail = " - ".join(filter(None, [where, why]))
        verdict = f"endpoint: {endpoint.state}" + (f" ({detail})" if detail else "")
        lines = [
            *filter(None, [task.title and quote(cap(task.title))]),
            *items.marker(task.meta_state, task.meta_cause),
            *filter(None, [quote(self._meta(task))]),
            *(quote(line) for line in task.meta_lines if line.partition("=")[0].lower() not in task.meta),
            *([] if usual and not detail else [escape(verdict)]),
            *([quote(task.headline)] if task.status_tail and task.headline not in task.status_tail else []),
            *_tail(task.status, [self._unless_listed(task, line) for line in task.status_tail]),
        ]
        return Lean(lines, (self._legend, name))

    def _unless_listed(self, task: Task, line: str) -> str:
        if (task.id, verb_of(line), note := note_of(line)) not in self._decisions or len(note) < len(_LISTED):
            return line
        return line.removesuffix(note) + _LISTED

    def _meta(self, task: Task) -> str:
        words, key_of_path = [], dict[str, str]()
        for key, value in task.meta.items():
            # A backend's own ids are for its adapter.
            if key in _BOOKKEEPING | _WHERE_IT_RUNS or key.startswith(f"{task.endpoint.backend}_"):
                continue
            # The scripts find a worktree themselves. The agent needs it only to rescue a lost task's work.
            if key == "worktree" and task.endpoint.state == "alive" and not task.endpoint.shell_only:
                continue
            if value == self._usual[key] if key in self._usual else value in _UNSET:
                continue
            first = key_of_path.setdefault(value, key) if value.startswith("/") else key
            short = self._shortened(value) if first == key else f"<{first}>"
            words.append(f"{key}={short.removeprefix('./projects/') if key == 'project' else short}")
        return " ".join(words)

    def _shortened(self, value: str) -> str:
        for folder, short in self._folders.items():
            if value.startswith(folder):
                return short + value.removeprefix(folder)
        return value


def orphan_block(orphan: Orphan, name: str) -> Lean:
    return Lean(_tail(orphan.status, orphan.status_tail), (name,))


def _tail(log: Log, lines: list[str]) -> list[str]:
    if log.state != "present":
        return [f"status tail: {items.marker(log.state, log.cause)[0]}"]
    capped = any(len(text) >= LINE_CAP for text in lines)
    remarks = ", ".join(filter(None, [log.cause, f"each capped at {LINE_CAP} characters" if capped else ""]))
    return [
        *([escape(f"status tail ({remarks}):")] if remarks else []),
        *map(quote, _without_old_progress(lines)),
    ]


def _without_old_progress(lines: list[str]) -> list[str]:
    """A `working:` line goes once the work has moved on, unless it has a key, a link or a continuation."""
    kept: list[str] = []
    moved_on, verb_below = False, ""
    for line in reversed(lines):
        verb = verb_of(line)
        plain = verb == "working" and "[key=" not in line and "://" not in line
        if not (plain and moved_on and verb_below in (*_MOVING, "note", "resolved")):
            kept.append(line)
        moved_on, verb_below = moved_on or verb in _MOVING, verb
    # Of a repeated line the last stays, so that the tail still ends as the log does.
    return list(reversed(dict.fromkeys(kept)))
