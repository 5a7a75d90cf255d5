"""Recognising a coding agent's process, and the session that runs us."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import psutil

from fmstart.harnesses import HARNESSES, UNKNOWN, Command, Harness, named
from fmstart.process.table import GONE

_OWN_COMMANDS = ("fm-session-start", "fm-sessionstart-", "fmstart")
_SCRIPTS_KNOW = [harness for harness in HARNESSES if harness.holds_lock and harness.signs.known_to_scripts]
_LOOSE = [harness for harness in _SCRIPTS_KNOW if harness.signs.loosely]


def program_of(command: Command) -> str:
    """All that is ever shown of another process's command line, since an argument can be a secret."""
    first = command.argv[0] if command.argv else command.name
    # Some programs write their whole command line into the first argument, and some paths hold a space.
    program = first if os.path.isfile(first) else first.partition(" ")[0]
    operand = command.argv[1] if (command.is_runtime or command.is_shell) and command.argv[1:] else "-"
    script = "" if operand.startswith(("-", "+")) else operand
    return " ".join(filter(None, (program, script or server_of(command).partition(" ")[2])))


def command_of(process: psutil.Process) -> Command:
    argv = []
    with suppress(*GONE):
        argv = process.cmdline()
    return Command(process.pid, process.name(), argv)


def folder_of(process: psutil.Process, harness: Harness) -> str:
    """The folder that an agent was started for. Empty when the system hides it."""
    with suppress(*GONE):
        words = [part for word in process.cmdline() for part in word.split("=", 1)]
        folders = (value for flag, value in pairwise(words) if flag in harness.signs.folder_flags)
        return os.path.realpath(os.path.join(process.cwd(), next(folders, "")))
    return ""


def is_fmstart(command: Command) -> bool:
    """One of fmstart's commands, which a path such as /home/pi/ would otherwise make a harness."""
    interpreted = bool(command.argv) and "python" in os.path.basename(command.argv[0]).lower()
    script = [os.path.basename(word) for word in command.argv[: 1 + interpreted]]
    return any(name.startswith(_OWN_COMMANDS) for name in (command.name, *script))


def _is_hook(command: Command) -> bool:
    return "hook" in "/".join((command.script or command.title).split("/")[-2:])


def _runs(harness: Harness, command: Command) -> bool:
    signs = harness.signs
    if os.path.basename(os.path.dirname(command.script)) == "hooks":
        return False
    if signs.program in (command.name, command.title) or (signs.also and signs.also(command)):
        return True
    if _is_hook(command) or command.is_shell:
        return False
    if command.is_runtime:
        stem, ending = os.path.splitext(os.path.basename(script := command.script))
        by_name = stem == signs.program and ending in ("", ".js", ".mjs")
        return by_name or any(package in script for package in signs.packages)
    path = command.argv[0] if command.argv else ""
    return (signs.loosely and signs.program in command.name) or any(part in path for part in signs.folders)


def agent_of(command: Command) -> str:
    """The harness whose own program this process runs; empty for none."""
    return next((harness.name for harness in HARNESSES if _runs(harness, command)), "")


def _only_named_after(command: Command, kind: str) -> bool:
    """True of a helper such as `claude-notify`, but not of a build such as `codex-x86_64-apple-darwin`."""
    harness = named(kind)
    is_build = re.match(rf"{harness.signs.program}[-.](exe|linux|darwin|macos|x86|aarch|\d)", command.name)
    strict = harness._replace(signs=harness.signs._replace(loosely=False))
    return _runs(harness, command) and not is_build and not _runs(strict, command)


def kind_to_scripts(command: Command) -> str:
    """The harness that a checkout's lock script takes this process for; empty for none.

    The script accepts a name in a folder or in an interpreter's arguments, so hooks and launchers pass too.
    """
    name = os.path.basename(command.name)
    parts = {*command.name.split("/"), *command.program.split("/")}
    arguments = " ".join(command.argv) if command.is_interpreter else ""
    matches = [
        *(harness for harness in _LOOSE if harness.signs.program in name),
        *(harness for harness in _SCRIPTS_KNOW if harness.signs.program in parts),
        *(harness for harness in _LOOSE if harness.signs.program in arguments),
        *(harness for harness in _SCRIPTS_KNOW if harness.signs.also and harness.signs.also(command)),
    ]
    return matches[0].name if matches else ""


def kind_of(command: Command) -> str:
    """The harness that this process is, or may be under a name that we do not know; empty for none."""
    return agent_of(command) or ("" if _is_hook(command) else kind_to_scripts(command))


def server_of(command: Command) -> str:
    """Such as `codex app-server`, for a process that serves many sessions; else empty."""
    signs = named(agent_of(command)).signs
    subcommand = next((word for word in command.operands if word != command.script), "")
    return f"{signs.program} {subcommand}" if subcommand in signs.servers else ""


def is_sandbox(command: Command) -> bool:
    return any(command.title == harness.signs.sandbox for harness in HARNESSES if harness.signs.sandbox)


def mentions_harness(argv: list[str]) -> bool:
    """Whether any of firstmate's tests could match an interpreter that has this command line."""
    text = " ".join(argv)
    words = text.replace("/", " ").split()
    return any(
        harness.signs.program in (text if harness.signs.loosely else words) for harness in _SCRIPTS_KNOW
    )


