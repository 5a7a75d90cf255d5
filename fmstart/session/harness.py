"""Recognising a coding agent's process."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import psutil

from fmstart.process.table import GONE

_LOOSE = ("claude", "codex", "opencode", "grok", "kimi")
"""Found anywhere in a name."""
_EXACT = ("pi-signed", "pi", "omp")
_LOCKLESS = ("muse", "rovo", "agy", "gemini")
"""Harnesses that firstmate names, but whose sessions it does not let hold the lock."""
_OWN = ("fm-session-start", "fm-sessionstart-", "fmstart")


class Command(NamedTuple):
    pid: int
    name: str
    argv: list[str]

    @classmethod
    def of(cls, process: psutil.Process) -> "Command":
        argv = []
        with suppress(*GONE):
            argv = process.cmdline()
        return cls(process.pid, process.name(), argv)

    @property
    def is_ours(self) -> bool:
        """One of fmstart's commands, which a path such as /home/pi/ would otherwise make a harness."""
        interpreted = bool(self.argv) and "python" in os.path.basename(self.argv[0]).lower()
        script = [os.path.basename(word) for word in self.argv[: 1 + interpreted]]
        return any(name.startswith(_OWN) for name in (self.name, *script))


def holder_kind(command: Command) -> str:
    """The harness that firstmate's lock takes this process for; empty for none."""
    name = os.path.basename(command.name)
    argv0 = command.argv[0].partition(" ")[0] if command.argv else ""
    parts = {*command.name.split("/"), *argv0.split("/")}
    interpreter = "node" in name or "python" in name.lower()
    matches = [
        *(kind for kind in _LOOSE if kind in name),
        *(kind for kind in (*_LOOSE, *_EXACT) if kind in parts),
        *(kind for kind in _LOOSE if interpreter and kind in " ".join(command.argv)),
    ]
    if matches:
        return matches[0]
    if name == "cursor-agent":
        return "cursor"
    if argv0 and (interpreter or name in ("agent", "MainThread")):
        real = os.path.realpath(argv0)
        if real.endswith("/cursor-agent") or "/cursor-agent/versions/" in real:
            return "cursor"
    return ""


def mentions_harness(argv: list[str]) -> bool:
    """Whether any of firstmate's tests could match an interpreter that has this command line."""
    text = " ".join(argv)
    words = text.replace("/", " ").split()
    return any(name in text for name in (*_LOOSE, "cursor-agent")) or any(name in words for name in _EXACT)


def _kind(command: Command) -> str:
    name = "muse" if command.name.startswith("muse-bin-") else command.name
    if name in _LOCKLESS:
        return name
    runs_pi = name.startswith(("node", "python")) and any(word.endswith("/pi") for word in command.argv[1:2])
    return holder_kind(command) or ("pi" if runs_pi else "")


def _marked_kind(env: Mapping[str, str]) -> str:
    markers = [
        ("CURSOR_AGENT", "1", "cursor"),
        ("CURSOR_INVOKED_AS", "cursor-agent", "cursor"),
        ("GEMINI_CLI", "1", "gemini"),
        ("ATLASSIAN_AGENT_TYPE", "rovo", "rovo"),
        ("ROVODEV_CLI", "1", "rovo"),
        ("CLAUDECODE", "1", "claude"),
        ("PI_CODING_AGENT", "true", "pi"),
        ("GROK_AGENT", "1", "grok"),
    ]
    return next((kind for name, value, kind in markers if env.get(name) == value), "")


class Caller(NamedTuple):
    """The session that runs us."""

    kind: str
    """The nearest harness ancestor's; failing that, what inherited variables say; else `unknown`."""
    under_harness: bool
    run: tuple[int, ...]
    """The pids that may stand for this session in the lock, innermost first."""
    anchor: int | None
    """The one that it writes there."""
    session_id: str
    """Claude Code's, when the process that set it is in `run`."""


def ancestors() -> list[Command]:
    found: list[Command] = []
    with suppress(*GONE):
        process = psutil.Process(os.getppid())
        while len(found) < 1000:
            found.append(Command.of(process))
            if process.pid <= 1:
                break
            process = psutil.Process(process.ppid())
    return found


def identify_caller(lineage: list[Command], env: Mapping[str, str] = os.environ) -> Caller:
    lineage = [command for command in lineage if not command.is_ours]
    nearest = next(filter(None, map(_kind, lineage)), "")
    kind = nearest or _marked_kind(env) or "unknown"
    if kind in ("pi", "pi-signed"):
        kind = "pi-signed" if env.get("FM_PI_HARNESS") == "pi-signed" else "pi"

    # Claude Code runs as a chain of processes; every other harness is its first match.
    run: dict[int, str] = {}
    for command in lineage:
        if found := holder_kind(command):
            run[command.pid] = found
        if run and found != "claude":
            break

    session_id = env.get("CLAUDE_CODE_SESSION_ID", "")
    claude = next((pid for pid in run if str(pid) == env.get("CLAUDE_PID") and run[pid] == "claude"), None)
    if claude and session_id and session_id.isprintable():
        return Caller(kind, True, tuple(run), claude, session_id)
    return Caller(kind, bool(nearest), tuple(run), next(reversed(run), None), "")
