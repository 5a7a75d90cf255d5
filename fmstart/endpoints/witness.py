"""The second witness: what the process table says of tasks that their backend has given up."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import psutil

from fmstart.endpoints.shells import Panes
from fmstart.harnesses import Command
from fmstart.home.layout import Layout
from fmstart.lock import holder
from fmstart.lock.harness import agent_of, ancestors, command_of, is_ours, is_sandbox, kind_of
from fmstart.process.table import GONE, pids
from fmstart_backends.protocol import is_shell


class Doubt(NamedTuple):
    """A task that is about to be called `dead` or `shell only`."""

    worktree: str
    """Absolute; empty when none is recorded."""
    harness: str
    """As its meta names it. A checkout can know a harness that we do not."""
    shell_pids: tuple[int, ...]


class Sighting(NamedTuple):
    agent: str = ""
    """The coding agent at work in the worktree, in words."""
    hidden: str = ""
    """Why there may be one that we cannot see."""
    only_shells: bool = False
    """Nothing but shells runs in the panes of `shell_pids`."""


def look(layout: Layout, doubts: Mapping[str, Doubt]) -> dict[str, Sighting]:
    """One pass for the whole fleet. It runs as a job: a path or a process on a lost mount can hang it."""
    if _sandboxed() or not pids():
        why = "this sandbox would hide an agent in its worktree"
        return {task: Sighting(hidden=why * os.path.isdir(doubt.worktree)) for task, doubt in doubts.items()}
    panes = Panes() if any(doubt.shell_pids for doubt in doubts.values()) else None
    located = {task: doubt for task, doubt in doubts.items() if doubt.worktree}
    recorded = {doubt.harness for doubt in located.values() if not is_shell(doubt.harness)} - {""}
    agents, unplaced = _agents_by_folder(recorded) if located else ({}, {})
    hidden = _why_hidden(layout, unplaced) if located else ""
    return {
        task: Sighting(
            agents.get(_identity(doubt.worktree), "") if doubt.worktree else "",
            hidden if doubt.worktree else "",
            only_shells=bool(panes and panes.shell_only(doubt.shell_pids)),
        )
        for task, doubt in doubts.items()
    }


def _sandboxed() -> bool:
    """A harness's sandbox has a process table of its own, which starts with its helper or with bubblewrap."""
    with suppress(*GONE):
        first = command_of(psutil.Process(1))
        return is_sandbox(first) or first.title == "bwrap"
    return False


def _why_hidden(layout: Layout, unplaced: Mapping[int, str]) -> str:
    """A fleet's agents run where its session does, and as the user who owns its state."""
    if (found := holder.examine(layout)) and found.standing == "unknown":
        return "the lock's holder cannot be seen from here, so neither can an agent that it started"
    with suppress(OSError):
        if (owner := os.stat(layout.state).st_uid) != os.geteuid() and owner in unplaced:
            return f"this user cannot see where the home's owner runs {unplaced[owner]}"
    return ""


def _identity(folder: str) -> object:
    """The same for every spelling of a folder. An agent can outlive its own."""
    try:
        found = os.stat(folder)
    except OSError:
        return os.path.realpath(folder)
    except ValueError:
        return folder
    return found.st_dev, found.st_ino


def _agents_by_folder(recorded: set[str]) -> tuple[dict[object, str], dict[int, str]]:
    """An agent stands under the folders that it works in, and under all that hold them.

    The second result has those whose folder is hidden, by user id.
    """
    lineage = {command.pid: command for command in ancestors()}
    session = {pid for pid, command in lineage.items() if kind_of(command) and not is_ours(command)}
    found: dict[object, str] = {}
    unplaced: dict[int, str] = {}
    for pid in sorted(set(pids()) - {os.getpid(), *lineage}):
        with suppress(*GONE):
            command = command_of(process := psutil.Process(pid))
            kind = agent_of(command) or min(_names(command) & recorded, default="")
            if not kind or is_ours(command) or process.status() == psutil.STATUS_ZOMBIE:
                continue
            agent, cwd = f"{kind} (pid {pid})", _cwd(process)
            if not cwd:
                unplaced.setdefault(process.uids().real, agent)
            # The calling session's helpers are wherever it is.
            if any(above.pid in session and _cwd(above) == cwd for above in process.parents()):
                cwd = ""
            for place in (cwd, *_named_folders(command, cwd)):
                for folder in _with_parents(place):
                    found.setdefault(_identity(folder), agent)
    return found, unplaced


def _names(command: Command) -> set[str]:
    """Those of its program, and of the script that it runs."""
    script = command.script or (command.is_shell and next(iter(command.operands), "")) or ""
    return {command.name, command.title, os.path.splitext(os.path.basename(script))[0]}


def _cwd(process: psutil.Process) -> str:
    """An agent that shuts out debuggers hides its folder too. Its parent's is where it was started."""
    with suppress(*GONE):
        try:
            return process.cwd()
        except psutil.AccessDenied:
            return psutil.Process(process.ppid()).cwd()
    return ""


def _with_parents(folder: str) -> Iterator[str]:
    while folder.rstrip("/"):
        yield folder
        folder = os.path.dirname(folder)


def _named_folders(command: Command, cwd: str) -> list[str]:
    """Several agents take their folder as an argument, and stay where they were started."""
    values = (word.partition("=")[2] if word.startswith("--") else word for word in command.argv[1:])
    paths = (os.path.join(cwd, value) for value in values)
    return [os.path.realpath(path) for path in paths if os.path.isabs(path) and os.path.isdir(path)]
