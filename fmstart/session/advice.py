"""What to tell someone who cannot have the lock."""

from fmstart.model import Holder
from fmstart.model.lines import cap

UNIDENTIFIED = [
    "Cannot identify this session: no coding agent is among its parent processes.",
    "Start the digest from inside the agent. To look at the fleet by hand, use `fmstart status`.",
]


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{int(seconds // size)}{unit}"
    return f"{max(0, int(seconds))}s"


def describe(holder: Holder) -> str:
    where = f", in {holder.directory}" if holder.directory else ""
    return f"pid {holder.pid}, running for {duration(holder.age)}{where}: {cap(holder.command)}"


def way_out(holder: Holder) -> str:
    if holder.standing == "reused pid":
        return (
            "That is a reused pid, not the session that took the lock. Clear it with `fmstart lock release`."
        )
    if holder.standing != "live":
        return "The lock is stale. The next session start takes it, or clear it with `fmstart lock release`."
    if holder.suspended:
        return "That session is suspended. Resume it with `fg` in its terminal, or end it and start again."
    return "Work in that session, or end it and start again. `fmstart lock release --force` overrides it."
