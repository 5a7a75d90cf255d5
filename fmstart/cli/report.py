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
from fmstart.drivers.checkout import detached_drain, replies
from fmstart.drivers.checkout.scripts import NETWORK, home_variables
from fmstart.drivers.preview import LATE_HEADING
from fmstart.drivers.request import Request, environment
from fmstart.drivers.standalone import worker
from fmstart.home import files, store
from fmstart.home.layout import NETWORK_STATUS, Layout
from fmstart.home.redact import Redactor
from fmstart.home.settings import Options
from fmstart.home.store import Store
from fmstart.lock import holder, ownership
from fmstart.model.lines import verb_of
from fmstart.pending import spool
from fmstart.pending.script import Script
from fmstart.pending.work import OVERDUE
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Pool
from fmstart.status.errors import OperatorError
from fmstart.status.running import cancellable, with_pool

_SCRIPT_BOUND = 10
_UNFINISHED = "the checks did not finish. Start a session to run them again."


app = typer.Typer()


class Report(NamedTuple):
    lines: list[str]
    trouble: str = ""
    """Why the lines are not the result that was asked for."""


def holds_lock(request: Request) -> bool:
    return ownership.is_ours(request.layout, request.caller, holder.examine(request.layout))


@app.command("report", epilog=examples("fmstart report", "fmstart report --wait"))
@reporting_errors
def report_command(
    home: Home = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for work that is still running.")] = False,
) -> None:
    """Show the result of the network checks, and what the wake drain found after the digest.

    A session start sets both going and does not wait for their ends.
    """
    request = Request.of(resolve(home), Options())
    layout = request.layout
    if layout.scripts_lost:
        raise OperatorError(
            f"firstmate has used this home, but its scripts are not in {layout.scripts}. "
            "Name the checkout in FM_ROOT_OVERRIDE."
        )
    wait_seconds = request.settings.network_timeout + OVERDUE if wait else 0
    by_script = layout.checkout and os.path.exists(layout.script(NETWORK))
    network = (_from_script if by_script else _from_worker)(layout, wait_seconds)
    # The drain's lines are for the agent, so they stay undelivered when anyone else runs this.
    locked = holds_lock(request)
    late, spools = _from_drains(request, wait, locked)
    lines = [*late, "", "Network checks:", *network.lines] if late else network.lines
    lines, trouble = Redactor(layout).scrub(Report(lines, network.trouble))
    lines, nothing_lost = _fitted(list(map(escape, lines)), request, locked)
    with cancellable() as latch:
        output = Output()
        output.write_lines(lines)
        if output.flush(latch) and nothing_lost and locked:
            for path in spools:
                store.remove(path)
    if trouble:
        fail(trouble)


def _fitted(lines: list[str], request: Request, locked: bool) -> tuple[list[str], bool]:
    """The lines that fit the reader's budget, and whether the rest are in a saved copy that will last."""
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
    is_note = [verb_of(line.partition(" ")[2]) == "note" for line in lines]
    for place in sorted(range(len(lines)), key=is_note.__getitem__):
        if (cost := budget.cost([lines[place]])) <= room:
            room -= cost
            kept.add(place)
    shown = budget.fold([*opening, *(lines[place] for place in sorted(kept))])
    return shown, bool(path) and (not locked or saved.keep_long(path))


def _from_drains(request: Request, wait: bool, locked: bool) -> tuple[list[str], list[str]]:
    """The lines that drains printed after their digests, and the paths of the spools that hold them."""
    private = Store.of(request.layout.state)
    deadline = Deadline(request.settings.drain_timeout if wait else 0)
    while (running := detached_drain.running(private)) and not deadline.passed:
        time.sleep(0.05)
    if locked:
        detached_drain.recover(request, private)
    paths = spool.Spools(private.folder, spool.UNDELIVERED).paths(spool.WAKES)
    lines = []
    for path in paths:
        # A start may have claimed this spool since the listing.
        with suppress(FileNotFoundError):
            lines += [LATE_HEADING, *spool.read_lines(path)]
    lines += ["A wake drain is still running. It queues a wake if it finds anything new."] if running else []
    return lines, paths


def _from_worker(layout: Layout, wait_seconds: int) -> Report:
    private, deadline = Store.of(layout.state), Deadline(wait_seconds)
    while (progress := worker.progress(private)).state == "running" and not deadline.passed:
        time.sleep(0.05)
    if progress.state == "stopped":
        return Report(progress.lines, _UNFINISHED)
    if progress.state == "running" and wait_seconds:
        return Report(progress.lines, f"the checks were still running after {wait_seconds}s. Try again.")
    return Report(progress.lines)


def _from_script(layout: Layout, wait_seconds: int) -> Report:
    env = home_variables(layout)
    # The script would spend all its time waiting for checks that were never started.
    waits = wait_seconds and os.path.exists(layout.in_state(NETWORK_STATUS))

    def ask(pool: Pool) -> Report:
        def call(seconds: int, *args: str) -> Script:
            return Script(pool, [layout.script(NETWORK), *args], env, seconds)

        unfinished = waits and call(wait_seconds + _SCRIPT_BOUND, "wait", str(wait_seconds)).wait().trouble
        result = call(_SCRIPT_BOUND, "report").wait()
        if result.trouble:
            return Report(result.lines, f"{result.name} {result.trouble}. Run it by hand to see why.")
        return Report(replies.without_timings(result.lines), _UNFINISHED if unfinished else "")

    with cancellable() as latch:
        return with_pool(ask, wait_seconds + 3 * _SCRIPT_BOUND, latch, environment(layout, os.environ, True))
