"""Terminal backends tell whether a task's endpoint (its window or pane) exists. They never import fmstart.

This module is the protocol: what a backend is given, and what it gives back.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

State = Literal["alive", "dead", "error", "unknown"]

SHELL_ONLY = "shell only"
_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ash", "ksh", "mksh", "tcsh", "csh", "fish"})


def is_shell(command: str) -> bool:
    """Whether a process name or path is a shell's. A login shell's name starts with a dash."""
    return command.rpartition("/")[2].removeprefix("-") in _SHELLS


class Target(NamedTuple):
    """One task's endpoint as its meta file records it. Every value is untrusted text."""

    id: str
    window: str
    meta: Mapping[str, str]
    home: str
    root: str
    config: str


class Reply(NamedTuple):
    """The exit status and output of a CLI that was neither killed nor timed out."""

    status: int
    stdout: str
    stderr: str


class CallError(Exception):
    """The CLI is missing, was killed, ran out of time or printed too much. The text says which."""


class Call(Protocol):
    def __call__(self, argv: Sequence[str], env: Mapping[str, str] | None = None) -> Reply:
        """Run a command, with no shell, inside the read's bound. `env` adds to the environment.

        Raises CallError. Left uncaught, it gives the verdict `error`.
        """


class Verdict(NamedTuple):
    state: State
    why: str = ""
    """The cause of `error` or `unknown`; a note beside `alive` or `dead`."""
    down: bool = False
    """The server as a whole could not be reached, so the verdict is not about this task alone."""
    refused: bool = False
    """The verdict rests on a refused connection, which a busy server can give too."""
    shell_pids: tuple[int, ...] = ()
    """Local root processes of panes that show a shell. If no agent runs below them: `shell only`."""
    shell_only: bool = False
    """The backend itself sees nothing but a shell in a live endpoint."""
    pids: tuple[int, ...] = ()
    """Local root processes of a live endpoint. An agent below one of them is this task's."""
    doing: Literal["", "working", "idle", "prompt"] = ""
    """What the backend itself says that the agent is doing."""
    folder: str = ""
    """Where the endpoint's foreground program runs. If that is the worktree, no process is inspected."""
    exited: bool = False
    """The window of a dead endpoint is still open, with a pane that has exited."""


class Screen(NamedTuple):
    """What a pane shows now."""

    text: str
    """Without colours or scrollback."""
    changed: float | None = None
    """When the pane last changed, in seconds since the epoch."""
    columns: int | None = None
    """The pane's width, which shows where text may have been wrapped."""


class Backend(Protocol):
    """All that a plug-in has to supply."""

    def probe(self, target: Target, call: Call) -> Verdict:
        """Read one endpoint without changing anything. Runs in a process of its own."""


class ScreenReader(Protocol):
    """Optional, beside `probe`."""

    def screen(self, target: Target, call: Call) -> Screen | None:
        """Called after `probe` has said `alive`, in the same process. None when the pane cannot be read."""


class BuiltIn(Backend, Protocol):
    """What fmstart also asks of its own backends, outside a read."""

    INSTALL: str
    """How to get the CLI."""
    VERSION_ARGS: tuple[str, ...]
    AT_ONCE: int
    """The most calls that one server is given at a time. A plug-in may set this too."""

    def command(self) -> str | None:
        """The path of the CLI, or None when it is not installed."""

    def server(self, target: Target) -> str:
        """Names the server that answers for this target; empty when the backend has only one."""


class Listing(Protocol):
    """A built-in backend with a listing: one call whose reply serves all of a server's tasks."""

    LISTING_WORDS: tuple[str, str]
    """Two adjacent arguments that mark the call. When reads share a listing, none may repeat the call."""
    LISTING_NEED: Literal["suffices", "refines", "rare"]
    """`suffices`: given the listing, `probe` makes no call. `refines`: `probe` makes calls of its own too.

    `rare`: few reads need the listing, so the call waits until one does.
    """

    def listing(self, target: Target, call: Call) -> Reply | None:
        """None when the reply is unusable, so that another try is worthwhile."""

    def probe(self, target: Target, call: Call, listing: Reply | None = None) -> Verdict:
        """Without a listing, the probe makes whatever calls it needs."""
