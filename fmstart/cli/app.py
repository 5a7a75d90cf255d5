"""`fmstart`: the command line for operators."""

import functools
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, NoReturn, ParamSpec

import typer

from fmstart import __version__, settings, store
from fmstart.checkout import engine
from fmstart.install import api
from fmstart.install.harnesses import HARNESSES
from fmstart.operator import compare, demo, doctor, lock, report, status
from fmstart.operator.errors import CancelledError, OperatorError, UsageError
from fmstart.operator.home import resolve, resolve_to_change
from fmstart.overview.document import document_of
from fmstart.overview.filters import NEED_CHOICES
from fmstart.render.as_json import dumps
from fmstart.render.views import screen
from fmstart.render.views.doctor import count, doctor_document, doctor_view
from fmstart.render.views.lock import lock_view
from fmstart.render.views.status import status_view, waiting_view
from fmstart.render.views.task import task_view

P = ParamSpec("P")

Home = Annotated[
    str | None,
    typer.Option("--home", metavar="DIR", help="The home. Default: FM_HOME, else here or the nearest above."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="List the changes without making them.")]


def _examples(*lines: str) -> str:
    # \b keeps the help formatter from joining the lines.
    return "\n".join(["\b", "Examples:", *(f"  {line}" for line in lines)])


app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    # Its tracebacks can show local variables, and those can hold secrets.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=_examples(
        "fmstart demo       the digest of a throwaway fleet",
        "fmstart install    open this home's sessions with the digest",
        "fmstart status     what needs attention",
        "fmstart doctor     why, and what to do",
    ),
)
lock_app = typer.Typer(rich_markup_mode=None)


def _fail(message: str, code: int = 1) -> NoReturn:
    with suppress(OSError):
        screen.say(f"fmstart: {message}", fd=2)
    raise typer.Exit(code)


def _reporting_errors(command: Callable[P, None]) -> Callable[P, None]:
    """Only a fault of fmstart's own gets past this and prints a traceback."""

    @functools.wraps(command)
    def run(*args: P.args, **options: P.kwargs) -> None:
        try:
            command(*args, **options)
        except OperatorError as error:
            _fail(str(error), error.status)
        except api.InstallError as error:
            _fail(str(error), UsageError.status if isinstance(error, api.ChoiceError) else 1)
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
        except CancelledError as error:
            raise typer.Exit(error.status) from None
        except KeyboardInterrupt:
            raise typer.Exit(128 + signal.SIGINT) from None

    return run


