"""`fmstart doctor` and `compare`, which say what is wrong."""

from typing import Annotated

import typer

from fmstart.cli import compare, doctor, sandbox
from fmstart.cli.commands.shared import Home, Json, examples, reporting_errors
from fmstart.cli.doctor.view import count, doctor_document, doctor_view
from fmstart.cli.home import resolve
from fmstart.digest.as_json import dumps
from fmstart.status.views import screen

app = typer.Typer()


@app.command("doctor", epilog=examples("fmstart doctor", "fmstart doctor --home ~/firstmate --json"))
@reporting_errors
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


@app.command(
    "compare",
    epilog=examples("fmstart compare ~/firstmate", "fmstart compare --with fixtures/ --save out/"),
)
@reporting_errors
def compare_command(
    checkout: Annotated[
        str, typer.Argument(metavar="CHECKOUT", help="Default: the working directory.")
    ] = ".",
    harness: Annotated[
        str, typer.Option(metavar="NAME", help="The harness to stand in for.")
    ] = sandbox.USUAL_HARNESS,
    extra: Annotated[
        str | None, typer.Option("--with", metavar="DIR", help="Copy these files over the made-up home.")
    ] = None,
    save: Annotated[str | None, typer.Option(metavar="DIR", help="Write both digests there.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Also list the reworded lines.")] = False,
) -> None:
    """List what a checkout's own digest gives that fmstart's does not.

    Both run on a made-up home in a throwaway copy. The exit status is 1 if anything is lost,
    or if either run was cut short.
    """
    screen.say("Starting two sessions in a copy of the checkout. This takes a minute or so.", fd=2)
    comparison = compare.compare(checkout, harness, extra)
    screen.say(*comparison.lines(everything))
    if save:
        comparison.save(save)
    if comparison.failed:
        raise typer.Exit(1)
