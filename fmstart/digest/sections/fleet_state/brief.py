"""A task in fewer words than the full text has: a line for the compact text, and a lean block for a page.

The block leaves out what is said elsewhere, and what only firstmate's scripts use.
"""

import re
from collections import Counter
from collections.abc import Iterator

from fmstart.digest import items
from fmstart.digest.items import Form, Item, Lean, Rank
from fmstart.digest.text import clip, escape, quote
from fmstart.model import Digest, Fleet, Log, Orphan, Task, Wakes
from fmstart.model.lines import LINE_CAP, TRUNCATED, cap, note_of, verb_of

_BOOKKEEPING = {"endpoint_task_id", "tasktmp", "spawn_gen", "control_relaunch_tx", "traceparent", "effort"}
_WHERE_IT_RUNS = {
    "window",
    "backend",
    "remote_backend",
    "remote_herdr_session",
    "remote_target",
    "remote_root",
}
"""The verdict says as much of this as the agent needs."""
_OFTEN_ALIKE = ("harness", "kind", "model")
"""Not `mode` or `yolo`: they say what the agent may merge, so the legend implies only `yolo=off`."""
_UNSET = ("", "default")
_SHARED_BY = 4
"""Tasks that must have a value before the legend says it for them."""
_CAUSE_SHARED_BY = 3
_DETAIL_BYTES = 120
_LONGEST_SHARED = 100
"""Characters. The legend stands on every page of tasks, so it must stay small."""
_TREES = "<trees>/"
_NEWS = ("done", "failed", "note")
"""WAKE QUEUE never leaves an unread line with one of these verbs to the status tail."""
_MOVING = ("working", "paused", "needs-decision", "blocked", "done", "failed")


def _commonest(values: list[str]) -> str:
    """The value that most tasks share. Empty if saying it once would not pay."""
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


def _listed_in_wake_queue(wakes: Wakes) -> dict[tuple[str, str, str], str]:
    """The status lines that WAKE QUEUE shows whole, by task, verb and note. The value says where."""
    news = [(one.task, verb_of(one.line), note_of(one.line)) for one in wakes.unread if wakes.draining]
    questions = [(one.task, one.verb, one.note) for one in wakes.decisions if TRUNCATED not in one.line]
    return {
        **{(task, verb, note): "(in UNREAD STATUS)" for task, verb, note in news if verb in _NEWS},
        **dict.fromkeys(questions, "(in OPEN DECISIONS)"),
    }


class _Blocks:
    def __init__(self, tasks: list[Task], home: str, wakes: Wakes | None) -> None:
        self._listed = _listed_in_wake_queue(wakes) if wakes else {}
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
            f"Work under way. Unless a task says otherwise: endpoint alive, yolo=off{usual}. "
            f"{f'{_TREES} is {trees}, ' * bool(trees)}./ is the home; projects are in ./projects/. "
            "state/<id>.meta and .status have the rest."
        )

    def of(self, task: Task, name: str, why: str) -> Lean:
        endpoint = task.endpoint
        usual = endpoint.window.endswith(f":fm-{task.id}") and endpoint.state == "alive"
        where = (
            f"backend={endpoint.backend} window={endpoint.window}" if endpoint.window and not usual else ""
        )
        detail = " - ".join(filter(None, [where, why]))
        verdict = f"endpoint: {endpoint.state}" + (f" ({detail})" if detail else "")
        tail = _tail(task.status, [self._unless_listed(task, line) for line in task.status_tail])
        lines = [
            *filter(None, [task.title and quote(cap(task.title))]),
            *items.marker(task.meta_state, task.meta_cause),
            *filter(None, [quote(self._meta(task))]),
            *(quote(line) for line in task.meta_lines if line.partition("=")[0].lower() not in task.meta),
            *([] if usual and not detail else [escape(verdict)]),
            *([quote(task.headline)] if task.status_tail and task.headline not in task.status_tail else []),
            *tail,
        ]
        return Lean(lines, (self._legend, name))

    def _unless_listed(self, task: Task, line: str) -> str:
        where = self._listed.get((task.id, verb_of(line), note := note_of(line)))
        return line.removesuffix(note) + where if where and len(where) <= len(note) else line

    def _meta(self, task: Task) -> str:
        words: dict[str, str] = {}
        for key, value in task.meta.items():
            # A backend's own ids are for its adapter.
            if key in _BOOKKEEPING | _WHERE_IT_RUNS or key.startswith(f"{task.endpoint.backend}_"):
                continue
            # The scripts find a worktree themselves. The agent needs it only to rescue a lost task's work.
            if key == "worktree" and task.endpoint.state == "alive" and not task.endpoint.shell_only:
                continue
            if value == self._usual[key] if key in self._usual else value in _UNSET:
                continue
            if (key, value) in (("yolo", "off"), ("mode", task.meta.get("kind"))):
                continue
            if key == "pr" and any(value in line.split() for line in task.status_tail):
                value = "<below>"
            short = self._shortened(value).removeprefix("./projects/" if key == "project" else "")
            # Keys with one path stand together, as in `home=project=/srv/docs`.
            slot = value if value.startswith("/") else key
            words[slot] = f"{key}={words.get(slot, short)}"
        return " ".join(words.values())

    def _shortened(self, value: str) -> str:
        for folder, short in self._folders.items():
            if value.startswith(folder):
                return short + value.removeprefix(folder)
        return value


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


