"""`fmstart`: the command line. Each command is a module of this package."""

from typing import Annotated

import typer

from fmstart import __version__
from fmstart.cli import ack, compare, demo, doctor, install, lock, report, status
from fmstart.cli.common import WrappedHelp, examples
from fmstart.status.views import screen

app = typer.Typer(
    cls=WrappedHelp,
    no_args_is_help=True,
    rich_markup_mode=None,
    # Typer's tracebacks can show local variables, which can hold secrets.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=examples(
        "fmstart demo       the digest of a throwaway fleet",
        "fmstart install    open this home's sessions with the digest",
        "fmstart status     what needs attention",
        "fmstart doctor     why, and what to do",
    ),
)
for commands in (status, doctor, compare, report, ack, demo, install, lock):
    app.add_typer(commands.app)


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
