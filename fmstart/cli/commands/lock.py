"""`fmstart lock` and `lock release`."""

import os
import sys
import time
from typing import Annotated

import typer

from fmstart.cli.commands.shared import Commands, Home, Json, examples, reporting_errors
from fmstart.cli.home import resolve
from fmstart.digest.as_json import dumps
from fmstart.status import lock
from fmstart.status.errors import UsageError
from fmstart.status.views import screen
from fmstart.status.views.lock import lock_view

app = typer.Typer(name="lock", cls=Commands, rich_markup_mode=None)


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
        screen.write(dumps(lock.examine_fully(resolve(home)).as_json()))
    else:
        screen.show(lock_view(lock.examine_fully(resolve(home)), time.time()))


@app.command(epilog=examples("fmstart lock release", "fmstart lock release --force"))
@reporting_errors
def release(
    context: typer.Context,
    home: Home = None,
    force: Annotated[bool, typer.Option("--force", help="Also from a live session, after asking.")] = False,
) -> None:
    """Clear a stale lock, and any stale mutex. No holder is ever signalled."""
    lock.release(resolve(context.obj if home is None else home), force, _confirm, screen.say)


def _confirm(warning: str) -> bool:
    screen.say(warning, fd=2)
    screen.write("Release the lock anyway? [y/N] ", fd=2)
    answer = sys.stdin.buffer.readline() if sys.stdin else b""
    if not (os.isatty(0) and answer.endswith(b"\n")):
        screen.say("", fd=2)
    return answer.strip().lower() in (b"y", b"yes")
