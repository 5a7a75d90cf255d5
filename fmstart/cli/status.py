"""`fmstart status`."""

from typing import Annotated

import typer

from fmstart.cli.common import Home, Json, examples, fail, reporting_errors, resolve
from fmstart.digest.as_json import dumps
from fmstart.status import command as status
from fmstart.status.document import document_of
from fmstart.status.errors import OperatorError, UsageError
from fmstart.status.filters import NEED_CHOICES, Filter, filter_of
from fmstart.status.homes import home_of_worktree
from fmstart.status.views import screen
from fmstart.status.views.status import status_view, waiting_view
from fmstart.status.views.task import task_view

app = typer.Typer()


def _task_ids(context: typer.Context) -> list[str]:
    try:
        return status.task_ids(resolve(context.params.get("home")))
    except OperatorError:
        return []


@app.command(
    "status",
    epilog=examples(
        "fmstart status",
        "fmstart status checkout-tax",
        "fmstart status --all --need captain  # who waits on me, in any home",
        "fmstart status --since 2h --project shop",
        "fmstart status --watch",
        "fmstart status --line                # for tmux's status-right",
        "fmstart status --check >/dev/null    # for cron",
        "fmstart status --json | jq -r '.waiting_on_captain[].id'",
    ),
)
@reporting_errors
def status_command(
    task: Annotated[
        str | None,
        typer.Argument(
            metavar="TASK", autocompletion=_task_ids, help="Show this task, hold or SECONDMATE/TASK in full."
        ),
    ] = None,
    home: Home = None,
    every_home: Annotated[
        bool, typer.Option("--all", help="Add each secondmate's home; remote ones over ssh.")
    ] = False,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only tasks with news in that time, such as 2h.")
    ] = None,
    project: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this project's tasks; may be repeated.")
    ] = None,
    need: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WHAT",
            autocompletion=lambda: NEED_CHOICES,
            help=f"Only tasks with this need; may be repeated. One of {', '.join(NEED_CHOICES)}.",
        ),
    ] = None,
    watching: Annotated[bool, typer.Option("--watch", help="Open the live view.")] = False,
    interval: Annotated[float, typer.Option(metavar="SECONDS", help="The pause between refreshes.")] = 2,
    as_json: Json = False,
    full: Annotated[bool, typer.Option("--full", help="Show every task, and shorten nothing.")] = False,
    line: Annotated[bool, typer.Option("--line", help="Print one line, for tmux's bar or a prompt.")] = False,
    check: Annotated[
        bool,
        typer.Option("--check", help="Exit 1 if an unfinished task has no working agent, or cannot be read."),
    ] = False,
) -> None:
    """Show who waits on you, who supervises, and the tasks, worst first.

    Takes no lock and writes nothing. It asks the checkout only about a backend that fmstart lacks.
    """
    if watching and (as_json or check):
        raise UsageError("--watch never ends, so it cannot go with --json or --check. Drop one.")
    if line and (watching or as_json):
        raise UsageError("--line cannot go with --watch or --json. Drop one.")
    if not 0.1 <= interval <= 86400:
        raise UsageError("--interval takes a number of seconds from 0.1 to 86400.")
    chosen = filter_of(task, since, project or (), need or ())
    layout = resolve(home_of_worktree() if home is None else home)
    every_home |= "/" in (task or "")
    if watching:
        if task is not None and chosen.own_task not in status.task_ids(layout):
            status.require_known(status.read(layout, chosen, False), task, layout)
        # Textual takes longer to load than a fleet takes to read.
        from fmstart.status.watch import watch

        raise typer.Exit(watch(layout, chosen, every_home, interval))
    overview = status.read(layout, chosen, every_home)
    subject = status.home_of(overview, task or "")
    if task is not None:
        status.require_known(subject, task, layout)
    if line:
        screen.say(status.one_line(overview))
    elif as_json:
        screen.write(dumps(document_of(overview, every_home)))
    elif task is not None:
        screen.show(task_view(subject, task))
    else:
        screen.show(
            waiting_view(overview)
            if chosen.only_waiting
            else status_view(overview, full or chosen != Filter())
        )
    if failure := status.failure(subject, check):
        fail(failure)
