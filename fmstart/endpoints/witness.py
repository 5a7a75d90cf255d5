"""The second witness: what the process table says of each task's agent."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple

import psutil

from fmstart.endpoints.blind_spots import BlindSpots, is_sandboxed
from fmstart.endpoints.shells import Panes
from fmstart.harnesses import HARNESSES, Command
from fmstart.home import files, meta
from fmstart.home.layout import Layout
from fmstart.lock.harness import agent_of, ancestors, command_of, is_ours, kind_of
from fmstart.process.table import GONE
from fmstart_backends import Verdict, is_shell

_EXTRA_FOLDERS = {option for harness in HARNESSES for option in harness.extra_folders}


class TaskReport(NamedTuple):
    """What a task's meta and its backend say, to be checked against the processes."""

    verdict: Verdict
    worktree: str
    """Absolute; empty when none is recorded."""
    harness: str
    """As its meta names it. A checkout can know a harness that we do not."""
    is_secondmate: bool
    server: tuple[str, str] | None
    """The backend's name and its socket's path, when `dead` has no worktree to be checked against."""

    @property
    def may_lack_agent(self) -> bool:
        """It is about to be called `dead` or `shell only`."""
        return self.verdict.state == "dead" or self.verdict.shell_only or bool(self.verdict.shell_pids)

    @property
    def needs_witness(self) -> bool:
        can_be_placed = self.worktree and (self.may_lack_agent or self.verdict.pids)
        return bool(can_be_placed or self.verdict.shell_pids or self.server)


class Sighting(NamedTuple):
    agent: str = ""
    """The coding agent at work in the worktree, in words."""
    hidden: str = ""
    """Why there may be one that we cannot see."""
    only_shells: bool = False
    """Nothing but shells runs in the panes of `shell_pids`."""
    runs_in: str = ""
    """The folder of the agent in the task's own pane, when that is outside the worktree."""
    taken_by: str = ""
    """The other task whose agent is at work in the worktree."""


class _Agent(NamedTuple):
    name: str
    """In words, with none of its arguments."""
    cwd: str
    folders: list[str]
    """Those that it works in."""
    extra_folders: list[str]
    """Those that it has only been given access to."""
    user: int
    task: str
    """The task in whose pane it runs; empty when that is not known."""
    is_helper: bool
    """Another agent started it."""


def survey(layout: Layout, reports: Mapping[str, TaskReport]) -> dict[str, Sighting]:
    """One pass for the whole fleet. It runs as a job: a path or a process on a lost mount can hang it."""
    asked = {task: report for task, report in reports.items() if report.needs_witness}
    if is_sandboxed():
        why = "this sandbox would hide an agent in its worktree"
        return {task: Sighting(hidden=why * os.path.isdir(report.worktree)) for task, report in asked.items()}
    witness = _Witness(layout, reports)
    return {task: witness.sighting(task, report) for task, report in asked.items()}


class _Witness:
    def __init__(self, layout: Layout, reports: Mapping[str, TaskReport]) -> None:
        self._layout = layout
        self._reports = reports
        self._agents = _find_agents(reports)
        self._in_pane: dict[str, list[_Agent]] = {}
        for agent in self._agents:
            self._in_pane.setdefault(agent.task, []).append(agent)
        unplaced = {agent.user: agent.name for agent in self._agents if not agent.cwd}
        self._blind_spots = BlindSpots(layout, unplaced)

    def sighting(self, task: str, report: TaskReport) -> Sighting:
        seen = Sighting(
            hidden=_unreached_server(*report.server, report.verdict.down) if report.server else ""
        )
        if report.verdict.shell_pids:
            seen = seen._replace(only_shells=self._panes.shell_only(report.verdict.shell_pids))
        if not report.worktree:
            return seen
        if report.verdict.state == "dead" or report.verdict.shell_only or seen.only_shells:
            agent, taken_by = self._occupants(task, _identity(report.worktree))
            return seen._replace(
                agent=agent, taken_by=taken_by, hidden=self._blind_spots.over(report.worktree)
            )
        own = self._in_pane.get(task, [])
        is_elsewhere = own and not any(_works_in(agent.folders, report.worktree) for agent in own)
        return seen._replace(runs_in=own[0].cwd if is_elsewhere else "")

    def _occupants(self, task: str, worktree: object) -> tuple[str, str]:
        """An agent in the worktree that may be this task's, and another task that has its agent there."""
        present = self._by_worktree.get(worktree, [])
        others = [agent.task for agent in present if agent.task not in ("", task)]
        candidates = [agent for agent in present if agent.task in ("", task)]
        # Where a backend gives no process ids, each live task accounts for one agent and its helpers.
        live = [other for other in self._live_without_pids.get(worktree, []) if other != task]
        if live and 0 < sum(not agent.is_helper for agent in candidates) <= len(live):
            return "", live[0]
        return candidates[0].name if candidates else "", min(others, default="")

    @cached_property
    def _panes(self) -> Panes:
        return Panes()

    @cached_property
    def _live_without_pids(self) -> dict[object, list[str]]:
        tasks: dict[object, list[str]] = {}
        for task, report in self._reports.items():
            if report.verdict.state == "alive" and not (report.verdict.pids or report.may_lack_agent):
                tasks.setdefault(_identity(report.worktree), []).append(task)
        return tasks

    @cached_property
    def _by_worktree(self) -> dict[object, list[_Agent]]:
        """A folder belongs to the nearest worktree that holds it, which may be a secondmate's crew's."""
        folders = [report.worktree for report in self._reports.values()]
        homes = [
            report.worktree
            for report in self._reports.values()
            if report.is_secondmate and report.may_lack_agent
        ]
        folders += [worktree for home in homes for worktree in _crew_worktrees(home)]
        worktrees = {_identity(folder) for folder in folders if folder}
        agents: dict[object, list[_Agent]] = {}
        for agent in self._agents:
            nearest = {next((p for p in _places(folder) if p in worktrees), None) for folder in agent.folders}
            for worktree in nearest - {None} or set(map(_identity, agent.extra_folders)):
                agents.setdefault(worktree, []).append(agent)
        return agents


