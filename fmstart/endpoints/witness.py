"""The process table as a second witness, beside the backend, to where each task's agent is."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple, TypeVar

import psutil

from fmstart.endpoints.blind_spots import BlindSpots, is_sandboxed
from fmstart.endpoints.fleet import TaskReport, gone
from fmstart.harnesses import HARNESSES, Command
from fmstart.home import meta
from fmstart.home.layout import Layout
from fmstart.lock.harness import agent_of, ancestors, command_of, is_fmstart, kind_of
from fmstart.process.table import GONE
from fmstart_backends import Verdict, is_shell

K = TypeVar("K")
V = TypeVar("V")

_EXTRA_FOLDERS = {option for harness in HARNESSES for option in harness.extra_folders}


class Testimony(NamedTuple):
    verdict: Verdict
    """The backend's verdict, corrected by the process table."""
    runs_in: str = ""
    """The folder of the agent in the task's own pane, when that is outside the worktree."""
    taken_by: str = ""
    """The other task whose agent is at work in the worktree."""


class _Agent(NamedTuple):
    name: str
    """The harness and the pid. Never the arguments, which can hold secrets."""
    cwd: str
    folders: list[str]
    """The folders that the agent works in."""
    extra_folders: list[str]
    """The folders that the agent has only been given access to."""
    user: int
    task: str
    """The task in whose pane it runs; empty when that is not known."""
    is_helper: bool
    """Another agent started it."""


def testify(layout: Layout, reports: Mapping[str, TaskReport]) -> dict[str, Testimony]:
    """One pass for the whole fleet. It runs as a job: a path or a process on a lost mount can hang it."""
    asked = {task: report for task, report in reports.items() if report.needs_witness}
    if is_sandboxed():
        why = "this sandbox would hide an agent in its worktree"
        return {
            task: Testimony(_weigh(report.verdict, "", why * os.path.isdir(report.worktree)))
            for task, report in asked.items()
        }
    witness = _Witness(layout, reports)
    return {task: witness.testimony(task, report) for task, report in asked.items()}


def _weigh(verdict: Verdict, agent: str, blind_spot: str) -> Verdict:
    """`agent` names one that is at work in the worktree. `blind_spot` says why one might not be seen."""
    at_work = f"{agent} is at work in its worktree"
    if verdict.state == "dead" and agent:
        return Verdict("unknown", f"{at_work}, so do not relaunch it; {gone(verdict)}")
    if verdict.state == "dead" and blind_spot:
        return Verdict("unknown", f"{gone(verdict)}, but {blind_spot}")
    if verdict.shell_only and agent:
        why = "; ".join(filter(None, (f"its pane shows a shell, but {at_work}", verdict.why)))
        return Verdict("alive", why)
    return verdict._replace(shell_only=verdict.shell_only and not blind_spot)