def _print_version(asked: bool) -> None:
    if asked:
        screen.say(f"fmstart {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Look after a firstmate fleet and its session-start digest, `fm-session-start`."""


def _task_ids(context: typer.Context) -> list[str]:
    try:
        return status.task_ids(resolve(context.params.get("home")))
    except OperatorError:
        return []


@app.command(
    "status",
    epilog=_examples(
        "fmstart status",
        "fmstart status checkout-tax",
        "fmstart status --all --need captain  # who waits on me, in any home",
        "fmstart status --since 2h --project shop",
        "fmstart status --watch",
        "fmstart status --check >/dev/null    # for cron",
        "fmstart status --json | jq -r '.waiting_on_captain[].id'",
    ),
)
@_reporting_errors
def status_command(
    task: Annotated[
        str | None, typer.Argument(metavar="TASK", autocompletion=_task_ids, help="Show this task in full.")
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
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if a task is dead or in error.")] = False,
) -> None:
    """Show who waits on you, who supervises, and the tasks, worst first.

    Takes no lock, writes nothing and runs no script of the checkout's.
    """
    if watching and (as_json or check):
        raise UsageError("--watch never ends, so it cannot go with --json or --check. Drop one.")
    if not 0.1 <= interval <= 86400:
        raise UsageError("--interval takes a number of seconds from 0.1 to 86400.")
    chosen = status.filter_of(task, since, project or (), need or ())
    layout = resolve(home)
    if task is not None:
        status.require_task(layout, task)
    if watching:
        # Textual takes longer to load than a fleet takes to read.
        from fmstart.operator.watch import watch

        raise typer.Exit(watch(layout, chosen, every_home, interval))
    overview = status.read(layout, chosen, every_home)
    if as_json:
        screen.write(dumps(document_of(overview, every_home)))
    elif task is not None:
        screen.show(task_view(overview, task))
    else:
        screen.show(waiting_view(overview) if chosen.only_waiting else status_view(overview))
    if failure := status.failure(overview, task, check):
        _fail(failure)


@app.command("doctor", epilog=_examples("fmstart doctor", "fmstart doctor --home ~/firstmate --json"))
@_reporting_errors
def doctor_command(home: Home = None, as_json: Json = False) -> None:
    """Check the home, backends, lock, watcher, hooks, secondmates and settings.

    Each problem comes with its remedy, and makes the exit status 1.
    """
    layout = resolve(home)
    checkup = doctor.examine(layout)
    if as_json:
        screen.write(dumps(doctor_document(layout.home, checkup)))
    else:
        screen.show(doctor_view(checkup))
    if count(checkup, "FAIL"):
        raise typer.Exit(1)


@app.command("demo", epilog=_examples("fmstart demo", "fmstart demo --status"))
@_reporting_errors
def demo_command(
    table: Annotated[bool, typer.Option("--status", help="Show the fleet as `fmstart status` does.")] = False,
    home: Annotated[str | None, typer.Option(metavar="DIR", help="Ignored: the demo makes its own.")] = None,
) -> None:
    """Print the digest of a throwaway fleet.

    Its live, dead and hung tasks get a private tmux server. Nothing of yours is touched.
    """
    screen.say("Starting a throwaway fleet. One task's backend hangs, so this takes a few seconds.", fd=2)
    if table:
        screen.show(status_view(demo.records()))
    else:
        screen.write(demo.digest_text(coloured=bool(screen.console().color_system)))
    onward = (
        "in your own home, run `fmstart install`"
        if table
        else "`fmstart demo --status` is the view for people"
    )
    screen.say("", *filter(None, [demo.missing_tmux()]), f"The demo fleet is gone. Next: {onward}.", fd=2)


@app.command(
    "compare",
    epilog=_examples("fmstart compare ~/firstmate", "fmstart compare --with fixtures/ --save out/"),
)
@_reporting_errors
def compare_command(
    checkout: Annotated[
        str, typer.Argument(metavar="CHECKOUT", help="Default: the working directory.")
    ] = ".",
    harness: Annotated[
        str, typer.Option(metavar="NAME", help="The harness to stand in for.")
    ] = compare.USUAL_HARNESS,
    extra: Annotated[
        str | None, typer.Option("--with", metavar="DIR", help="Copy these files over the made-up home.")
    ] = None,
    save: Annotated[str | None, typer.Option(metavar="DIR", help="Write both digests there.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Also list the reworded lines.")] = False,
) -> None:
    """List what a checkout's own digest gives that fmstart's does not.

    Both run on a made-up home in a throwaway copy. The exit status is 1 if anything is lost.
    """
    screen.say("Starting two sessions in a copy of the checkout. This takes half a minute or so.", fd=2)
    comparison = compare.compare(checkout, harness, extra)
    screen.say(*comparison.lines(everything))
    if save:
        comparison.save(save)
    if comparison.lost:
        raise typer.Exit(1)


@app.command("report", epilog=_examples("fmstart report", "fmstart report --wait"))
@_reporting_errors
def report_command(
    home: Home = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for work that is still running.")] = False,
) -> None:
    """Show the result of the network checks, and what the wake drain found after the digest.

    A session start sets both going and does not wait for their ends.
    """
    found = report.report(resolve(home), wait)
    screen.say(*found.lines)
    for path in found.spools:
        store.remove(path)
    if found.trouble:
        _fail(found.trouble)


def _harness_names() -> list[str]:
    return [target.name for target in HARNESSES]


@app.command(
    epilog=_examples(
        "fmstart install --dry-run",
        "fmstart install --harness claude --harness codex",
        "fmstart install --pages 12",
    )
)
@_reporting_errors
def install(
    home: Home = None,
    harness: Annotated[
        list[str] | None,
        typer.Option(
            metavar="|".join(_harness_names()),
            autocompletion=_harness_names,
            help="Whose hook to register in a standalone home; may be repeated. Default: claude.",
        ),
    ] = None,
    pages: Annotated[
        int | None,
        typer.Option(metavar="N", help="Extra Claude Code hooks that carry a long digest; 0 removes them."),
    ] = None,
    dry_run: DryRun = False,
) -> None:
    """Make this home's sessions open with the digest.

    Safe to repeat. In a firstmate checkout it serves every harness and leaves `git status` clean.
    """
    layout = resolve_to_change(home)
    outcome = api.install(layout, harnesses=harness or (), pages=pages, dry_run=dry_run)
    done = f"Installed. The next session in {layout.home} opens with fmstart's digest."
    _tell(outcome, dry_run, done, "Already installed: nothing to change.")
    if layout.checkout:
        screen.say(f"This checkout's engine: {engine.of(layout, settings.load()).summary}.")


@app.command(epilog=_examples("fmstart uninstall --dry-run", "fmstart uninstall --home ~/firstmate"))
@_reporting_errors
def uninstall(home: Home = None, dry_run: DryRun = False) -> None:
    """Undo everything that install changed."""
    outcome = api.uninstall(resolve_to_change(home), dry_run=dry_run)
    _tell(outcome, dry_run, "Uninstalled.", "Not installed: nothing to change.")


def _tell(outcome: api.Outcome, dry_run: bool, done: str, idle: str) -> None:
    verdict = "Dry run: nothing was changed." if dry_run else done
    screen.say(
        *(f"- {change}" for change in outcome.changes),
        verdict if outcome.changes else idle,
        *(f"Note: {note}" for note in outcome.notes),
    )


@lock_app.callback(invoke_without_command=True, epilog=_examples("fmstart lock", "fmstart lock release"))
@_reporting_errors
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


@lock_app.command(epilog=_examples("fmstart lock release", "fmstart lock release --force"))
@_reporting_errors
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


app.add_typer(lock_app, name="lock")
