"""What is missing or misconfigured."""

from collections import Counter

from fmstart.checkout.scripts import BOOTSTRAP, Scripts
from fmstart.endpoints.fleet import backend_of, is_local
from fmstart.home import relay, wakes
from fmstart.model import Bootstrap
from fmstart.network import checks
from fmstart.process.deadline import Deadline
from fmstart.stages import owed
from fmstart.stages.start import Start
from fmstart_backends import registry

_HEAD_START = 0.5
"""Seconds."""


def run(start: Start) -> Bootstrap:
    scripts = start.scripts
    lines = _by_scripts(start, scripts) if scripts and scripts.has(BOOTSTRAP) else _missing_tools(start)
    if start.settings.ignored:
        lines.append(f"CONFIG: ignored {', '.join(start.settings.ignored)}")
    # The notices include what a killed start's bootstrap had printed, which this one may have repeated.
    repeated = set(lines)
    return Bootstrap([*(notice for notice in start.own.notices if notice not in repeated), *lines])


def _by_scripts(start: Start, scripts: Scripts) -> list[str]:
    calls = [
        scripts.herdr_cleanup(start.stage) if start.full else None,
        scripts.bootstrap(start.stage, start.held, start.full),
    ]
    start.pool.pump()
    if _guard_can_overlap(start):
        start.guard = scripts.guard(start.held)
    # The reads would slow the scripts that the rest must follow. A slow script does not hold them up.
    head_start = Deadline(_HEAD_START)
    start.pool.wait_until(lambda: head_start.passed or all(call.job.done for call in calls if call), 0.1)
    start.begin_reads()
    lines = [
        line for call in calls if call for said in [call.wait()] for line in (*said.lines, *said.notices)
    ]
    return [*lines, *(scripts.probe.wait().notices if scripts.probe else ())]


def _guard_can_overlap(start: Start) -> bool:
    """Not where a drain is likely, which runs the guard itself, or where bootstrap may change its input."""
    if not start.held:
        return True
    if start.full and (relay.is_on(start.layout) or relay.x_mode(start.layout)):
        return False
    try:
        return not owed.wants_drain(start, wakes.read_queue(start.layout))
    except OSError:
        return False
    finally:
        # That was a forecast. What is printed must be read after bootstrap, which can change it.
        start.forget_logs_and_backlog()


def _missing_tools(start: Start) -> list[str]:
    lines = []
    metas = [file.parsed.values for file in start.metas.values()]
    for name, count in sorted(Counter(map(backend_of, filter(is_local, metas))).items()):
        if (backend := registry.built_in(name)) and not backend.command():
            lines.append(f"MISSING: {name} (install: {backend.INSTALL}); {count} task(s) run on it")
    if checks.clones(start.layout):
        from shutil import which  # Slow to import, and many homes have no clones.

        lines += [
            f"MISSING: {tool} (install: brew install {tool}); projects/ holds clones"
            for tool in ("git", "gh")
            if not which(tool)
        ]
    return lines