def _kind_by_variables(env: Mapping[str, str]) -> str:
    marked = (h.name for h in HARNESSES for name, value in h.signs.variables if env.get(name) == value)
    return next(marked, "")


def _variant_of(kind: str, env: Mapping[str, str]) -> str:
    """Two harnesses can share a program, and differ only in a variable."""
    for harness in HARNESSES:
        if harness.variant and kind in (harness.name, harness.variant[0]):
            plain, (name, value) = harness.variant
            return harness.name if env.get(name) == value else plain
    return kind


class Caller(NamedTuple):
    """The session that runs us."""

    kind: str
    """The nearest harness ancestor's; failing that, what inherited variables say; else `unknown`."""
    under_harness: bool
    pids: tuple[int, ...]
    """The pids that may stand for this session in the lock, innermost first."""
    lock_pid: int | None
    """The pid to write to state/.lock. None if this session may not have the lock."""
    session_id: str
    """The id that the harness gives the session. Empty unless a process in `pids` set the variable."""
    sandboxed: bool = False
    """We run in a PID namespace that the harness made for this one command, so its session is outside."""
    server: str = ""
    """Such as `codex app-server`, when `lock_pid` is a process that serves many sessions."""
    conversation: str = ""
    """Which of that server's conversations this is; empty if it did not say."""
    source: str = ""
    """Why that server runs us as a hook; empty for a tool's command."""
    background: bool = False
    """The session has no terminal of its own, and may have come from another process."""

    def in_hook(self, source: str, conversation: str) -> "Caller":
        """A hook learns its conversation from the payload, since its variables are the server's own."""
        return self._replace(conversation=conversation, source=source) if self.server else self

    @property
    def prompted(self) -> bool:
        """The server runs us for the first prompt since a conversation was opened."""
        return self.source not in ("compact", "")

    @property
    def harness(self) -> Harness:
        return named(self.kind)


def ancestors(first: int | None = None) -> list[Command]:
    """The processes from our parent upwards, or from `first` upwards."""
    lineage: list[Command] = []
    with suppress(*GONE):
        process = psutil.Process(os.getppid() if first is None else first)
        while len(lineage) < 1000:
            lineage.append(command_of(process))
            if process.pid <= 1:
                break
            process = psutil.Process(process.ppid())
    return lineage


def _kind_by_pid_variable(command: Command, env: Mapping[str, str]) -> str:
    """The harness that has put this process's pid into our environment."""
    named_by_pid = (h.name for h in HARNESSES if h.session and env.get(h.session.pid) == str(command.pid))
    return "" if command.is_shell else next(named_by_pid, "")


def _harnesses_among(lineage: list[Command], env: Mapping[str, str]) -> list[str]:
    """Each process's harness, or empty. A weaker sign counts only where no process shows a stronger one."""
    agents = [agent_of(command) for command in lineage]
    certain = [
        agent if agent and not _only_named_after(command, agent) else _kind_by_pid_variable(command, env)
        for command, agent in zip(lineage, agents, strict=True)
    ]
    return certain if any(certain) else agents if any(agents) else list(map(kind_of, lineage))


def identify_caller(lineage: list[Command], env: Mapping[str, str] = os.environ) -> Caller:
    lineage = [command for command in lineage if not is_fmstart(command)]
    kinds = _harnesses_among(lineage, env)
    if (nearest := next((place for place, kind in enumerate(kinds) if kind), None)) is None:
        return Caller(_variant_of(_kind_by_variables(env) or UNKNOWN.name, env), False, (), None, "")
    harness, kind = named(kinds[nearest]), _variant_of(kinds[nearest], env)
    if (sandboxed := is_sandbox(lineage[nearest])) or not harness.holds_lock:
        return Caller(kind, True, (), None, "", sandboxed)

    # A checkout's script follows a chain through launchers too, so the lock may name one of those.
    pids = [lock_pid := lineage[nearest].pid]
    for command, outer_kind in zip(lineage[nearest + 1 :], kinds[nearest + 1 :], strict=True):
        if not harness.chained or (outer_kind or kind_to_scripts(command)) != harness.name:
            break
        lock_pid = command.pid if outer_kind and lock_pid == pids[-1] else lock_pid
        pids.append(command.pid)

    if (names := harness.session) and (session_id := env.get(names.id, "")) and session_id.isprintable():
        for count, pid in enumerate(pids, 1):
            if str(pid) != env.get(names.pid):
                continue
            if background := count < len(pids) and names.host_flag in lineage[nearest + count].argv:
                # Every background session descends from the client that happened to start their daemon.
                moved = partial(names.was_moved_by, env.get(names.job, ""))
                pids[count + 1 :] = filter(moved, pids[count + 1 :])
            return Caller(kind, True, tuple(pids), pid, session_id, background=background)
    server = server_of(lineage[nearest + pids.index(lock_pid)])
    conversation = env.get(harness.signs.conversation, "") if server else ""
    return Caller(kind, True, tuple(pids), lock_pid, "", server=server, conversation=conversation)


def without_foreign_markers(caller: Caller, env: Mapping[str, str]) -> dict[str, str]:
    """`env` less the variables that name another harness, which a checkout's scripts trust over ancestry."""
    own = {caller.kind, caller.harness.variant[0] if caller.harness.variant else ""}
    others = (harness for harness in HARNESSES if caller.under_harness and harness.name not in own)
    foreign = {variable for harness in others for variable in harness.signs.variables}
    return {name: value for name, value in env.items() if (name, value) not in foreign}
