"""What the stages find out. Every view is rendered from these, and JSON shows their fields by name."""

from typing import Literal, NamedTuple

from fmstart.endpoints.fleet import Endpoint
from fmstart.home.afk import Afk
from fmstart.home.backlog import Groups
from fmstart.home.decisions import Decision
from fmstart.home.files import FileState
from fmstart.home.status import verb_of
from fmstart.home.wakes import Wake
from fmstart.session.holder import Holder
from fmstart_backends.protocol import SHELL_ONLY

Mode = Literal["full", "re-emit", "read-only"]
STATES = ("alive", "dead", "error", "unknown")
CONCERNS = ("dead", "error", "failed", "blocked", SHELL_ONLY, "unknown")
"""Why a task needs attention, worst first."""


class Document(NamedTuple):
    name: str
    state: FileState
    cause: str
    lines: list[str]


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


class Bootstrap(NamedTuple):
    lines: list[str]
    """Empty only when every check ran and found nothing."""


class Unread(NamedTuple):
    task: str
    line: str


class Wakes(NamedTuple):
    via: Literal["preview", "drain"]
    queued: list[Wake]
    decisions: list[Decision]
    unread: list[Unread]
    previewed: bool
    """Whether `queued` is shown. A decision or an unread line always is, unless the drain printed it."""
    clear: bool
    """Every check ran and found nothing."""
    consumed: list[str]
    """What the checkout's scripts printed and may not print again."""
    alarms: list[str]
    notices: list[str]


class Supervision(NamedTuple):
    harness: str
    warnings: list[str]
    lines: list[str]


class Prose(NamedTuple):
    lines: list[str]


class Backlog(NamedTuple):
    state: FileState
    cause: str = ""
    groups: Groups | None = None
    """With `ready` cut to its limit."""
    ready_total: int = 0
    listing: list[str] | None = None
    """What tasks-axi printed, for a store other than the file."""


class Log(NamedTuple):
    path: str
    state: FileState
    cause: str
    modified: float | None
    last: str


class Task(NamedTuple):
    id: str
    meta: dict[str, str]
    meta_lines: list[str]
    meta_state: FileState
    meta_cause: str
    endpoint: Endpoint
    status: Log
    status_tail: list[str]
    open_decisions: list[Decision]

    @property
    def concern(self) -> str:
        """The worst of CONCERNS that applies; empty for a healthy task."""
        signs = {self.endpoint.state, self.endpoint.note.partition(";")[0], verb_of(self.status.last)}
        signs.update(decision.verb for decision in self.open_decisions)
        return next((concern for concern in CONCERNS if concern in signs), "")

    @property
    def urgency(self) -> tuple[int, float]:
        """Sorts the worst first, and equals by their latest news."""
        return (*CONCERNS, "").index(self.concern), -(self.status.modified or 0)


class Orphan(NamedTuple):
    id: str
    status: Log
    status_tail: list[str]


class Fleet(NamedTuple):
    tasks: list[Task]
    findings: list[str]
    backlog: Backlog
    orphans: list[Orphan]
    afk: Afk
    public_commitments: list[str]
    tasks_not_read: int
    orphans_not_read: int

    @property
    def counts(self) -> dict[str, int]:
        """Tasks past the limit are unknown."""
        counts = {state: sum(task.endpoint.state == state for task in self.tasks) for state in STATES}
        return counts | {"unknown": counts["unknown"] + self.tasks_not_read}


class Network(NamedTuple):
    lines: list[str]
    consumed: bool
    """Whether the lines hold a result that no later start will print."""


class Context(NamedTuple):
    files: list[Document]


class Failed(NamedTuple):
    """Stands in for the record of a stage that raised."""

    cause: str


Record = Lock | Bootstrap | Wakes | Supervision | Prose | Fleet | Network | Context | Failed


class Finished(NamedTuple):
    stage: str
    record: Record


class Timing(NamedTuple):
    kind: Literal["stage", "companion", "read"]
    name: str
    seconds: float


class Progress(NamedTuple):
    answered: int
    total: int


class Truncation(NamedTuple):
    reason: Literal["bound", "died"]
    bound: int
    status: int | None
    detail: str
    stage: str
    missing: list[str]
    consumed: list[str]
    """What scripts had printed, for one showing only, in the stages that are missing."""


class Digest:
    """All that the wrapper has received."""

    def __init__(self, home: str, reemit: bool) -> None:
        self.home = home
        self.reemit = reemit
        self.records: dict[str, Record] = {}
        self.truncation: Truncation | None = None
        self.timings: list[Timing] = []

    @property
    def lock(self) -> Lock | None:
        return next((record for record in self.records.values() if isinstance(record, Lock)), None)

    @property
    def fleet(self) -> Fleet | None:
        return next((record for record in self.records.values() if isinstance(record, Fleet)), None)

    @property
    def mode(self) -> Mode:
        if not (self.lock and self.lock.held):
            return "read-only"
        return "re-emit" if self.reemit else "full"
