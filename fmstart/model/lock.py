"""The fleet lock: who holds it, and whether this session does."""

from typing import Literal, NamedTuple

from fmstart.model.engine import Engine
from fmstart.model.files import Document

Standing = Literal["live", "gone", "not a harness", "reused pid", "unknown"]
Trouble = Literal["stopped", "reused pid", "exited", "other program", "out of sight", "overdue"]


class Holder(NamedTuple):
    pid: int
    standing: Standing
    since: float
    """When the lock was written, in seconds since the epoch."""
    command: str = ""
    """Its program, without arguments."""
    age: float = 0.0
    """Seconds that the process has run."""
    directory: str = ""
    suspended: bool = False
    recorded: bool = False
    """Our record of who took the lock decided its standing, not only names and clocks."""
    seen_as: int | None = None
    """The session's pid here, when the lock has its pid in a container, a hook's or a server's."""
    server: str = ""
    """What it is, when it serves many sessions and outlives them."""
    doubt: str = ""
    """Why its standing is unknown."""

    @property
    def process(self) -> int:
        """The pid of the process that the other fields describe."""
        return self.seen_as or self.pid

    @property
    def is_another(self) -> bool:
        """The process that has its pid here is not, or may not be, the one that took the lock."""
        return self.standing == "unknown" or (self.recorded and self.standing != "live")


class StuckMutex(NamedTuple):
    path: str
    pid: int
    trouble: Trouble
    age: float
    """Seconds since it was taken."""
    command: str = ""

    @property
    def is_stale(self) -> bool:
        """The process that took it has ended."""
        return self.trouble in ("reused pid", "exited")

    @property
    def is_in_use(self) -> bool:
        """The process that took it could go on at any moment, so it is never taken away."""
        return self.trouble in ("stopped", "overdue")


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
    role: list[str] | None = None
    """Whether this home may publish to firstmate's own repository, in a checkout that says."""
    engine: Engine | None = None
    """None where no checkout's scripts are run."""
    confirmed: bool = False
    """The first of `lines` only says that the lock was acquired."""
