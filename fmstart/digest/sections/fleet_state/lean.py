"""A task's block on a page: what the full text has, less what is repeated or only for firstmate's scripts."""

import re
from collections import Counter

from fmstart.digest.text import items
from fmstart.digest.text.items import Lean
from fmstart.digest.text.safe import escape, quote
from fmstart.model import Log, Orphan, Task
from fmstart.model.lines import LINE_CAP

_BOOKKEEPING = {"endpoint_task_id", "tasktmp", "spawn_gen", "control_relaunch_tx", "traceparent"}
_IN_THE_VERDICT = {"window", "backend"}
_OFTEN_ALIKE = ("harness", "kind", "model", "effort")
"""Not `mode` or `yolo`: they say what the agent may merge, so each task states its own."""
_UNSET = ("", "default")
_SHARED_BY = 4
_LONGEST_SHARED = 100
"""Characters. The legend stands on every page of tasks, so it must stay small."""
_TREES = "<trees>/"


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
    def __init__(self, tasks: list[Task], home: str) -> None:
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
        usual = " ".join(f"{key}={value}" for key, value in self._usual.items())
        self._legend = "".join(
            [
                "Work under way: meta, endpoint, status tail. ",
                f"Unless a task says otherwise: {usual}. " if usual else "",
                f"{_TREES} is {trees} and " if trees else "",
                "./ is the home. Usual windows, bookkeeping keys and repeated lines are only in "
                "state/<id>.meta and .status.",
            ]
        )

    def of(self, task: Task, name: str, why: str) -> Lean:
        endpoint = task.endpoint
        usual = endpoint.window.endswith(f":fm-{task.id}") and not task.need
        where = (
            f"backend={endpoint.backend} window={endpoint.window}" if endpoint.window and not usual else ""
        )
        detail = " - ".join(filter(None, [where, why]))
        lines = [
            *items.marker(task.meta_state, task.meta_cause),
            *filter(None, [quote(self._meta(task))]),
            *(quote(line) for line in task.meta_lines if line.partition("=")[0].lower() not in task.meta),
            escape(f"endpoint: {endpoint.state}" + (f" ({detail})" if detail else "")),
            *_tail(task.status, task.status_tail),
        ]
        return Lean(lines, (self._legend, name))

    def _meta(self, task: Task) -> str:
        words, key_of_path = [], dict[str, str]()
        for key, value in task.meta.items():
            # A backend's own ids are for its adapter.
            if key in _BOOKKEEPING | _IN_THE_VERDICT or key.startswith(f"{task.endpoint.backend}_"):
                continue
            if value == self._usual[key] if key in self._usual else value in _UNSET:
                continue
            first = key_of_path.setdefault(value, key) if value.startswith("/") else key
            words.append(f"{key}={self._shortened(value) if first == key else f'<{first}>'}")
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
    # Of a repeated line the last stays, so that the tail still ends as the log does.
    distinct = reversed(dict.fromkeys(reversed(lines)))
    return [*([escape(f"status tail ({remarks}):")] if remarks else []), *map(quote, distinct)]
