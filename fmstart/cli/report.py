"""What a start's detached work has found since: the network checks, and the rest of the wake drain."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

from fmstart.drivers.checkout import detached_drain
from fmstart.drivers.checkout.generation import NETWORK
from fmstart.drivers.checkout.scripts import environment, home_variables
from fmstart.drivers.request import Request
from fmstart.drivers.standalone import worker
from fmstart.home import settings
from fmstart.home.layout import NETWORK_STATUS, Layout
from fmstart.home.redact import Redactor
from fmstart.home.settings import Options
from fmstart.home.store import NewerFormatError, Store
from fmstart.lock import holder
from fmstart.lock import native as lock
from fmstart.pending import spool
from fmstart.pending.script import Script
from fmstart.pending.work import OVERDUE
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Pool
from fmstart.status.errors import OperatorError
from fmstart.status.running import cancellable, with_pool

_SCRIPT_BOUND = 10


class Report(NamedTuple):
    lines: list[str]
    trouble: str = ""
    """Why the lines are not the result that was asked for."""
    spools: tuple[str, ...] = ()
    """To be removed once the lines have been printed."""


def report(layout: Layout, wait: bool) -> Report:
    if layout.scripts_lost:
        raise OperatorError(
            f"firstmate has used this home, but its scripts are not in {layout.scripts}. "
            "Name the checkout in FM_ROOT_OVERRIDE."
        )
    patience = settings.load().network_timeout + OVERDUE if wait else 0
    by_script = layout.checkout and os.path.exists(layout.script(NETWORK))
    network = (_from_script if by_script else _from_worker)(layout, patience)
    drain = _from_drains(layout, wait)
    lines = [*drain.lines, "", "Network checks:", *network.lines] if drain.lines else network.lines
    return Redactor(layout).scrub(Report(lines, network.trouble))._replace(spools=drain.spools)


def _from_drains(layout: Layout, wait: bool) -> Report:
    private, deadline = Store.of(layout.state), Deadline(settings.load().drain_timeout if wait else 0)
    while (running := detached_drain.running(private)) and not deadline.passed:
        time.sleep(0.05)
    # The lines are for the agent, so another's look at them does not count as their delivery.
    request = Request.of(layout, Options())
    if delivers := lock.is_ours(layout, request.caller, holder.examine(layout)):
        detached_drain.recover(request, private)
    paths = spool.Spools(private.folder, spool.UNDELIVERED).paths(detached_drain.TOPIC)
    lines = []
    for path in paths:
        # A start may have claimed it since.
        with suppress(FileNotFoundError):
            lines += [detached_drain.HEADING, *spool.read_lines(path)]
    lines += ["A wake drain is still running. It queues a wake if it finds anything new."] if running else []
    return Report(lines, spools=tuple(paths) if delivers else ())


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
