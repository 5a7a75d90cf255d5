"""`fmstart status`: its arguments, and its exit status."""

import difflib
import os
import shlex
from collections.abc import Sequence

from fmstart.home.layout import Layout
from fmstart.home.store import names_in
from fmstart.status import survey
from fmstart.status.errors import OperatorError, UsageError
from fmstart.status.filters import NEED_CHOICES, Filter, seconds_in
from fmstart.status.records import Overview
from fmstart.status.running import cancellable, progress_line


def filter_of(task: str | None, since: str | None, projects: Sequence[str], needs: Sequence[str]) -> Filter:
    seconds = None if since is None else seconds_in(since)
    if since is not None and seconds is None:
        raise UsageError(f"--since takes a length of time, such as 30m, 2h or 1d, not '{since}'.")
    needs = [need.strip().lower().replace(" ", "-") for given in needs for need in given.split(",")]
    if wrong := [need for need in needs if need not in NEED_CHOICES]:
        raise UsageError(f"there is no need '{wrong[0]}'. Choose from {', '.join(NEED_CHOICES)}.")
    chosen = Filter(
        task, seconds, tuple(name.strip() for given in projects for name in given.split(",")), tuple(needs)
    )
    if task is not None and chosen != Filter(task):
        raise UsageError("a TASK cannot go with --since, --project or --need. Drop one.")
    return chosen


def require_task(layout: Layout, task_id: str) -> None:
    """Before any read, so that a slip of the finger costs no time."""
    known = task_ids(layout)
    if task_id.partition("/")[0] in known:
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


def read(layout: Layout, chosen: Filter, every_home: bool) -> Overview:
    with cancellable() as latch, progress_line() as watcher:
        reach = survey.Reach(local=every_home, remote=every_home, only=chosen.own_task)
        return chosen.apply(survey.read(layout, latch, watcher, reach))


def home_of(overview: Overview, name: str) -> Overview:
    """The home that a task's name leads to: a secondmate's, for `<secondmate>/<id>`."""
    owner, slash, rest = name.partition("/")
    if not slash or overview.gaps:
        return overview
    mate = next((mate for mate in overview.secondmates if mate.id == owner), None)
    if not mate or not rest:
        there = f"`fmstart status --all {shlex.quote(overview.name(owner))}`"
        raise UsageError(f"there is no task '{overview.name(name)}'. {there} shows what is there.")
    if not mate.overview:
        raise OperatorError(f"the home of {overview.name(owner)} is unknown: {mate.cause} (fix: {mate.fix})")
    return home_of(mate.overview, rest)


def failure(overview: Overview, task_id: str | None, check: bool) -> str:
    """Why the command should exit 1; empty when it should not."""
    for home in overview.homes():
        if home.gaps:
            subject = f"the home of {home.owner}" if home.owner else "the fleet"
            return f"{subject} was not read in full. {home.gaps[0]}"
    if task_id is not None and not overview.cards:
        return f"{task_id} was torn down while it was being read."
    down = sorted(
        f"{home.name(card.task.id)} ({card.task.endpoint.state})"
        for home in overview.homes()
        for card in home.cards
        if card.task.endpoint.state in ("dead", "error")
    )
    if not (check and down):
        return ""
    return f"check failed: {', '.join(down[:10])}{f' and {len(down) - 10} more' if down[10:] else ''}"
