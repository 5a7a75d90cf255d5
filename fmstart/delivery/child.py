"""The digest child's whole work."""

import time
from collections.abc import Iterable

from fmstart.digest.schedule import Schedule
from fmstart.digest.sections import SECTIONS
from fmstart.model import Failed, Finished, Timing
from fmstart.process.fork import describe_error
from fmstart.process.supervised import Send


def collect_sections(schedule: Schedule, names: Iterable[str], send: Send) -> None:
    """A section that raises costs only itself."""
    for name in names:
        began = time.monotonic()
        try:
            record = SECTIONS[name].collect(schedule)
        except Exception as error:
            record = Failed(describe_error(error))
        send(Finished(name, *schedule.redactor.scrub([record, schedule.printed(name)])))
        if schedule.request.options.timings:
            send(Timing("stage", name, time.monotonic() - began))
    schedule.finish()
