"""Recognising a coding agent's process, and the session that runs us."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import psutil

from fmstart.harnesses import HARNESSES, UNKNOWN, Command, Harness, named
from fmstart.process.table import GONE

_OWN = ("fm-session-start", "fm-sessionstart-", "fmstart")
_HOLDERS = [harness for harness in HARNESSES if harness.holds_lock]
_LOOSE = [harness for harness in _HOLDERS if harness.signs.loosely]


def command_of(process: psutil.Process) -> Command:
    argv = []
    with suppress(*GONE):
        argv = process.cmdline()
    return Command(process.pid, process.name(), argv)


def is_ours(command: Command) -> bool:
    """One of fmstart's commands, which a path such as /home/pi/ would otherwise make a harness."""
    interpreted = bool(command.argv) and "python" in os.path.basename(command.argv[0]).lower()
    script = [os.path.basename(word) for word in command.argv[: 1 + interpreted]]
    return any(name.startswith(_OWN) for name in (command.name, *script))


def _passes_its_own_test(harness: Harness, command: Command) -> bool:
    return bool(harness.signs.also and harness.signs.also(command))


def holder_kind(command: Command) -> str:
    """The harness that may hold the lock through this process; empty for none. The surest sign wins."""
    name = os.path.basename(command.name)
    parts = {*command.name.split("/"), *command.program.split("/")}
    arguments = " ".join(command.argv) if command.is_interpreter else ""
    matches = [
        *(harness for harness in _LOOSE if harness.signs.program in name),
        *(harness for harness in _HOLDERS if harness.signs.program in parts),
        *(harness for harness in _LOOSE if harness.signs.program in arguments),
        *(harness for harness in _HOLDERS if _passes_its_own_test(harness, command)),
    ]
    return matches[0].name if matches else ""


def kind_of(command: Command) -> str:
    """Any harness, also one that may not hold the lock; empty for none."""
    for harness in HARNESSES:
        if not harness.holds_lock and (
            command.name == harness.signs.program or _passes_its_own_test(harness, command)
        ):
            return harness.name
    return holder_kind(command)


def mentions_harness(argv: list[str]) -> bool:
    """Whether any of firstmate's tests could match an interpreter that has this command line."""
    text = " ".join(argv)
    words = text.replace("/", " ").split()
    return any(harness.signs.program in (text if harness.signs.loosely else words) for harness in _HOLDERS)


def _marked_kind(env: Mapping[str, str]) -> str:
    marked = (h.name for h in HARNESSES for name, value in h.signs.variables if env.get(name) == value)
    return next(marked, "")


def _variant_of(kind: str, env: Mapping[str, str]) -> str:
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
    run: tuple[int, ...]
    """The pids that may stand for this session in the lock, innermost first."""
    anchor: int | None
    """The one that it writes there."""
    session_id: str
    """The harness's own, when the process that set it is in `run`."""

    @property
    def harness(self) -> Harness:
        return named(self.kind)


def ancestors() -> list[Command]:
    found: list[Command] = []
    with suppress(*GONE):
        process = psutil.Process(os.getppid())
        while len(found) < 1000:
            found.append(command_of(process))
            if process.pid <= 1:
                break
            process = psutil.Process(process.ppid())
    return found


def identify_caller(lineage: list[Command], env: Mapping[str, str] = os.environ) -> Caller:
    lineage = [command for command in lineage if not is_ours(command)]
    nearest = next(filter(None, map(kind_of, lineage)), "")
    kind = _variant_of(nearest or _marked_kind(env) or UNKNOWN.name, env)

    run: dict[int, Harness] = {}
    for command in lineage:
        if found := holder_kind(command):
            run[command.pid] = named(found)
        if run and not named(found).chained:
            break

    for pid, harness in run.items():
        if harness.session and str(pid) == env.get(harness.session.pid):
            session_id = env.get(harness.session.id, "")
            if session_id and session_id.isprintable():
                return Caller(kind, True, tuple(run), pid, session_id)
    return Caller(kind, bool(nearest), tuple(run), next(reversed(run), None), "")
