"""The fleet: its tasks, their endpoints and logs, and the backlog."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, get_args

from fmstart.model.sections import Decision, FileState, Finding, Wake

STATES = ("alive", "dead", "error", "unknown")
SHELL_ONLY = "shell only"
CONCERNS = ("dead", "error", "failed", "blocked", SHELL_ONLY, "unknown")
"""`NEEDS` in coarser words, worst first."""
Need = Literal["dead", "error", "failed", "blocked", "stuck", "shell-only", "unknown", "crew", "finished"]
NEEDS: tuple[Need, ...] = get_args(Need)
"""Why a task needs attention, worst first. JSON has published this set, so new findings go in `_CASES`."""
_CASES: dict[str, tuple[Need, str]] = {
    "dead": ("dead", "died midway"),
    "secondmate-dead": ("dead", "dead"),
    "unproven": ("dead", "unfinished"),
    "error": ("error", "not read"),
    "failed": ("failed", "failed"),
    "api-error": ("blocked", "API error"),
    "prompt": ("blocked", "at a prompt"),
    "blocked": ("blocked", "blocked"),
    "no-worktree": ("blocked", "no worktree"),
    "stuck": ("stuck", "stuck"),
    "shell-only": ("shell-only", SHELL_ONLY),
    "shared-worktree": ("unknown", "shared tree"),
    "misplaced": ("unknown", "misplaced"),
    "unknown": ("unknown", "unknown"),
    "crew": ("crew", "its crew"),
    "finished": ("finished", "finished"),
}
"""The judgement's cases, each with its need and its label on screen."""
Phase = Literal["working", "paused", "asking", "unproven", "finished", "failed"]
"""How far the work has come, by its log. `unproven` says `done`, but lacks what its mode delivers."""
WaitingKind = Literal["blocker", "decision", "pr", "branch", "report", "hold"]
WAITING_KINDS: tuple[WaitingKind, ...] = get_args(WaitingKind)
"""Most urgent first."""
Decider = Literal["captain", "first-mate"]
"""The captain is the person. The first mate is the agent that supervises the fleet for that person."""
Doing = Literal["working", "idle", "error", "prompt", "unknown"]
"""`error`: its turn ended on an API error. `prompt`: it waits for a person to answer a dialogue."""


class Activity(NamedTuple):
    """What a task's worker is doing now."""

    state: Doing = "unknown"
    since: float | None = None
    """Seconds since the epoch, where the evidence tells."""
    evidence: Literal["", "busy record", "backend", "pane"] = ""
    """`backend` is a status that the terminal program keeps, such as herdr's `agent_status`."""
    detail: str = ""
    """What the evidence said: the record's event, the backend's status, or a line of the pane. Untrusted."""


class Endpoint(NamedTuple):
    """The terminal window in which a task's agent runs, as its backend (tmux, say) reports it."""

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
    exited: bool = False
    """It is dead, but its tmux window is still open."""


class Afk(NamedTuple):
    """Away mode, in which the fleet goes on without the captain."""

    daemon: Literal["away", "quiet"] | None
    """Set while a daemon owns the watcher."""
    contract: bool
    entered: str
    expected_return: str
    quiet: bool = False
    """The contract says that the captain is present, with or without a daemon."""


class Edge(NamedTuple):
    """A row's tie to another, such as `blocked-by: x - waits for the schema`."""

    kind: str
    """`blocked-by`, `parent` or `discovered-from`."""
    id: str
    reason: str


class Row(NamedTuple):
    """One item of the backlog."""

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
    edges: list[Edge] = []  # noqa: RUF012
    """Only the edges that give a reason."""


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


class Waiting(NamedTuple):
    """A question, a piece of finished work or a held row that waits for a decision."""

    kind: WaitingKind
    id: str
    """A task's, a backlog row's, or that of a status log with no task."""
    text: str
    key: str = ""
    """What a decision or a blocker is answered by."""
    url: str = ""
    whose: Decider = "captain"


