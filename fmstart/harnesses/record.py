"""What fmstart needs to know about a harness."""

import os
from collections.abc import Callable
from typing import NamedTuple

Variable = tuple[str, str]
"""A name and its value."""


class Command(NamedTuple):
    """A process, as far as it shows which program it runs."""

    pid: int
    name: str
    argv: list[str]

    @property
    def program(self) -> str:
        """Some programs write their whole command line into the first argument."""
        return self.argv[0].partition(" ")[0] if self.argv else ""

    @property
    def is_interpreter(self) -> bool:
        name = os.path.basename(self.name)
        return "node" in name or "python" in name.lower()


class Signs(NamedTuple):
    """How to recognise a harness."""

    program: str
    """Its process has this name, or runs from a folder of this name."""
    loosely: bool = False
    """The name also counts inside a longer one, and anywhere in an interpreter's arguments."""
    also: Callable[[Command], bool] | None = None
    """A further test, for a harness that runs under another program's name."""
    variables: tuple[Variable, ...] = ()
    """Any of these names it. They are inherited, so they never grant the lock."""


class Caps(NamedTuple):
    """How many bytes reach the model."""

    hook: int
    tool: int
    """When the agent runs the digest itself."""


class Target(NamedTuple):
    """A settings file in which hooks are registered."""

    name: str
    file: str
    event: str = "SessionStart"
    grouped: bool = True
    """Its handlers sit in groups. Otherwise it has one flat list, and a version."""
    bare: bytes = b"{}\n"
    """The file with nothing in it."""


class Pages(NamedTuple):
    """Extra hooks that carry what does not fit the first."""

    target: Target
    project_variable: str
    """Names the folder that holds the target."""


class SessionVariables(NamedTuple):
    """The names of the variables in which a harness tells its hooks who it is."""

    pid: str
    id: str


class Extensions(NamedTuple):
    """A checkout supervises this harness through two extensions, which must have been loaded."""

    family: str
    needs_trust: bool
    reports_phase: bool


class Harness(NamedTuple):
    name: str
    signs: Signs
    caps: Caps
    hook: Target | None
    """Where `install` registers the digest in a standalone home."""

    holds_lock: bool = True
    """firstmate names some harnesses whose sessions it does not let hold the lock."""
    chained: bool = False
    """One session is several processes, each the parent of the next."""
    session: SessionVariables | None = None
    variant: tuple[str, Variable] | None = None
    """It is the named harness's program, and only this variable tells the two apart."""
    pages: Pages | None = None
    extensions: Extensions | None = None
    keeps_instructions: bool = False
    """After a compaction it still uses the AGENTS.md that it started with."""
    summarises_skills: bool = False
    """A compaction replaces its loaded skills with summaries."""
    replays_outcomes: bool = False
    """A start must sweep the checkout's leases and replay its stored outcomes."""
