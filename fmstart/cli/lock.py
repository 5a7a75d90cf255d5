"""`fmstart lock` and `lock release`."""

import os
import sys
import time
from typing import Annotated

import typer
from rich.console import Group, RenderableType

from fmstart.cli.common import Home, Json, WrappedHelp, examples, reporting_errors, resolve
from fmstart.digest.as_json import dumps
from fmstart.home import files
from fmstart.home.layout import Layout
from fmstart.home.redact import Redactor
from fmstart.lock import advice, ownership
from fmstart.lock.mutex import clear_stuck, find_stuck
from fmstart.model import StuckMutex
from fmstart.model.lines import cap, duration
from fmstart.process.deadline import Deadline
from fmstart.status.errors import OperatorError, UsageError
from fmstart.status.lock_state import LockState, examine_fully
from fmstart.status.running import cancellable
from fmstart.status.views import screen
from fmstart.status.views.screen import fields, text

_MUTEX_WAIT = 5.0
_STYLES = {"free": "green", "held": "green", "stale": "yellow", "unknown": "yellow", "unreadable": "red"}

app = typer.Typer(name="lock", cls=WrappedHelp, rich_markup_mode=None)


@app.callback(invoke_without_command=True, epilog=examples("fmstart lock", "fmstart lock release"))
@reporting_errors
def lock_command(
    context: typer.Context,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Show who holds the fleet lock, or release it."""
    context.obj = home
    if context.invoked_subcommand:
        if as_json:
            raise UsageError("--json only shows the lock, so it cannot go with `release`. Drop one.")
    elif as_json:
        screen.write(dumps(examine_fully(resolve(home)).as_json()))
    else:
        screen.show(lock_view(examine_fully(resolve(home)), time.time()))


@app.command(epilog=examples("fmstart lock release", "fmstart lock release --force"))
@reporting_errors
def release(
    context: typer.Context,
    home: Home = None,
    force: Annotated[bool, typer.Option("--force", help="Also from a live session, after asking.")] = False,
) -> None:
    """Clear a stale lock, and any stale mutex. No holder is ever signalled."""
    _release(resolve(context.obj if home is None else home), force)


def _confirm(warning: str) -> bool:
    screen.say(warning, fd=2)
    screen.write("Release the lock anyway? [y/N] ", fd=2)
    answer = sys.stdin.buffer.readline() if sys.stdin else b""
    if not (os.isatty(0) and answer.endswith(b"\n")):
        screen.say("", fd=2)
    return answer.strip().lower() in (b"y", b"yes")


def lock_view(state: LockState, now: float) -> RenderableType:
    rows = []
    if holder := state.holder:
        when = time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(holder.since))
        rows.append(("Since", f"{when} ({duration(now - holder.since)} ago)"))
        if holder.command:
            rows.append(("Command", cap(holder.command)))
            rows.append(("Process", f"pid {holder.process}, running for {duration(holder.age)}"))
        if holder.directory:
            rows.append(("Directory", holder.directory))
    rows.append(("File", state.path))
    if state.script:
        rows.append(("Checkout", cap(state.script)))
    stuck = [text(f"{advice.describe_stuck(mutex)}. {advice.unstick(mutex)}", "red") for mutex in state.stuck]
    style = "yellow" if holder and holder.suspended else _STYLES[state.word]
    return Group(
        text(f"The lock is {state.summary}", f"bold {style}"),
        fields([(name, text(value)) for name, value in rows]),
        "",
        text(state.remedy),
        *([text(""), *stuck] if stuck else []),
    )


def _release(layout: Layout, force: bool) -> None:
    mutexes = find_stuck(layout)
    problems = _clear_mutexes(layout, mutexes, force)
    state = examine_fully(layout)
    if state.ours and mutexes and not force:
        # The holder's digest told it to run this, for the stuck mutexes only.
        screen.say("This session keeps the fleet lock.")
    elif state.word != "free":
        try:
            screen.say(_release_lock(layout, state, force))
        except OperatorError as error:
            problems.insert(0, str(error))
    elif not mutexes:
        screen.say("The lock is free: there is nothing to release.")
    if problems:
        raise OperatorError(" ".join(problems))


def _clear_mutexes(layout: Layout, mutexes: list[StuckMutex], force: bool) -> list[str]:
    """Returns a message for each mutex that could not be cleared."""
    problems, redactor = [], Redactor(layout)
    for mutex in mutexes:
        what = redactor.scrub(advice.describe_stuck(mutex))
        allowed = mutex.is_stale or (not mutex.is_in_use and force and _confirm(f"Warning: {what}."))
        try:
            with cancellable():
                cleared = allowed and clear_stuck(mutex)
        except OSError as error:
            raise OperatorError(f"cannot change {mutex.path}: {files.cause_of(error)}.") from None
        if cleared:
            screen.say(f"Cleared {mutex.path}, which named pid {mutex.pid}.")
        else:
            problems.append(f"{what}. {advice.unstick(mutex)}")
    return problems


def _release_lock(layout: Layout, state: LockState, force: bool) -> str:
    live = state.holder if state.holder and state.holder.standing == "live" else None
    if state.word != "stale":
        if live and not live.server and not state.ours:
            doubt = f"a live session holds the lock ({advice.describe(live)})"
            remedy = f"End that session, or run {advice.FORCE}."
        else:
            doubt, remedy = f"the lock is {state.summary}", state.remedy
        if not force:
            raise OperatorError(f"{doubt}. {remedy}")
        if not _confirm(f"Warning: {doubt}. Its holder will keep running, and may go on steering the fleet."):
            raise OperatorError("not confirmed, so the lock was left as it is.")
    try:
        # A signal must not leave the mutex taken.
        with cancellable():
            ownership.release(layout, state.holder, Deadline(_MUTEX_WAIT))
    except ownership.RefusedError as error:
        raise OperatorError(f"the lock was not released: {error}. See `fmstart lock`.") from None
    if live and not live.server:
        return f"Released the lock. Its holder, pid {live.process}, is still running: end that session."
    return "Released the stale lock." if state.word == "stale" else "Released the lock."