class Briefs:
    def __init__(self, fleet: Fleet, digest: Digest) -> None:
        self._blocks = _Blocks(fleet.tasks, digest.home, digest.wakes)
        # A cause that many tasks share is said once, and those tasks show only its label.
        outages = {each.cause: "backend down" for each in fleet.findings if each.kind == "backend-down"}
        causes = Counter(task.endpoint.note for task in fleet.tasks if not task.endpoint.shell_only)
        self._shared = {
            cause: count
            for cause, count in causes.most_common()
            if cause and count >= _CAUSE_SHARED_BY and cause not in outages
        }
        self._labels = outages | {cause: f"cause {number}" for number, cause in enumerate(self._shared, 1)}

    def shared_causes(self, heading: str) -> Iterator[Item]:
        for cause, count in self._shared.items():
            text = escape(f"{self._labels[cause]}, of {count} task(s): {cause}")
            yield items.reworded(items.line(text, "finding(s)", heading, Rank.FINDING), [])

    def _why(self, task: Task) -> str:
        note = task.endpoint.note
        return self._labels.get(note, note) or ("" if task.endpoint.window else "no window recorded")

    def forms(self, task: Task) -> tuple[Form, Form]:
        """The task's verdict, and then the same with its cause and the last status."""
        state, label, last = task.endpoint.state, task.label, task.headline
        verdict = f"{task.id} {state}" + (
            f", {label}" if task.case not in ("", state, "secondmate-dead") else ""
        )
        why = self._why(task) if self._why(task) != label else ""
        detail = " - ".join([verdict, *(clip(escape(text), _DETAIL_BYTES) for text in (why, last) if text)])
        # An open decision has a line of its own.
        told = {"", "working", *(decision.verb for decision in task.open_decisions)}
        if task.result:
            ranks = Rank.ATTENTION if label else Rank.WAITING, Rank.WAITING
        elif (label and why) or verb_of(last) not in told:
            ranks = Rank.ATTENTION if label else Rank.HEALTHY, Rank.ATTENTION_DETAIL
        else:
            ranks = Rank.ATTENTION if label else Rank.HEALTHY, Rank.HEALTHY_DETAIL
        return Form(ranks[0], [quote(verdict)]), Form(ranks[1], [quote(detail)], echo=True)

    def block(self, task: Task, name: str) -> Lean:
        return self._blocks.of(task, name, self._why(task))

    def of_orphan(self, orphan: Orphan, name: str) -> tuple[tuple[Form], Lean]:
        form = Form(Rank.ORPHAN, [clip(quote(f"{orphan.id}: {orphan.status.last}"), 200)], echo=True)
        return (form,), Lean(_tail(orphan.status, orphan.status_tail), (name,))
