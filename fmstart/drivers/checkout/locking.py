"""The lock in a checkout. Its script takes it; we guard against what that script cannot see or gets wrong."""

import os

from fmstart.drivers.checkout import replies
from fmstart.drivers.checkout.scripts import Scripts
from fmstart.drivers.protocol import Claim, Tools
from fmstart.home import files, store
from fmstart.home.layout import LOCK_SCRIPT
from fmstart.lock import advice, holder, ownership, sight
from fmstart.lock.harness import agent_of, ancestors, kind_of, kind_to_scripts, program_of, server_of
from fmstart.lock.mutex import ACQUIRE_MUTEXES, Mutex, clear_exited, find_stuck
from fmstart.model import Holder
from fmstart.pending.script import Script, ScriptResult

_READ_ONLY = "; operate read-only until resolved"
_REACH = 16
"""The processes that the script looks at, from itself upwards."""
_BELOW_THE_WRAPPER = 3
"""The script, its job and the digest child."""


def take(tools: Tools, scripts: Scripts) -> Claim:
    layout, caller = tools.request.layout, tools.request.caller
    # The script would try for its mutex until its bound.
    if full := store.why_full(layout.state):
        return Claim(caller.kind, cause=f"error: {full}")
    try:
        ownership.refuse_if_unfit(layout, caller)
        with ownership.taking_turns(layout, tools.deadline):
            current = holder.examine(layout)
            ours = current if ownership.is_ours(layout, caller, current) else None
            if ours and find_stuck(layout, ACQUIRE_MUTEXES):
                return Claim.acquired(caller.kind, ours.pid)
            notes = _prepare(tools, current)
            if not (call := scripts.lock()):
                raise ownership.RefusedError(f"{layout.script(LOCK_SCRIPT)} has gone")
            claim = _judge(tools, call)
            if claim.pid and claim.pid == holder.lock_pid(layout):
                claim = _record(tools, claim, claim.pid, ours)
                clear_exited(layout)
            return claim._replace(lines=(*claim.lines, *notes))
    except ownership.RefusedError as refusal:
        return Claim.refused(caller.kind, refusal, _READ_ONLY)


def _prepare(tools: Tools, current: Holder | None) -> list[str]:
    """Raises RefusedError where the script would let a second session in, or would stall."""
    layout, caller = tools.request.layout, tools.request.caller
    # Later scripts let in any process that has the holder's session id.
    same_id = caller.session_id and caller.session_id == holder.sidecar_id(layout)
    if (current and (same_id or _script_would_take(current))) or find_stuck(layout, ACQUIRE_MUTEXES):
        ownership.refuse_if_held(layout, caller)
        clear_exited(layout)
        ownership.refuse_if_stuck(layout)
    # To the script, any agent with that pid is the holder, and so is a zombie or a daemon.
    misleading = current and current.standing in ("reused pid", "gone")
    if not (current and misleading and caller.lock_pid and sight.inspect(current.pid) != "gone"):
        return []
    try:
        ownership.release(layout, current, tools.deadline.part(0.3, 30))
    except ownership.RefusedError:
        if holder.is_same(holder.examine(layout), current):
            raise
        return []
    if current.seen_as:
        return []  # Usual between the sessions of a daemon.
    return [f"LOCK_RECLAIMED: the session that took the lock as pid {current.pid} had ended."]


def _script_would_take(current: Holder) -> bool:
    """Whether the script could miss this holder, or wrongly take it for the caller."""
    if current.standing != "live":
        return current.standing == "unknown"
    if (
        current.seen_as
        or not sight.signal_reaches(current.pid)
        or not isinstance(seen := sight.inspect(current.pid), sight.Seen)
    ):
        return True
    above = any(command.pid == current.pid for command in ancestors())
    return bool(agent_of(seen.command)) and (above or not kind_to_scripts(seen.command))


