"""The work of `fmstart status`: the read, finding the task that was named, and the exit status."""

import difflib
import os
import shlex

from fmstart.home.layout import Layout
from fmstart.home.redact import Redactor
from fmstart.home.store import names_in
from fmstart.model.lines import listed
from fmstart.status import survey
from fmstart.status.errors import OperatorError, UsageError
from fmstart.status.filters import Filter
from fmstart.status.records import Overview
from fmstart.status.running import cancellable, progress_line


def require_known(overview: Overview, name: str, layout: Layout) -> None:
    """Raises UsageError unless a task, a hold or a question has that name. `overview` is from `home_of`."""
    own = name.rpartition("/")[2]
    if overview.gaps or overview.tasks or overview.waiting or any(row.id == own for row in overview.holds):
        return
    if overview.owner:
        there = f"`fmstart status --all {shlex.quote(overview.owner)}`"
        raise UsageError(f"there is no task '{name}'. {there} shows what is there.")
    if os.path.lexists(log := layout.in_state(f"{name}.status")):
        raise UsageError(f"{name} is not a task: it has no meta file. Its status log is {log}")
    known = [*task_ids(layout), *dict.fromkeys(row.id for row in overview.holds)]
    close = [each for each in known if name and name in each] or difflib.get_close_matches(name, known)
    hint = f"Did you mean {' or '.join(close[:3])}?" if close else "`fmstart status` lists the tasks."
    raise UsageError(f"there is no task '{name}' in {layout.home}. {hint}")


def task_ids(layout: Layout) -> list[str]:
    names = names_in(layout.state)
    return [name.removesuffix(".meta") for name in names if name.endswith(".meta") and name[0] != "."]


def read(layout: Layout, chosen: Filter, every_home: bool) -> Overview:
    names = [{"project": name} for name in (*chosen.projects, *(chosen.task or "").split("/"))]
    if Redactor(layout).scrub(names) != names:
        # The records hide such a name, so the filter would pass nothing, and `--check` would succeed.
        raise UsageError("that name looks like a secret, so it is hidden. Run the command without it.")
    with cancellable() as latch, progress_line() as watcher:
        reach = survey.Reach(local=every_home, remote=every_home, only=chosen.own_task)
        return chosen.apply(survey.read(layout, latch, watcher, reach))


def home_of(overview: Overview, name: str) -> Overview:
    """The home that a task's name leads to: a secondmate's, for `<secondmate>/<id>`."""
    owner, slash, rest = name.partition("/")
    if not slash or overview.gaps:
        return overview
    if not (mate := overview.secondmate(owner)) or not rest:
        there = f"`fmstart status --all {shlex.quote(overview.name(owner))}`"
        raise UsageError(f"there is no task '{overview.name(name)}'. {there} shows what is there.")
    if not mate.overview:
        raise OperatorError(f"the home of {overview.name(owner)} is unknown: {mate.cause} (fix: {mate.fix})")
    return home_of(mate.overview, rest)


def failure(overview: Overview, check: bool) -> str:
    """Why the command should exit 1; empty when it should not."""
    for home in overview.homes():
        if home.gaps:
            subject = f"the home of {home.owner}" if home.owner else "the fleet"
            return f"{subject} was not read in full. {home.gaps[0]}"
    down = sorted(
        f"{home.name(task.id)} ({task.label if task.need == 'blocked' else task.concern})"
        for home in overview.homes()
        for task in home.tasks
        if task.is_down
    )
    return f"check failed: {listed(down, 10)}" if check and down else ""


def one_line(overview: Overview) -> str:
    """For tmux's bar or a prompt, so it holds only numbers and fmstart's own words."""
    oversight = overview.oversight
    alarms = {
        "not read in full": any(home.gaps for home in overview.homes()),
        "no session": oversight and oversight.lock in ("free", "stale") and overview.tasks,
        "watcher down": oversight and oversight.watcher == "down",
    }
    tally = [overview.tally.line] if overview.counts else []
    return ", ".join([*tally, *(alarm for alarm, raised in alarms.items() if raised)])
