"""The records of the digest's sections, other than the fleet's."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from fmstart.model.lines import LINE_CAP, cap

FileState = Literal["present", "absent", "empty", "unreadable"]
SUPERVISION_TITLE = "SUPERVISION OPERATING INSTRUCTIONS - primary harness: "
Severity = Literal["info", "warning", "error"]
Kind = Literal[
    "acknowledgement",
    "backend-down",
    "drain-required",
    "hint",
    "ignored-setting",
    "misplaced",
    "missing-backend",
    "missing-tool",
    "no-task",
    "script-cut-short",
    "not-checked",
    "recovery",
    "script-failed",
    "script-line",
    "unparsed-question",
    "unreadable",
]


class Finding(NamedTuple):
    """Something that the reader should know of, in a form that code can act on."""

    kind: Kind
    severity: Severity
    subject: str
    """What it is about: a backend, a task, a tool, a script."""
    text: str
    """The digest's line, which is also what JSON shows. For people only: code goes by the other fields."""
    cause: str = ""
    remedy: str = ""


class Document(NamedTuple):
    """A file of the home that is printed whole."""

    name: str
    state: FileState
    cause: str
    lines: Sequence[str]


class Bootstrap(NamedTuple):
    lines: list[Finding]
    """Empty only when every check ran and had nothing to report."""


class Supervision(NamedTuple):
    harness: str
    warnings: list[str]
    lines: list[str]


class Prose(NamedTuple):
    lines: list[str]


class Network(NamedTuple):
    lines: list[str]
    consumed: bool
    """Whether the lines hold a result that no later start will print."""


class Context(NamedTuple):
    files: list[Document]


# Who ran a checkout's start, and what its own script printed.

Level = Literal["", "section", "subsection", "task"]
"""The empty one is for lines under no heading."""


class Engine(NamedTuple):
    name: Literal["native", "script"]
    reason: str
    """Completes "native, because ..."."""
    skipped: str = ""
    """What the script would have done otherwise than the native driver did."""
    usual: bool = False
    """The native driver, on a script that it covers. The digest then says nothing of it."""

    @property
    def summary(self) -> str:
        return f"{self.name}, because {self.reason}" + (f"; SKIPPED: {self.skipped}" if self.skipped else "")


class Block(NamedTuple):
    """A heading that the script printed, with its lines up to the next."""

    level: Level
    title: str
    lines: list[str]
    verdicts: list[tuple[str, str]]
    """Those of its lines that give an endpoint's verdict, each after its task's id."""
    whole: bool = True
    """False for the one that the script was printing when it stopped."""


class ScriptOutput(NamedTuple):
    stages: dict[str, list[Block]]
    """In the script's order."""


_RENAMED = {
    "In-flight tasks": "Work under way",
    "Public commitments awaiting delivery": "Public commitments",
}


def heading_key(level: Level, title: str) -> str:
    """What stays of a heading when its explanation is reworded. An older title gives today's."""
    if level == "task":
        return title
    key = title.partition(" (")[0].partition(" - ")[0].strip()
    return _RENAMED.get(key, key)


# The fleet lock: who holds it, and whether this session does.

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


# What awaits the agent: wakes, open decisions and lines that it has not seen.

ACKNOWLEDGEMENT = "WAKE_ACK_REQUIRED:"
"""Starts the line that gives the command to run once the wakes are handled."""
DECISION_LINE = r"\S+ (\[key=\S+\] )?(needs-decision|blocked):"
"""How a drain begins the line of an open decision."""


class Wake(NamedTuple):
    """A row of the queue in which firstmate's watcher leaves events for the supervising agent."""

    epoch: str
    seq: str
    kind: str
    key: str
    payload: str

    @property
    def line(self) -> str:
        return "\t".join(self)

    @property
    def queued_at(self) -> int:
        """0 if the row does not say."""
        return int(self.epoch) if self.epoch.isdecimal() and len(self.epoch) < 20 else 0


class Decision(NamedTuple):
    """A `needs-decision` or `blocked` line that no later line has closed."""

    task: str
    key: str
    verb: str
    note: str

    @property
    def name(self) -> str:
        tag = "" if self.key == "default" else f" [key={self.key}]"
        return f"{self.task}{tag} {self.verb}"

    @property
    def line(self) -> str:
        return cap(f"{self.name}: {self.note}", LINE_CAP - 1)


class Unread(NamedTuple):
    task: str
    line: str

    @property
    def text(self) -> str:
        return f"{self.task} {self.line}"


class Wakes(NamedTuple):
    via: Literal["preview", "drain"]
    queued: list[Wake]
    decisions: list[Decision]
    unread: list[Unread]
    previewed: bool
    """Whether `queued` is shown. A decision or an unread line always is, unless the drain printed it."""
    clear: bool
    """Every check ran and had nothing to report."""
    consumed: list[str]
    """What the checkout's scripts printed and may not print again."""
    alarms: list[str]
    notices: list[Finding]
    draining: bool = False
    """A drain runs on in the background, and marks the `unread` lines as read."""
