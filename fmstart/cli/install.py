"""`fmstart install` and `uninstall`."""

import os
from typing import Annotated

import typer

from fmstart.cli.common import Home, examples, reporting_errors, resolve_to_change, resolve_to_install
from fmstart.drivers.script import engine
from fmstart.harnesses import named
from fmstart.home import settings
from fmstart.install import api
from fmstart.install.handlers import NAMES
from fmstart.status.views import screen

DryRun = Annotated[bool, typer.Option("--dry-run", help="List the changes without making them.")]

app = typer.Typer()


@app.command(
    epilog=examples(
        "fmstart install --dry-run",
        "fmstart install --harness claude --harness codex",
        "fmstart install --pages 12",
        "fmstart install --new",
    )
)
@reporting_errors
def install(
    home: Home = None,
    harness: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            autocompletion=lambda: NAMES,
            help=f"Whose hook to register; may be repeated. Default: claude. One of {', '.join(NAMES)}.",
        ),
    ] = None,
    pages: Annotated[
        int | None,
        typer.Option(metavar="N", help="Extra Claude Code hooks that carry a long digest; 0 removes them."),
    ] = None,
    new: Annotated[
        bool, typer.Option("--new", help="Start a standalone home in this folder, or in --home.")
    ] = False,
    dry_run: DryRun = False,
) -> None:
    """Make this home's sessions open with the digest.

    Safe to repeat, and puts back whatever is missing. In a firstmate checkout it leaves `git status` clean.
    """
    layout = resolve_to_install(home, new)
    outcome = api.install(layout, harnesses=harness or (), pages=pages, dry_run=dry_run)
    if new and not dry_run:
        # A harness with no hook leaves no file by which the home could be known.
        os.makedirs(layout.state, exist_ok=True)
    done = f"Installed. The next session in {layout.home} opens with fmstart's digest."
    idle = "Already installed: nothing to change."
    if harness and not layout.checkout and not any(named(name).hook for name in harness):
        done = idle = "No hook was registered for that harness."
    _print_changes(outcome, dry_run, done, idle)
    if layout.checkout:
        screen.say(f"This checkout's engine: {engine.of(layout, settings.load()).summary}.")


@app.command(epilog=examples("fmstart uninstall --dry-run", "fmstart uninstall --home ~/firstmate"))
@reporting_errors
def uninstall(home: Home = None, dry_run: DryRun = False) -> None:
    """Undo everything that install changed."""
    outcome = api.uninstall(resolve_to_change(home), dry_run=dry_run)
    _print_changes(outcome, dry_run, "Uninstalled.", "Not installed: nothing to change.")


def _print_changes(outcome: api.InstallReport, dry_run: bool, done: str, idle: str) -> None:
    verdict = "Dry run: nothing was changed." if dry_run else done
    screen.say(
        *(f"- {change}" for change in outcome.changes),
        verdict if outcome.changes else idle,
        *(line for note in outcome.notes for line in f"Note: {note}".split("\n")),
    )
