"""Take the fleet lock, or say why not. Nothing in the home changes before this, or without it."""

import os
from typing import NamedTuple

from fmstart import store
from fmstart.checkout import scripts
from fmstart.checkout.generation import NETWORK
from fmstart.checkout.side_work import NetworkStart
from fmstart.home import files
from fmstart.model import Document, Lock
from fmstart.network import worker
from fmstart.process.script import ScriptResult
from fmstart.session import advice, holder, lock, marks
from fmstart.stages.context import read_document
from fmstart.stages.start import Start
from fmstart.store import NewerFormatError


class _Claim(NamedTuple):
    pid: int | None
    lines: list[str]
    cause: str = ""


def run(start: Start) -> Lock:
    harness = None
    if start.scripts:
        harness = start.scripts.harness()
        start.scripts.probe_tasks_axi()
    else:
        # They change nothing, and with no scripts to wait for they are what takes the time.
        start.begin_reads()
    claim = _claim(start)
    if claim.pid:
        try:
            _take_the_helm(start, claim.pid)
        except OSError as error:
            cause = f"error: cannot write to {start.layout.state}: {files.cause_of(error)}"
            claim = _Claim(None, [], cause)
    start.held = claim.pid is not None

    said = scripts.wait(harness)
    # The script gives up after 8 ancestors, so `unknown` from it is not the last word.
    if said and not said.trouble and len(words := " ".join(said.lines).split()) == 1 and words != ["unknown"]:
        start.harness = words[0]

    lines, other = [*claim.lines, *(said.notices if said else ())], None
    if lock.NO_HARNESS in claim.cause:
        lines += advice.UNIDENTIFIED
    elif lock.HELD in claim.cause and (other := start.redactor.scrub(holder.examine(start.layout))):
        lines += [f"Holder: {advice.describe(other)}", advice.way_out(other)]
    agents = _outdated_agents(start, claim.pid)
    return Lock(
        start.held, claim.pid, start.harness, claim.cause, lines, other, agents, _compacted_skills(start)
    )


def _claim(start: Start) -> _Claim:
    layout = start.layout
    if layout.scripts_lost:
        where = f"firstmate has used this home, but its scripts are not in {layout.scripts}"
        return _Claim(None, [], f"{where}; set FM_ROOT_OVERRIDE to the firstmate checkout")
    if start.options.read_only:
        return _Claim(None, [], "--read-only was given, so the lock was not asked for")
    if start.scripts and (call := start.scripts.lock()):
        return _judge(start, call.wait(), call.job.pid)
    try:
        pid = lock.acquire(layout, start.own, start.caller, start.deadline.part(0.3, 30))
    except lock.RefusedError as refusal:
        return _Claim(None, [], f"error: {refusal}")
    return _Claim(pid, [f"lock acquired: harness pid {pid}"])


def _judge(start: Start, said: ScriptResult, job_pid: int) -> _Claim:
    pid = holder.lock_pid(start.layout)
    if pid in (job_pid, os.getpid(), start.journal.wrapper.pid):
        # Such a lock would go stale as we exit, and let a second session in.
        store.remove(start.layout.in_state(holder.LOCK))
        return _Claim(None, said.lines, "error: the lock script took fmstart itself for the harness")
    if said.status == 1 and said.lines:
        return _Claim(None, said.lines[:-1], said.lines[-1])
    if said.status is None and lock.is_ours(start.layout, start.caller, holder.examine(start.layout)):
        # Newer scripts wait for this session's own network worker, even when the lock is already its own.
        return _Claim(pid, [*said.lines, *said.notices, f"the lock already names this session (pid {pid})"])
    if said.trouble or not pid:
        return _Claim(None, said.lines, f"error: {said.name} {said.trouble or 'left no pid in the lock'}")
    return _Claim(pid, said.lines)


def _take_the_helm(start: Start, pid: int) -> None:
    layout, full = start.layout, not start.options.reemit
    # Also the test of whether the home can be written.
    start.journal.write(())
    if full:
        store.remove(layout.in_state(marks.COMPLETION))
    start.own.notices += start.journal.recover()
    # Before the network worker, which can spawn agents that read it.
    marks.record_trace(layout, pid)
    if start.scripts and start.scripts.has(NETWORK):
        start.network_start = NetworkStart(layout, full, start.deadline.share(0.2, 10))
        return
    try:
        worker.start(layout, start.own, full, start.settings.network_timeout)
    except (OSError, NewerFormatError) as error:
        start.network_trouble = f"NETWORK_CHECKS: not started: {error}"


def _outdated_agents(start: Start, pid: int | None) -> Document | None:
    """Pi keeps the AGENTS.md that it started with across a compaction."""
    compacting_pi = start.harness in ("pi", "pi-signed") and start.options.source == "compact"
    if compacting_pi and marks.agents_drifted(start.layout, pid or start.caller.anchor):
        return read_document("AGENTS.md", marks.agents_path(start.layout))
    return None


def _compacted_skills(start: Start) -> list[str] | None:
    if start.harness != "claude" or start.options.source != "compact":
        return None
    names = files.split_lines(files.read(start.layout.in_state(".compact-skills")).text)
    return [name.strip() for name in names if name.strip()] or None
