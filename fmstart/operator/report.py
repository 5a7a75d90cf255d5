"""The result of the deferred network checks."""

import os
import time
from typing import NamedTuple

from fmstart import settings
from fmstart.checkout.generation import NETWORK
from fmstart.checkout.scripts import environment, home_variables
from fmstart.home.layout import NETWORK_STATUS, Layout
from fmstart.network import worker
from fmstart.operator.errors import OperatorError
from fmstart.operator.running import cancellable, with_pool
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Pool
from fmstart.process.script import Script
from fmstart.redact import Redactor
from fmstart.store import NewerFormatError, Store

_SCRIPT_BOUND = 10


class Report(NamedTuple):
    lines: list[str]
    trouble: str = ""
    """Why the lines are not the result that was asked for."""


def report(layout: Layout, wait: bool) -> Report:
    if layout.scripts_lost:
        raise OperatorError(
            f"firstmate has used this home, but its scripts are not in {layout.scripts}. "
            "Name the checkout in FM_ROOT_OVERRIDE."
        )
    patience = settings.load().network_timeout + worker.OVERDUE if wait else 0
    by_script = layout.checkout and os.path.exists(layout.script(NETWORK))
    return Redactor(layout).scrub((_from_script if by_script else _from_worker)(layout, patience))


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
        said = call(_SCRIPT_BOUND, "report").wait()
        if said.trouble:
            return Report(said.lines, f"{said.name} {said.trouble}. Run it by hand to see why.")
        trouble = "the checks did not finish. Start a session to run them again." if unfinished else ""
        return Report(said.lines, trouble)

    with cancellable() as latch:
        return with_pool(ask, patience + 3 * _SCRIPT_BOUND, latch, environment(layout, os.environ, True))
