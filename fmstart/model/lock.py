"""The fleet lock: who holds it, and whether this session does."""

from typing import Literal, NamedTuple

from fmstart.model.files import Document

Standing = Literal["live", "gone", "not a harness", "reused pid"]


class Holder(NamedTuple):
    pid: int
    standing: Standing
    since: float
    """When the lock was written, in seconds since the epoch."""
    command: str = ""
    age: float = 0.0
    """Seconds that the process has run."""
    directory: str = ""
    suspended: bool = False


class Lock(NamedTuple):
    held: bool
    pid: int | None
    """The pid in the lock, when it is held."""
    harness: str
    cause: str
    """Why the lock is not held."""
    lines: list[str]
    holder: Holder | None = None
    """The session that holds it instead."""
    agents: Document | None = None
    """AGENTS.md, when the harness may have kept an outdated copy."""
    compacted_skills: list[str] | None = None
    agents_hash: str = ""
    """Of the AGENTS.md that a new session started with."""
