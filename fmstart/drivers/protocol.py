"""What a driver is given, and what the schedule asks of it."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from fmstart.drivers.request import Request
from fmstart.home.snapshot import Snapshot
from fmstart.home.store import Store
from fmstart.lock.ownership import RefusedError, acquired_line
from fmstart.model import Endpoint, Engine, Finding, Holder, Network, Supervision, Timing, Wakes
from fmstart.pending.journal import Journal
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Pool


class Tools(NamedTuple):
    request: Request
    store: Store
    journal: Journal
    pool: Pool
    deadline: Deadline


class Claim(NamedTuple):
    """What came of asking for the lock."""

    harness: str
    pid: int | None = None
    """The pid in the lock, when this session holds it."""
    lines: tuple[str, ...] = ()
    cause: str = ""
    holder: Holder | None = None
    """Who has the lock instead, or may have."""
    reemit: bool = False
    unfamiliar: bool = False
    """The lock script found a harness that we do not know."""
    engine: Engine | None = None
    confirmed: bool = False
    """The first of `lines` only says that the lock was acquired."""

    @classmethod
    def acquired(cls, harness: str, pid: int) -> "Claim":
        return cls(harness, pid, (acquired_line(pid),), confirmed=True)

    @classmethod
    def refused(cls, harness: str, error: RefusedError, ending: str = "") -> "Claim":
        return cls(harness, None, error.remedy, f"error: {error}{ending}", error.holder)

    @property
    def held(self) -> bool:
        return self.pid is not None

    @property
    def full(self) -> bool:
        """Only a full start repairs and sweeps."""
        return self.held and not self.reemit


class Verdicts(NamedTuple):
    home: Snapshot
    """The tasks that the verdicts are about."""
    endpoints: dict[str, Endpoint]
    outages: list[Finding]


class ScriptAids(NamedTuple):
    """What the calls of a checkout's digest script are answered from."""

    read_home: Callable[[], Snapshot]
    verdicts: Callable[[], Verdicts]
    wake_lines: Callable[[Wakes], list[str]]


class Driver(Protocol):
    """The steps after the lock. They are called in this order, each once at most."""

    runs_scripts: bool
    """The home can change at any step, and each step takes time."""

    def start_network(self, claim: Claim) -> None:
        """Only with the lock. Never waits for the checks."""

    def role(self) -> list[str] | None:
        """What the checkout says of this home's right to publish; None if it has no such notion."""

    def bootstrap(self, claim: Claim, home: Snapshot) -> list[Finding]:
        """What is missing or misconfigured."""

    def wakes(self, claim: Claim, read_home: Callable[[], Snapshot]) -> Wakes:
        """`read_home` gives the home as it is at that moment."""

    def supervision(self, claim: Claim) -> Supervision:
        """How this harness is to watch the fleet."""

    def public_commitments(self, claim: Claim) -> Callable[[], list[str]]:
        """Starts listing the public replies that the home owes. The result waits for the list."""

    def network(self, claim: Claim) -> Network:
        """Only with the lock. Whatever the checks have finished by now."""

    def housekeeping(self, claim: Claim) -> list[Finding]:
        """Only with the lock, at any time after the wakes. Starts the work that nobody waits for."""

    def swept(self) -> bool:
        """Only in a full start. False when its sweeps failed, so that the next start has to do them."""

    def timings(self) -> list[Timing]:
        """How long each of the checkout's scripts took."""
