"""`fmstart report`: what a start's network checks and wake drain have found since its digest."""

import os
import time
from contextlib import suppress
from typing import Annotated, NamedTuple

import typer

from fmstart.cli.common import Home, examples, fail, reporting_errors, resolve
from fmstart.delivery import saved
from fmstart.delivery.budget import budget_of
from fmstart.delivery.output import Output
from fmstart.digest.text import clip, escape
from fmstart.drivers.checkout import detached_drain
from fmstart.drivers.checkout.generation import NETWORK
from fmstart.drivers.checkout.scripts import environment, home_variables
from fmstart.drivers.request import Request
from fmstart.drivers.standalone import worker
from fmstart.home import files, store
from fmstart.home.layout import NETWORK_STATUS, Layout
from fmstart.home.redact import Redactor
from fmstart.home.settings import Options
from fmstart.home.store import NewerFormatError, Store
from fmstart.lock import holder, ownership
from fmstart.model.lines import verb_of
from fmstart.pending import spool
from fmstart.pending.script import Script
from fmstart.pending.work import OVERDUE
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Pool
from fmstart.status.errors import OperatorError
from fmstart.status.running import cancellable, with_pool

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
    if trouble := deliver(Request.of(resolve(home), Options()), wait):
        fail(trouble)


_SCRIPT_BOUND = 10


class Report(NamedTuple):
    lines: list[str]
    trouble: str = ""
    """Why the lines are not the result that was asked for."""


def holds_lock(request: Request) -> bool:
    return ownership.is_ours(request.layout, request.caller, holder.examine(request.layout))


def deliver(request: Request, wait: bool) -> str:
    """Print the report by the digest's rules. Returns the report's `trouble`."""
    layout = request.layout
    if layout.scripts_lost:
        raise OperatorError(
            f"firstmate has used this home, but its scripts are not in {layout.scripts}. "
            "Name the checkout in FM_ROOT_OVERRIDE."
        )
    patience = request.settings.network_timeout + OVERDUE if wait else 0
    by_script = layout.checkout and os.path.exists(layout.script(NETWORK))
    network = (_from_script if by_script else _from_worker)(layout, patience)
    # The drain's lines are for the agent, so another's look at them does not count as their delivery.
    for_the_agent = holds_lock(request)
    late, spools = _from_drains(request, wait, for_the_agent)
    lines = [*late, "", "Network checks:", *network.lines] if late else network.lines
    lines, trouble = Redactor(layout).scrub(Report(lines, network.trouble))
    lines, safe = _fitted(list(map(escape, lines)), request, for_the_agent)
    with cancellable() as latch:
        output = Output()
        output.write("".join(f"{line}\n" for line in lines))
        if output.flush(latch) and safe and for_the_agent:
            for path in spools:
                store.remove(path)
    return trouble


def _fitted(lines: list[str], request: Request, locked: bool) -> tuple[list[str], bool]:
    """The lines that the reader can take, and whether all others are in a saved copy that will last."""
    if not (budget := budget_of(request)):
        return lines, True
    if budget.holds(folded := budget.fold(lines)):
        return folded, True
    try:
        path = saved.save(request.layout, locked, "".join(f"{line}\n" for line in lines))
        where = f"FULL REPORT: {path}"
    except OSError as error:
        path, cause = "", clip(escape(files.cause_of(error)), 100)
        where = f"FULL REPORT: not saved ({cause}); run it again with FM_SESSION_START_MAX_BYTES=0"
    opening = [where, "Before you act, read it: only the lines that fit are below."]
    room, kept = budget.size - budget.cost(opening), set()
    # Notes come last: a failure or a question matters more.
    for place in sorted(
        range(len(lines)), key=lambda place: verb_of(lines[place].partition(" ")[2]) == "note"
    ):
        if (cost := budget.cost([lines[place]])) <= room:
            room -= cost
            kept.add(place)
    shown = budget.fold([*opening, *(lines[place] for place in sorted(kept))])
    return shown, bool(path) and (not locked or saved.keep_long(path))


def _from_drains(request: Request, wait: bool, may_settle: bool) -> tuple[list[str], list[str]]:
    """The lines, and the spools that hold them."""
    private, deadline = (
        Store.of(request.layout.state),
        Deadline(request.settings.drain_timeout if wait else 0),
    )
    while (running := detached_drain.running(private)) and not deadline.passed:
        time.sleep(0.05)
    if may_settle:
        detached_drain.recover(request, private)
    paths = spool.Spools(private.folder, spool.UNDELIVERED).paths(detached_drain.TOPIC)
    lines = []
    for path in paths:
        # A start may have claimed it since.
        with suppress(FileNotFoundError):
            lines += [detached_drain.HEADING, *spool.read_lines(path)]
    lines += ["A wake drain is still running. It queues a wake if it finds anything new."] if running else []
    return lines, paths


def _from_worker(layout: Layout, patience: int) -> Report:
    own, deadline = Store.of(layout.state), Deadline(patience)
    try:
        while (progress := worker.progress(own)).state == "running" and not deadline.passed:
            time.sleep(0.05)
    except NewerFormatError as error:
        raise OperatorError(f"{error}. Upgrade fmstart.") from None
    if progress.state == "stopped":
        return Report(progress.lines, "the checks did not finish. Start a session to run them again.")
    if progress.state == "running" and patience:
        return Report(progress.lines, f"the checks were still running after {patience}s. Try again.")
    return Report(progress.lines)


def _from_script(layout: Layout, patience: int) -> Report:
    env = home_variables(layout)
    # The script would spend all its time waiting for checks that were never started.
    waits = patience and os.path.exists(layout.in_state(NETWORK_STATUS))

    def ask(pool: Pool) -> Report:
        def call(seconds: int, *args: str) -> Script:
            return Script(pool, [layout.script(NETWORK), *args], env, seconds)

        unfinished = waits and call(patience + _SCRIPT_BOUND, "wait", str(patience)).wait().trouble
        result = call(_SCRIPT_BOUND, "report").wait()
        if result.trouble:
            return Report(result.lines, f"{result.name} {result.trouble}. Run it by hand to see why.")
        trouble = "the checks did not finish. Start a session to run them again." if unfinished else ""
        return Report(result.lines, trouble)

    with cancellable() as latch:
        return with_pool(ask, patience + 3 * _SCRIPT_BOUND, latch, environment(layout, os.environ, True))
