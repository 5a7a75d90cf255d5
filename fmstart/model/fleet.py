"""The fleet: its tasks, their endpoints and logs, and the backlog."""

from typing import Literal, NamedTuple

from fmstart.model.activity import Activity
from fmstart.model.files import FileState
from fmstart.model.finding import Finding
from fmstart.model.lines import verb_of
from fmstart.model.wakes import Decision

STATES = ("alive", "dead", "error", "unknown")
SHELL_ONLY = "shell only"
CONCERNS = ("dead", "error", "failed", "blocked", SHELL_ONLY, "unknown")
"""Why a task needs attention, worst first."""


class Endpoint(NamedTuple):
    state: Literal["alive", "dead", "error", "unknown"]
    backend: str
    window: str
    note: str = ""
    """The cause of `error` or `unknown`; a remark beside `alive` or `dead`."""
    bound: int | None = None
    """The read's bound in seconds, when it died or hit that bound."""
    shell_only: bool = False
    """The window is open, but holds no agent."""
    activity: Activity = Activity()
    """Known only for a live endpoint that is not `shell_only`."""
    pane_lines: list[str] = []  # noqa: RUF012
    """The pane's last lines, oldest first; empty when it was not read. Untrusted."""
    runs_in: str = ""
    """The folder in which the task's agent runs, only when that is outside its worktree."""
    worktree_taken_by: str = ""
    """For a task with no agent of its own: the other task whose agent is at work in its worktree."""


class Afk(NamedTuple):
    daemon: Literal["away", "quiet"] | None
    """Set while a daemon owns the watcher."""
    contract: bool
    entered: str
    expected_return: str
    quiet: bool = False
    """The contract says that the captain is present, with or without a daemon."""


class Row(NamedTuple):
    id: str
    state: str
    """`in_flight`, `queued` or `done`."""
    title: str
    kind: str
    repo: str
    blocked_by: list[str]
    """Unresolved blockers only."""
    hold_kind: str
    hold_reason: str
    hold_until: str
    line: int
    needs_task: bool = False
    """It is in flight, and firstmate expects a worker for it."""


class Groups(NamedTuple):
    """In file order. They overlap: a held row may also be in flight or blocked."""

    in_flight: list[Row]
    held: list[Row]
    blocked: list[Row]
    ready: list[Row]
    public_ready: list[Row]
    done: int
    notes: list[str]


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
        signs = {
            self.endpoint.state,
            SHELL_ONLY if self.endpoint.shell_only else "",
            verb_of(self.status.last),
        }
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
    findings: list[Finding]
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
