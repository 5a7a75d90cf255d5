"""`fmstart report` and `ack`, which the agent runs after its digest."""

from typing import Annotated

import typer

from fmstart.cli import report
from fmstart.cli.commands.shared import Home, examples, fail, reporting_errors
from fmstart.cli.home import resolve
from fmstart.drivers.request import Request
from fmstart.drivers.standalone.acknowledge import acknowledge
from fmstart.home.settings import Options
from fmstart.home.store import NewerFormatError
from fmstart.status.views import screen

app = typer.Typer()


@app.command("report", epilog=examples("fmstart report", "fmstart report --wait"))
@reporting_errors
def report_command(
    home: Home = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for work that is still running.")] = False,
) -> None:
    """Show the result of the network checks, and what the wake drain found after the digest.

    A session start sets both going and does not wait for their ends.
    """
    if trouble := report.deliver(Request.of(resolve(home), Options()), wait):
        fail(trouble)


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
    if not report.holds_lock(request):
        fail("only the session that holds the lock may acknowledge. Start a session, and run it from there.")
    try:
        counts = acknowledge(request, token)
    except NewerFormatError as error:
        fail(f"{error}. Upgrade fmstart.")
    if not counts:
        fail(f"no recent digest of this home gave {token}. Run fm-session-start --reemit for a new command.")
    screen.say("acknowledged {} wake(s), and the notes of {} task(s)".format(*counts))
