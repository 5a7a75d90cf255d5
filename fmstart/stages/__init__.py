"""The nine stages, in the order of the digest. Each returns a record and prints nothing."""

import time
from collections.abc import Callable, Iterable

from fmstart.model import Failed, Finished, Timing
from fmstart.process.fork import describe_error
from fmstart.stages import (
    bootstrap,
    context,
    fleet_state,
    lock,
    network_checks,
    next_step,
    read_once,
    supervision,
    wake_queue,
)
from fmstart.stages.start import Start

STAGES: dict[str, Callable[[Start], object]] = {
    "lock": lock.run,
    "bootstrap": bootstrap.run,
    "wake-queue": wake_queue.run,
    "supervision-instructions": supervision.run,
    "read-once": read_once.run,
    "fleet-state": fleet_state.run,
    "network-checks": network_checks.run,
    "context": context.run,
    "next-step": next_step.run,
}


def run_stages(start: Start, names: Iterable[str]) -> None:
    """The digest child's whole work. A stage that raises costs only its own section."""
    for name in names:
        began = time.monotonic()
        start.stage = name
        try:
            record = STAGES[name](start)
        except Exception as error:
            record = Failed(describe_error(error))
        start.send(Finished(name, start.redactor.scrub(record)))
        if start.options.timings:
            start.send(Timing("stage", name, time.monotonic() - began))
    start.pool.settle()
    if start.options.timings and start.scripts:
        for companion in start.scripts.started:
            start.send(Timing("companion", companion.name, companion.job.took))
