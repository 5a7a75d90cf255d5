"""Each backend's CLI and version, and whether it answered the digest's own reads."""

import os
from collections import Counter
from typing import NamedTuple

from fmstart.cli.doctor.checkup import Check
from fmstart.endpoints.borrowed import LIBRARY
from fmstart.endpoints.fleet import is_local
from fmstart.model import Fleet, Task
from fmstart.model.lines import cap
from fmstart.pending.script import Script
from fmstart.process.jobs import Pool
from fmstart_backends import registry

_RESTART = {
    "tmux": "if the server runs, give this shell the fleet's TMUX_TMPDIR; if not, see `fmstart status`",
    "cmux": "start the cmux app, and allow socket access in its settings",
    "orca": "start the Orca app",
}


class Program(NamedTuple):
    path: str
    version: str
    trouble: str
    """Why there is no version, as the rest of a sentence."""


def ask_versions(pool: Pool, seconds: int) -> dict[str, Program]:
    """The program of each built-in backend that is installed, by the backend's name."""
    calls = {}
    for name in registry.NAMES:
        if (backend := registry.built_in(name)) and (path := backend.command()):
            calls[name] = path, Script(pool, [path, *backend.VERSION_ARGS], {}, seconds)
    programs = {}
    for name, (path, call) in calls.items():
        result = call.wait()
        first = next((line.strip() for line in result.lines if line.strip()), "")
        programs[name] = Program(path, "" if result.trouble else first, result.trouble)
    return programs


def checks(programs: dict[str, Program], fleet: Fleet | None) -> list[Check]:
    tasks: dict[str, list[Task]] = {name: [] for name in registry.NAMES}
    for task in fleet.tasks if fleet else ():
        if is_local(task.meta):
            tasks.setdefault(task.endpoint.backend, []).append(task)
    return [_check(name, programs.get(name), own, fleet) for name, own in tasks.items()]


def _check(name: str, program: Program | None, tasks: list[Task], fleet: Fleet | None) -> Check:
    backend = registry.built_in(name)
    if backend and not program:
        if not tasks:
            return Check("unused", name, "not installed")
        detail = f"not installed or not on PATH, and {len(tasks)} task(s) run on it"
        return Check("FAIL", name, detail, backend.INSTALL)
    down = [f for f in (fleet.findings if fleet else ()) if f.kind == "backend-down" and f.subject == name]
    if down and down[0].remedy:
        return Check("FAIL", name, f"no such backend, and {len(tasks)} task(s) name it", down[0].remedy)

    what = _describe(program) if program else "plug-in" if registry.plugin(name) else f"through bin/{LIBRARY}"
    if not fleet:
        return Check("warn", name, f"{what}; reachability is unknown", "see the Digest findings")
    if not tasks:
        return Check("unused", name, what)
    outages = [finding.cause for finding in down]
    errors = [task for task in tasks if task.endpoint.state == "error"]
    if not outages and not errors:
        states = Counter(task.endpoint.state for task in tasks)
        counts = ", ".join(f"{n} {state}" for state, n in sorted(states.items()))
        reach = "reachability is unknown" if states.keys() == {"unknown"} else "reachable"
        return Check("ok", name, f"{what}; {reach}: {counts}")

    if outages:
        problem = f"not reachable: {'; '.join(dict.fromkeys(outages))}"
    else:
        why = Counter(task.endpoint.note for task in errors).most_common(1)[0][0]
        problem = f"{len(errors)} of {len(tasks)} read(s) failed: {why}"
    return Check("FAIL", name, f"{what}; {problem}", _remedy(name, errors, bool(outages)))


def _describe(program: Program) -> str:
    if program.trouble:
        return f"{program.path} (asked for its version, it {program.trouble})"
    return f"{program.path} ({cap(program.version, 80) or 'version unknown'})"


def _remedy(name: str, errors: list[Task], down: bool) -> str:
    if any(task.endpoint.bound is not None for task in errors):
        return f"resume or restart {name}; if it is only slow, raise FM_SESSION_START_ENDPOINT_TIMEOUT"
    if down and not (errors and name == "tmux"):
        if name == "tmux" and os.environ.get("TMUX"):
            return f"TMUX is set and chooses the socket, so first try without it; then, {_RESTART[name]}"
        return _RESTART.get(name, f"start {name} and that session again, then restart the tasks")
    return f"run {name} by hand in this shell to see its whole answer; `fmstart status` names the tasks"
