"""Whatever the network worker has finished by now. It is never waited for."""

from fmstart.checkout import scripts
from fmstart.model import Network
from fmstart.network import worker
from fmstart.process import spool
from fmstart.process.script import Script
from fmstart.process.spool import Spools
from fmstart.stages.start import Start


def harvest_during(start: Start, call: Script) -> None:
    """While a long call runs, collect a result that is ready: until then its worker keeps a core busy."""
    if start.scripts and (network := start.network_start):
        start.pool.wait_until(lambda: call.job.done or network.has_result(), 0.2)
        if not call.job.done:
            start.harvest = start.scripts.harvest(worker.TOPIC)


def run(start: Start) -> Network:
    if not start.held:
        return Network(
            ["skipped (read-only session): GitHub authentication and clones are unconfirmed."], False
        )
    # Looked at before the claim: a result that was printed but not claimed would be printed again.
    progress = None if start.network_start or start.network_trouble else worker.progress(start.own)
    spools = start.journal.spools
    spools.adopt(Spools(start.own.folder, worker.UNDELIVERED).paths(start.stage))
    claimed = {spool.origin_of(path): spool.read_lines(path) for path in spools.inherited(start.stage)}

    if start.scripts and start.network_start:
        lines = start.network_start.wait(start.pool)
        if said := scripts.wait(start.harvest or start.scripts.harvest(start.stage)):
            lines += [*said.lines, *said.notices] or ["unconfirmed: the checkout's script reported nothing"]
        finished = not any(line.startswith("IN PROGRESS") for line in lines)
    elif progress:
        finished = progress.id in claimed
        lines = claimed.pop(progress.id, progress.lines)
    else:
        lines, finished = [start.network_trouble], False

    for earlier in filter(None, claimed.values()):
        lines += ["From an earlier start, not shown until now:", *earlier]
        finished = True
    return Network([*lines, *start.begin_housekeeping()], finished)