class Attention(NamedTuple):
    need: Need
    why: str
    case: str = ""
    """Finer than `need`. Another release may send none, or one that is not in `_CASES`."""

    @classmethod
    def of(cls, case: str, *reasons: str) -> "Attention":
        return cls(_CASES[case][0], "; ".join(filter(None, reasons)), case)


def has_own_home(meta: Mapping[str, str]) -> bool:
    """Whether the task is a secondmate: an agent with a fleet of its own."""
    return meta.get("kind", "").lower() == "secondmate" or bool(meta.get("remote_host") and meta.get("home"))


class Task(NamedTuple):
    """One agent's job: `state/<id>.meta` describes the job, and the agent logs to `state/<id>.status`."""

    id: str
    meta: dict[str, str]
    meta_lines: list[str]
    meta_state: FileState
    meta_cause: str
    endpoint: Endpoint
    status: Log
    status_tail: list[str]
    open_decisions: list[Decision]
    title: str = ""
    project: str = ""
    wakes: Sequence[Wake] = ()
    """The queued wakes that name it."""
    meta_modified: float | None = None
    worktree_gone: bool = False
    worktree_rivals: Sequence[str] = ()
    """A few of the other tasks that claim its worktree."""
    pull_request: str = ""
    """This field and those below are filled by `judgement.judge`."""
    headline: str = ""
    """The log's last line or, if that only continues an event, the event's first."""
    result: Waiting | None = None
    phase: Phase = "working"
    attention: Attention | None = None

    @property
    def kind(self) -> str:
        return self.meta.get("kind", "").lower()

    @property
    def mode(self) -> str:
        return self.meta.get("mode", "").lower()

    @property
    def host(self) -> str:
        """Empty on this machine."""
        return self.meta.get("remote_host", "")

    @property
    def worktree(self) -> str:
        """A secondmate works in its home."""
        return self.meta.get("worktree") or self.meta.get("home", "")

    @property
    def is_secondmate(self) -> bool:
        return has_own_home(self.meta)

    @property
    def decider(self) -> Decider:
        """Who answers its routine questions and merges its green work."""
        return "first-mate" if self.meta.get("yolo", "").lower() == "on" else "captain"

    @property
    def written(self) -> float | None:
        """When its log was last written or, until it has one, its meta."""
        return self.status.modified or self.meta_modified

    @property
    def agent_gone(self) -> bool:
        return self.endpoint.state == "dead" or self.endpoint.shell_only

    @property
    def need(self) -> Need | None:
        return self.attention.need if self.attention else None

    @property
    def case(self) -> str:
        """Empty for a healthy task."""
        return self.attention.case if self.attention and self.attention.case in _CASES else self.need or ""

    @property
    def label(self) -> str:
        return _CASES[self.case][1] if self.case else ""

    @property
    def is_down(self) -> bool:
        """Its work is unfinished, and no agent is known to be going on with it."""
        stopped = self.agent_gone or self.case in ("error", "shell-only", "api-error", "prompt")
        return stopped and self.need != "finished"

    @property
    def concern(self) -> str:
        """One of CONCERNS, or empty. That set lacks `stuck`, and a finished task goes by its window."""
        if self.endpoint.state == "dead":
            return "dead"
        if self.need in ("shell-only", "finished"):
            return SHELL_ONLY
        return self.need if self.need in CONCERNS else ""

    @property
    def urgency(self) -> tuple[int, float]:
        """Sorts the worst first, and equals by their latest news."""
        return (*NEEDS, None).index(self.need), -(self.status.modified or 0)


class Orphan(NamedTuple):
    """A status log with no meta file."""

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
    captain_holds: Sequence[Row] = ()
    """The backlog's rows that wait on the captain now."""
    read_at: float = 0.0
    """0 in a snapshot, where times mean nothing."""

    @property
    def counts(self) -> dict[str, int]:
        """Tasks past the limit are unknown."""
        counts = {state: sum(task.endpoint.state == state for task in self.tasks) for state in STATES}
        return counts | {"unknown": counts["unknown"] + self.tasks_not_read}