def _judge(tools: Tools, call: Script) -> Claim:
    result, layout, caller = call.wait(), tools.request.layout, tools.request.caller
    pid = holder.lock_pid(layout)
    claim = Claim(caller.kind, lines=tuple(result.lines))
    if pid in (call.job.pid, os.getpid(), tools.journal.wrapper.pid):
        # Such a lock would go stale as we exit, and let a second session in.
        store.remove(layout.in_state(holder.LOCK))
        return claim._replace(cause="error: the lock script took fmstart itself for the harness")
    if result.status == 1 and result.lines:
        return _refused(tools, result)
    if result.status is None and ownership.is_ours(layout, caller, holder.examine(layout)):
        # Newer scripts wait for this session's own network worker, even when the lock is already its own.
        already = f"the lock already names this session (pid {pid})"
        return Claim(caller.kind, pid, (*result.lines, *result.notices, already))
    if not result.trouble and not pid and files.read(layout.in_state(holder.LOCK)).text.strip():
        # Some forks name the holder by other means than a pid.
        return claim._replace(pid=caller.lock_pid or os.getppid())
    if result.trouble or not pid:
        cause = f"error: {result.name} {result.trouble or 'left no pid in the lock'}"
        mutex = Mutex(layout.in_state(*ACQUIRE_MUTEXES))
        if result.status is None and (busy := mutex.holder()):
            cause += f"; {mutex.path} stayed busy (pid {busy})"
        return claim._replace(cause=cause)
    return claim._replace(pid=pid, confirmed=claim.lines[:1] == (ownership.acquired_line(pid),))


def _refused(tools: Tools, result: ScriptResult) -> Claim:
    layout, caller = tools.request.layout, tools.request.caller
    *lines, cause = result.lines
    current = None
    match replies.refusal(cause):
        case "no harness" if caller.lock_pid:
            failed = f"{LOCK_SCRIPT} failed to find the agent, which is {caller.kind} (pid {caller.lock_pid})"
            lines.append(f"{failed}: {_why_agent_was_missed(tools)}")
        case "no harness":
            lines += advice.unidentified(caller)
        case "held":
            if current := holder.examine(layout):
                current = holder.vouched_for(current)
    return Claim(caller.kind, None, tuple(lines), cause, current)


def _why_agent_was_missed(tools: Tools) -> str:
    caller, lineage = tools.request.caller, ancestors()
    ps = Script(tools.pool, ["ps", "-o", "args=", "-p", str(os.getpid())], {}, tools.deadline.share(0.1, 5))
    if trouble := ps.wait().trouble:
        return f"it needs `ps`, which {trouble}. Make `ps` work here, and start again."
    for depth, command in enumerate(lineage, _BELOW_THE_WRAPPER + 1):
        if command.pid in caller.pids and kind_to_scripts(command):
            if depth > _REACH:
                return f"it looks at {_REACH} processes, and the agent is number {depth}. Use fewer wrappers."
            if command.pid == 1:
                return "it stops before pid 1. Give the container an init process, or update the checkout."
            break
    return "it does not recognise that agent. Update the checkout, or use an agent that it knows."


def _record(tools: Tools, claim: Claim, pid: int, ours: Holder | None) -> Claim:
    """Put the holder on record, and check the script's choice against ours."""
    layout, caller = tools.request.layout, tools.request.caller
    lineage = [] if pid == caller.lock_pid else ancestors()
    pids = [command.pid for command in lineage]
    # Whether the script chose a process that stands for the session as well as our choice does.
    trusted = pid != caller.lock_pid and pid not in pids
    if pid in pids:
        chosen = lineage[pids.index(pid)]
        if not kind_to_scripts(chosen) and caller.lock_pid not in pids[: pids.index(pid)]:
            claim, trusted = claim._replace(unfamiliar=True), True
        elif pid in caller.pids and not server_of(chosen):
            # A launcher lasts as long as its session, but it may have launched others.
            trusted = bool(agent_of(chosen))
        elif caller.lock_pid or not kind_of(chosen):
            what = server_of(chosen) or program_of(chosen)
            claim = claim._replace(lines=(*claim.lines, advice.misnamed(pid, what, caller)))
    try:
        if trusted and not (caller.server or caller.background):
            holder.record(layout, tools.store, pid)
        else:
            ownership.record(layout, tools.store, caller, pid, ours)
    except OSError as error:
        note = f"the lock's holder could not be put on record: {files.cause_of(error)}"
        claim = claim._replace(lines=(*claim.lines, note))
    return claim