class _Witness:
    def __init__(self, layout: Layout, reports: Mapping[str, TaskReport]) -> None:
        self._reports = reports
        self._parents: dict[int, int] = psutil._ppid_map()  # type: ignore[attr-defined]
        self._children = _grouped((parent, pid) for pid, parent in self._parents.items() if pid != parent)
        self._agents = _find_agents(reports, self._parents)
        self._in_pane = _grouped((agent.task, agent) for agent in self._agents)
        unplaced = {agent.user: agent.name for agent in self._agents if not agent.cwd}
        self._blind_spots = BlindSpots(layout, unplaced)

    def testimony(self, task: str, report: TaskReport) -> Testimony:
        verdict, worktree = report.verdict, report.worktree
        if self._holds_only_shells(verdict.shell_pids):
            verdict = verdict._replace(shell_only=True)
        lost_server = _unreached_server(*report.server, verdict.down) if report.server else ""
        if not worktree:
            return Testimony(_weigh(verdict, "", lost_server))
        if verdict.state == "dead" or verdict.shell_only:
            agent, taken_by = self._occupants(task, _identity(worktree))
            blind_spot = self._blind_spots.over(worktree) or lost_server
            return Testimony(_weigh(verdict, agent, blind_spot), taken_by=taken_by)
        own = self._in_pane.get(task, [])
        is_elsewhere = own and not any(_works_in(agent.folders, worktree) for agent in own)
        return Testimony(verdict, runs_in=own[0].cwd if is_elsewhere else "")

    def _holds_only_shells(self, roots: Iterable[int]) -> bool:
        """An agent that a shell script started shows as that shell, and shares its process group.

        Programs that lead their own group, such as `treehouse` between two shells, are not in the foreground.
        """
        pending, seen, shells = list(roots), set(), set()
        try:
            while pending:
                process = psutil.Process(pid := pending.pop())
                if pid in seen or process.status() == psutil.STATUS_ZOMBIE:
                    continue
                seen.add(pid)
                if is_shell(process.name()):
                    shells.add(pid)
                elif os.getpgid(pid) in shells:
                    return False
                pending += self._children.get(pid, ())
        except GONE:
            return False
        return bool(shells)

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
    def _live_without_pids(self) -> dict[object, list[str]]:
        return _grouped(
            (_identity(report.worktree), task)
            for task, report in self._reports.items()
            if report.verdict.state == "alive" and not (report.verdict.pids or report.may_lack_agent)
        )

    @cached_property
    def _by_worktree(self) -> dict[object, list[_Agent]]:
        """A folder belongs to the nearest worktree that holds it, which may be a secondmate's crew's."""
        reports = self._reports.values()
        homes = [report.worktree for report in reports if report.is_secondmate and report.may_lack_agent]
        metas = (values for home in homes for _, values in meta.read_each(f"{home}/state"))
        crews = [values.get("worktree", "") for values in metas]
        worktrees = {_identity(folder) for folder in (*(each.worktree for each in reports), *crews) if folder}
        agents: dict[object, list[_Agent]] = {}
        for agent in self._agents:
            nearest = {next((p for p in _places(folder) if p in worktrees), None) for folder in agent.folders}
            for worktree in nearest - {None} or set(map(_identity, agent.extra_folders)):
                agents.setdefault(worktree, []).append(agent)
        return agents


def _grouped(pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    groups: dict[K, list[V]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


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
    """The same for every spelling of a folder. A deleted folder counts too: an agent may still be in it."""
    try:
        status = os.stat(folder)
    except OSError:
        return os.path.realpath(folder)
    except ValueError:
        return folder
    return status.st_dev, status.st_ino


def _find_agents(reports: Mapping[str, TaskReport], parents: Mapping[int, int]) -> list[_Agent]:
    """Outermost first. Only the panes in question are searched, unless some task may lack its agent."""
    lineage = {command.pid: command for command in ancestors()}
    session = {pid for pid, command in lineage.items() if kind_of(command) and not is_fmstart(command)}
    recorded = {report.harness for report in reports.values() if not is_shell(report.harness)} - {""}
    everywhere = any(report.worktree and report.may_lack_agent for report in reports.values())
    searched = [task for task, report in reports.items() if everywhere or report.needs_witness]
    roots = {pid: task for task in searched for pid in reports[task].verdict.pids}
    chains = sorted((list(_upwards(pid, parents)) for pid in parents), key=lambda chain: (len(chain), chain))
    agents: dict[int, _Agent] = {}
    for pid, *above in chains:
        task = next((roots[each] for each in (pid, *above) if each in roots), "")
        if not (task or everywhere) or pid in lineage or pid in (0, os.getpid()):
            continue
        with suppress(*GONE):
            command = command_of(process := psutil.Process(pid))
            kind = agent_of(command) or min(_names(command) & recorded, default="")
            if not kind or is_fmstart(command) or process.status() == psutil.STATUS_ZOMBIE:
                continue
            cwd = _cwd(process)
            # The calling session's helpers inherit its folder, which does not put them to work there.
            is_with_us = any(each in session and _cwd(psutil.Process(each)) == cwd for each in above)
            named, extra = _named_folders(command, "" if is_with_us else cwd)
            folders, user = named if is_with_us else [cwd, *named], process.uids().real
            is_split = task and len(reports[task].verdict.pids) > 1
            if is_split and not _works_in(folders, reports[task].worktree):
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
    """The names of the program, and of the script that it runs."""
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
