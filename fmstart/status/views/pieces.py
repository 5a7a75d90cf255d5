"""The small parts that the status views share."""

from rich.text import Text

from fmstart.digest.items import marker
from fmstart.model import Task, Waiting, Wake
from fmstart.model.lines import duration, verb_of
from fmstart.status.records import Outage, Oversight, Overview
from fmstart.status.views.screen import text

STATE_STYLES = {"alive": "green", "dead": "bold red", "error": "bold magenta", "unknown": "yellow"}
_NEED_STYLES = {"dead": "red", "failed": "red", "error": "magenta", "finished": "green"}
_VERB_STYLES = {"failed": "red", "blocked": "yellow", "needs-decision": "yellow", "done": "green"}
_KIND_STYLES = {"blocker": "bold yellow", "decision": "yellow", "hold": "blue"}


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def age(when: float | None, overview: Overview) -> str:
    return duration(overview.now - when) if when else "-"


def state_of(task: Task) -> Text:
    return text(task.endpoint.state, STATE_STYLES[task.endpoint.state])


def need_of(task: Task) -> Text:
    return text(task.label, _NEED_STYLES.get(task.need or "", "yellow"))


def kind_of(item: Waiting) -> Text:
    return text("PR" if item.kind == "pr" else item.kind, _KIND_STYLES.get(item.kind, "green"))


def question(item: Waiting, title: str) -> Text:
    """A hold has no row among the tasks, so its title is told here."""
    about = f" ({title})" if title and item.kind == "hold" else ""
    link = f" {item.url}" if item.url not in item.text else ""
    shown = Text.assemble(text((item.text.removeprefix("PR ") + link).lstrip()), text(about, "dim"))
    shown.highlight_regex(r"https?://\S+", "cyan")
    return shown


def status_line(line: str) -> Text:
    shown = text(line)
    if style := _VERB_STYLES.get(verb := verb_of(line)):
        shown.stylize(style, 0, len(verb))
    return shown


def last_status(task: Task) -> Text:
    if task.status.state == "unreadable":
        return text(marker("unreadable", task.status.cause)[0], "red")
    return (
        status_line(task.headline or task.status.last) if task.status.last else text("no status yet", "dim")
    )


def remark(task: Task) -> str:
    """A word on a healthy task that is not simply at work."""
    words = {
        "unproven": "unfinished",
        "finished": "done",
        "working": "idle" * (task.endpoint.activity.state == "idle"),
    }
    return words.get(task.phase, task.phase)


def wake_line(wake: Wake, overview: Overview) -> Text:
    """A signal's text only names the task's log."""
    what = wake.payload if wake.kind != "signal" else "signal"
    return text(f"{what}, queued {age(wake.queued_at, overview)} ago", "yellow")


def counts_line(overview: Overview) -> Text:
    if not (total := sum((counts := overview.counts or {}).values())):
        return text("No tasks" if overview.counts else "The fleet was not read", "bold")
    states = [text(f"{n} {state}", STATE_STYLES[state] if n else "dim") for state, n in counts.items()]
    line = Text.assemble((f"{plural(total, 'task')}: ", "bold"), Text(", ").join(states))
    if (needy := overview.tally.attention) and not overview.hidden_tasks:
        line.append(f" - {needy} need{'s' * (needy == 1)} attention", "bold")
    return line


def place_line(overview: Overview) -> Text:
    counts = {"queued wake": overview.queued_wakes, "orphan log": overview.orphans}
    return text(" | ".join([overview.home, *(plural(n, noun) for noun, n in counts.items() if n)]), "dim")


def oversight_line(overview: Overview) -> Text:
    if not (oversight := overview.oversight):
        return text("Who supervises is not known", "yellow")
    beat = f"last beat {age(oversight.last_beat, overview)} ago" if oversight.last_beat else "no beat yet"
    watchers = {
        "up": text("watcher up", "green"),
        "down": text(f"watcher down ({beat})", "bold red"),
        "idle": text("nothing to watch", "dim"),
        "none": text("no watcher", "dim"),
    }
    back = f" until {oversight.expected_return}" if oversight.expected_return else ""
    away = (
        text(f"{oversight.away} mode on{back}", "yellow") if oversight.away else text("away mode off", "dim")
    )
    watcher = watchers.get(oversight.watcher, text(f"watcher {oversight.watcher}"))
    return Text(" | ").join([_lock(oversight), watcher, away])


def _lock(oversight: Oversight) -> Text:
    if oversight.lock == "held":
        if oversight.holder_suspended:
            return text(f"Lock held by pid {oversight.holder_pid}, suspended", "bold red")
        return text(f"Lock held by pid {oversight.holder_pid}", "green")
    if oversight.lock in ("free", "stale"):
        return text(f"No session (lock {oversight.lock})", "yellow")
    return text("Lock unknown (see `fmstart lock`)", "yellow")


def gap_lines(overview: Overview) -> list[Text]:
    return [text(f"INCOMPLETE: {gap}", "bold red") for gap in overview.gaps]


def outage_line(outage: Outage) -> Text:
    what = "are dead" if outage.state == "dead" else "could not be read"
    cause = outage.cause or "their windows are gone"
    return text(f"{len(outage.tasks)} {outage.backend} tasks {what}: {cause}", "bold red")


def notice_lines(overview: Overview) -> list[Text]:
    """Without the notices that an outage's own line repeats."""
    told = {outage.backend for outage in overview.outages}
    return [
        text(notice.text, "bold red" if notice.severity == "error" else "yellow")
        for notice in overview.notices
        if not (notice.kind == "backend-down" and notice.subject in told)
    ]
