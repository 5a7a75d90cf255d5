"""`fmstart install` and `uninstall`."""

from typing import Annotated

import typer

from fmstart import settings
from fmstart.checkout import engine
from fmstart.cli.commands.shared import Home, examples, reporting_errors
from fmstart.install import api
from fmstart.install.harnesses import HARNESSES
from fmstart.operator.home import resolve_to_change
from fmstart.render.views import screen

DryRun = Annotated[bool, typer.Option("--dry-run", help="List the changes without making them.")]

app = typer.Typer()


def _harness_names() -> list[str]:
    return [target.name for target in HARNESSES]


@app.command(
    epilog=examples(
        "fmstart install --dry-run",
        "fmstart install --harness claude --harness codex",
        "fmstart install --pages 12",
    )
)
@reporting_errors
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


@app.command(epilog=examples("fmstart uninstall --dry-run", "fmstart uninstall --home ~/firstmate"))
@reporting_errors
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
