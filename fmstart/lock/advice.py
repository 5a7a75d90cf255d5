"""What to tell someone who cannot have the lock."""

from fmstart.home.layout import LOCK_SCRIPT
from fmstart.lock import sight
from fmstart.lock.harness import Caller
from fmstart.model import Holder, StuckMutex, Trouble
from fmstart.model.lines import cap, duration

FORCE = "`fmstart lock release --force`"
SANDBOXED = [
    "If this session's hook took the lock at its start, the session still has it: go by that digest.",
    "Otherwise run this command again outside the sandbox.",
]
WORKER = ["Go on with your task. To look at the fleet, use `fmstart status`."]
JOINED = ["Work in that session, or end it and start again. `fmstart lock release` overrides it."]
_TROUBLES: dict[Trouble, str] = {
    "stopped": "which is stopped",
    "reused pid": "a reused pid: its process started later",
    "exited": "which has exited, though its parent has not collected it",
    "other program": "which is no script, so probably a reused pid",
    "out of sight": "which belongs to another PID namespace",
    "overdue": "which is running, but should have let go long ago",
}


def unidentified(caller: Caller) -> list[str]:
    if caller.under_harness:
        return [f"This session is {caller.kind}'s, which firstmate does not let hold the lock."]
    confined = (
        " It sees only its own PID namespace, as in a sandbox or container." if sight.is_confined() else ""
    )
    return [
        f"Cannot identify this session: no coding agent is among its parent processes.{confined}",
        "Start the digest from inside the agent. To look at the fleet by hand, use `fmstart status`.",
    ]


def describe(holder: Holder) -> str:
    if not holder.command:
        return f"pid {holder.pid}"
    named = f" (the lock has pid {holder.pid} for it)" if holder.seen_as else ""
    where = f", in {holder.directory}" if holder.directory else ""
    return f"pid {holder.process}{named}, running for {duration(holder.age)}{where}: {cap(holder.command)}"


def about(holder: Holder) -> list[str]:
    """For a session that was refused. Only a checkout's script refuses over a holder that has ended."""
    described = [f"Holder: {describe(holder)}"] if holder.command else []
    return [*described, remedy(holder, script_says_held=True)]


def remedy(holder: Holder, script_says_held: bool = False) -> str:
    if holder.standing == "unknown" and holder.command:
        return f"If that process is not the session that steers this fleet, run {FORCE}."
    if holder.standing == "unknown":
        return (
            f"Run `fmstart lock` where that session ran, outside any sandbox. If it has ended, run {FORCE}."
        )
    command = FORCE if script_says_held else "`fmstart lock release`"
    if holder.standing == "reused pid":
        return (
            "That is a reused pid, not the session that took the lock. "
            f"The next session start takes it, or clear it with {command}."
        )
    if holder.standing != "live":
        return f"The lock is stale. The next session start takes it, or clear it with {command}."
    if holder.server:
        return (
            f"That is a shared server (`{holder.server}`), not a session: it keeps the lock after its "
            f"sessions have ended. If none of them is steering this fleet, run {FORCE}."
        )
    if holder.suspended:
        return "That session is suspended. Resume it with `fg` in its terminal, or end it and start again."
    return f"Work in that session, or end it and start again. {FORCE} overrides it."


def misnamed(pid: int, what: str, caller: Caller) -> str:
    wrote = f"LOCK_MISNAMED: {LOCK_SCRIPT} wrote pid {pid} ({what}) into the lock"
    if not caller.lock_pid:
        return f"{wrote}, which is no coding agent. Once it exits, another session can take the lock."
    return (
        f"{wrote}, but this session is {caller.kind}, pid {caller.lock_pid}. fmstart keeps other sessions "
        "out, but the checkout's own scripts may not, and may not know this one as the holder. "
        "Tell the captain."
    )


def shared(server: str, pid: int) -> str:
    return (
        f"LOCK_SHARED: pid {pid} is a shared server (`{server}`), and fmstart cannot see this session end. "
        f"Any other session is read-only while that server runs. To hand the fleet over, run {FORCE}."
    )


def same_server(server: str) -> str:
    return (
        f"This session and the holder share a server (`{server}`), which does not say who is asking. "
        "If this session had the lock, close the other sessions in this home and start a new conversation."
    )


def describe_stuck(mutex: StuckMutex) -> str:
    command = f" ({cap(mutex.command, 80)})" if mutex.command else ""
    held = f"has been held for {duration(mutex.age)} by pid {mutex.pid}{command}"
    return f"{mutex.path} {held}, {_TROUBLES[mutex.trouble]}"


def unstick(mutex: StuckMutex) -> str:
    if mutex.is_stale:
        return "Clear it with `fmstart lock release`."
    if mutex.trouble == "stopped":
        return f"Resume it with `kill -CONT {mutex.pid}`, or end it."
    if mutex.trouble == "overdue":
        return "If that process has hung, end it."
    return f"If the script that took it has ended, run {FORCE}."


def stuck_line(mutex: StuckMutex) -> str:
    return f"LOCK_STUCK: {describe_stuck(mutex)}. {unstick(mutex)}"
