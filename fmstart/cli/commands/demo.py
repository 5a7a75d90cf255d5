"""`fmstart demo`."""

from typing import Annotated

import typer

from fmstart.cli import demo
from fmstart.cli.commands.shared import examples, reporting_errors
from fmstart.status.views import screen
from fmstart.status.views.status import status_view

app = typer.Typer()


@app.command("demo", epilog=examples("fmstart demo", "fmstart demo --status"))
@reporting_errors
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
