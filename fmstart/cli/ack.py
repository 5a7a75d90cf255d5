"""`fmstart ack`, which the agent runs once it has handled a standalone home's wakes."""

from typing import Annotated

import typer

from fmstart.cli.common import Home, examples, fail, reporting_errors, resolve
from fmstart.cli.report import holds_lock
from fmstart.drivers.request import Request
from fmstart.drivers.standalone.acknowledge import acknowledge
from fmstart.home.settings import Options
from fmstart.status.views import screen

app = typer.Typer()


@app.command("ack", epilog=examples("fmstart ack 5d41402a"))
@reporting_errors
def ack_command(
    token: Annotated[str, typer.Argument(metavar="TOKEN", help="From the WAKE_ACK_REQUIRED line.")],
    home: Home = None,
) -> None:
    """Acknowledge the wakes and notes that a standalone home's digest showed.

    Later digests then leave them out. Only the session that holds the lock may do this.
    """
    request = Request.of(resolve(home), Options())
    if request.layout.checkout or request.layout.scripts_lost:
        fail("firstmate's own drain acknowledges this home's wakes. Run the command that the digest gives.")
    if not holds_lock(request):
        fail("only the session that holds the lock may acknowledge. Start a session, and run it from there.")
    if not (counts := acknowledge(request, token)):
        fail(f"no recent digest of this home gave {token}. Run fm-session-start --reemit for a new command.")
    screen.say("acknowledged {} wake(s), and the notes of {} task(s)".format(*counts))
