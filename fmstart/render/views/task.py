"""One task: the pieces that the table shows of it, and `fmstart status <id>`."""

import re

from rich.console import Group, RenderableType
from rich.text import Text

from fmstart.model import Decision, Task
from fmstart.model.lines import verb_of
from fmstart.render.views.screen import fields, text
from fmstart.session.advice import duration
from fmstart.text.items import marker

STATE_STYLES = {"alive": "green", "dead": "bold red", "error": "bold magenta", "unknown": "yellow"}
_VERB_STYLES = {"failed": "red", "blocked": "yellow", "needs-decision": "yellow", "done": "green"}
_PULL_REQUEST = re.compile(r"https?://[^\s<>\"'()]+/(?:pulls?|merge_requests|pull-requests)/\d+")
_ADVICE = {
    "dead": "Unless it runs elsewhere, have the session that holds the lock relaunch it or tear it down.",
    "error": "The task may still be running, so do not restart it. `fmstart doctor` checks its backend.",
    "failed": "The task reports that it failed. Read its log, then retry it or tear it down.",
    "blocked": "The task is waiting. Clear what blocks it, and tell it so.",
    "shell only": "Its window is open, but holds no agent. Look there for why the agent left.",
    "unknown": "fmstart cannot tell whether it runs. Look at its window before you act.",
}


def pull_request(task: Task) -> str:
    """The meta's, else the latest one in the status tail."""
    mentioned = _PULL_REQUEST.findall("\n".join([*task.status_tail, task.status.last]))
    return task.meta.get("pr") or (mentioned[-1] if mentioned else "")


def state_of(task: Task) -> Text:
    return text(task.endpoint.state, STATE_STYLES[task.endpoint.state])


def why(task: Task) -> Text:
    endpoint = task.endpoint
    note = endpoint.note
    if not endpoint.window:
        note = note or "no window recorded"
    elif endpoint.state == "dead":
        note = note or f"{endpoint.window} is gone"
    elif endpoint.bound is not None:
        note = f"{note} ({endpoint.bound}s bound)"
    return text(note, "yellow" if endpoint.state == "alive" else STATE_STYLES[endpoint.state].split()[-1])


def age(task: Task, now: float) -> str:
    return duration(now - task.status.modified) if task.status.modified else "-"


def status_line(line: str) -> Text:
    shown = text(line)
    if style := _VERB_STYLES.get(verb := verb_of(line)):
        shown.stylize(style, 0, len(verb))
    return shown


def last_status(task: Task) -> Text:
    if task.status.state == "unreadable":
        return text(marker("unreadable", task.status.cause)[0], "red")
    return status_line(task.status.last) if task.status.last else text("no status yet", "dim")


def decision_line(decision: Decision) -> Text:
    key = "" if decision.key == "default" else f"[{decision.key}] "
    return text(f"{key}{decision.note or decision.verb}", "yellow")


def task_view(task: Task, now: float) -> RenderableType:
    endpoint = state_of(task)
    if reason := why(task):
        endpoint = Text.assemble(endpoint, ": ", reason)
    log = task.status
    written = f" (written {age(task, now)} ago)" if log.modified else ""
    meta = [*marker(task.meta_state, task.meta_cause), *task.meta_lines]
    rows: list[tuple[str, list[Text]]] = [
        ("Endpoint", [endpoint]),
        ("Backend", [text(task.endpoint.backend)]),
        ("Window", [text(task.endpoint.window)]),
        ("PR", [text(pull_request(task), "cyan")]),
        ("Decisions", list(map(decision_line, task.open_decisions))),
        ("Status", list(map(status_line, task.status_tail)) or [last_status(task)]),
        ("Log", [text(log.path + written)] if log.state != "absent" else []),
        ("Meta", list(map(text, meta))),
    ]
    return Group(
        text(task.id, "bold"),
        fields([(name, Group(*lines)) for name, lines in rows if any(lines)]),
        *([Text(), text(_ADVICE[task.concern])] if task.concern else []),
    )