def _crew_worktrees(home: str) -> Iterator[str]:
    state = os.path.join(home, "state")
    with suppress(OSError, ValueError):
        for task in meta.list_ids(state).tasks:
            yield meta.parse(files.read(os.path.join(state, f"{task}.meta")).text).values.get("worktree", "")


@cache
def _unreached_server(backend: str, socket: str, is_down: bool) -> str:
    """A server outlives its socket's file, and keeps its windows. A new server may have taken the path."""
    servers = []
    for process in psutil.process_iter():
        with suppress(*GONE):
            if process.name().startswith(backend):
                paths = {os.path.realpath(str(each.laddr)) for each in process.net_connections("unix")}
                servers += [process] if os.path.realpath(socket) in paths else []
    if len(servers) <= (0 if is_down else 1):
        return ""
    oldest = min(servers, key=psutil.Process.create_time)
    return f"a {backend} server (pid {oldest.pid}) that has lost its socket still runs, and may hold it"


@cache
def _identity(folder: str) -> object:
    """The same for every spelling of a folder. An agent can outlive its own."""
    try:
        found = os.stat(folder)
    except OSError:
        return os.path.realpath(folder)
    except ValueError:
        return folder
    return found.st_dev, found.st_ino


def _find_agents(reports: Mapping[str, TaskReport]) -> list[_Agent]:
    """Outermost first. Only the tasks' panes are searched, unless some task may lack its agent."""
    lineage = {command.pid: command for command in ancestors()}
    session = {pid for pid, command in lineage.items() if kind_of(command) and not is_ours(command)}
    recorded = {report.harness for report in reports.values() if not is_shell(report.harness)} - {""}
    roots = {pid: task for task, report in reports.items() for pid in report.verdict.pids}
    everywhere = any(report.worktree and report.may_lack_agent for report in reports.values())
    parents: dict[int, int] = psutil._ppid_map()  # type: ignore[attr-defined]
    chains = sorted((list(_upwards(pid, parents)) for pid in parents), key=lambda chain: (len(chain), chain))
    agents: dict[int, _Agent] = {}
    for pid, *above in chains:
        task = next((roots[each] for each in (pid, *above) if each in roots), "")
        if not (task or everywhere) or pid in lineage or pid in (0, os.getpid()):
            continue
        with suppress(*GONE):
            command = command_of(process := psutil.Process(pid))
            kind = agent_of(command) or min(_names(command) & recorded, default="")
            if not kind or is_ours(command) or process.status() == psutil.STATUS_ZOMBIE:
                continue
            cwd = _cwd(process)
            # The calling session's helpers are wherever it is.
            is_with_us = any(each in session and _cwd(psutil.Process(each)) == cwd for each in above)
            named, extra = _named_folders(command, "" if is_with_us else cwd)
            folders, user = named if is_with_us else [cwd, *named], process.uids().real
            if (
                task
                and len(reports[task].verdict.pids) > 1
                and not _works_in(folders, reports[task].worktree)
            ):
                # The pane may have been moved here from another task's window.
                task = ""
            is_helper = any(each in agents for each in above)
            agents[pid] = _Agent(f"{kind} (pid {pid})", cwd, folders, extra, user, task, is_helper)
    return list(agents.values())


def _upwards(pid: int, parents: Mapping[int, int]) -> Iterator[int]:
    """A table read over time can hold a cycle."""
    seen = set()
    while pid in parents and pid not in seen:
        seen.add(pid)
        yield pid
        pid = parents[pid]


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


def _works_in(folders: list[str], worktree: str) -> bool:
    return any(_identity(worktree) in _places(folder) for folder in folders)


def _places(folder: str) -> Iterator[object]:
    """The identities of a folder and of all that hold it, nearest first."""
    while folder.rstrip("/"):
        yield _identity(folder)
        folder = os.path.dirname(folder)


def _named_folders(command: Command, cwd: str) -> tuple[list[str], list[str]]:
    """Several agents take their folder as an argument. The second result has those that are only added."""
    named: list[str] = []
    extra: list[str] = []
    option = ""
    for word in command.argv[1:]:
        value = word
        if word.startswith("-"):
            option, _, value = word.partition("=")
        if value and os.path.isabs(path := os.path.join(cwd, value)) and os.path.isdir(path):
            (extra if option in _EXTRA_FOLDERS else named).append(os.path.realpath(path))
    return named, extra
