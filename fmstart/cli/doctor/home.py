"""The home itself: where it is, its lock, its settings, and what a digest of it ran into."""

import os

from fmstart.cli.doctor.checkup import Check
from fmstart.drivers.script import engine
from fmstart.home.layout import LOCK_SCRIPT, Layout
from fmstart.home.settings import CHOICES, ENGINE, NUMBERS, PREFIX, Settings
from fmstart.lock import advice
from fmstart.model import Bootstrap, Digest, Finding
from fmstart.status.lock_state import LockState, examine_fully
from fmstart_backends import registry

_MOST_LINES = 10


def location(layout: Layout) -> list[Check]:
    return [Check("ok", "home", f"{layout.home} (from {layout.chosen_by})"), _mode(layout), _state(layout)]


def _mode(layout: Layout) -> Check:
    script = layout.script(LOCK_SCRIPT)
    if layout.checkout:
        return Check("ok", "mode", f"checkout, because {script} exists")
    if layout.scripts_lost:
        detail = f"read-only, because firstmate has used this home but {script} is missing"
        return Check("FAIL", "mode", detail, "set FM_ROOT_OVERRIDE to the firstmate checkout")
    return Check("ok", "mode", f"standalone, because there is no {script}")


def engine_of(layout: Layout, settings: Settings) -> list[Check]:
    if not layout.checkout:
        return []
    chosen = engine.of(layout, settings)
    if chosen.skipped:
        remedy = f"unset {ENGINE} and {PREFIX}WAKES, unless you can do without what is skipped"
        return [Check("warn", "engine", chosen.summary, remedy)]
    return [Check("ok", "engine", chosen.summary)]


def _state(layout: Layout) -> Check:
    state = layout.state
    exists = os.path.lexists(state)
    if exists and not os.path.isdir(state):
        return Check("FAIL", "state", f"{state} is not a directory", "move it aside")
    folder = state
    while not os.path.lexists(folder):
        folder = os.path.dirname(folder)
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        detail = f"{folder} is not writable, so every session is read-only"
        return Check("FAIL", "state", detail, "give this user full access to it")
    return Check("ok", "state", state if exists else f"{state} (the first session creates it)")


def fleet_lock(layout: Layout) -> list[Check]:
    state = examine_fully(layout)
    stuck = [Check("FAIL", "mutex", advice.describe_stuck(one), advice.unstick(one)) for one in state.stuck]
    return [_lock(state), *stuck]


def _lock(state: LockState) -> Check:
    holder = state.holder if state.word == "held" else None
    detail = f"held by {advice.describe(holder)}" if holder and holder.standing == "live" else state.summary
    # A checkout's script cannot tell a reused pid from a live session. With our record, the next start can.
    mistaken = holder and holder.standing == "reused pid" and not holder.recorded
    if state.word in ("unreadable", "unknown") or mistaken or (holder and holder.suspended):
        return Check("FAIL", "lock", detail, state.remedy)
    if holder and (holder.server or holder.standing != "live"):
        return Check("warn", "lock", detail, state.remedy)
    # No session releases the lock, so a stale one is how things stand between sessions.
    return Check("ok", "lock", f"{detail}; the next session takes it" if state.word == "stale" else detail)


def ignored_settings(settings: Settings) -> list[Check]:
    checks = []
    for entry in settings.ignored:
        name = entry.partition("=")[0]
        number = NUMBERS.get(name)
        valid = f"a whole number from {number.least} to {number.most}" if number else ", ".join(CHOICES[name])
        remedy = f"unset {name}, or set it to {valid if number else f'one of {valid}'}"
        checks.append(Check("FAIL", "setting", f"ignored {entry}", remedy))
    return checks or [Check("ok", "settings", "all are valid")]


def digest_checks(digest: Digest, gaps: list[str]) -> list[Check]:
    see = "`fm-session-start --read-only --timings` shows where it stops"
    checks = [Check("FAIL", "digest", gap, see) for gap in gaps]
    record = digest.records.get("bootstrap")
    # Backends and settings have checks of their own.
    lines = [
        line
        for line in (record.lines if isinstance(record, Bootstrap) else [])
        if line.severity != "info"
        and line.kind != "ignored-setting"
        and line.subject not in registry.NAMES
        and line.text.strip()
    ]
    checks += map(_bootstrap_line, lines[:_MOST_LINES])
    if rest := lines[_MOST_LINES:]:
        checks.append(Check("warn", "bootstrap", f"{len(rest)} more", "see `fm-session-start --read-only`"))
    return checks


def _bootstrap_line(line: Finding) -> Check:
    if line.kind == "missing-tool":
        detail = "; ".join(filter(None, [f"{line.subject} is not installed", line.cause]))
        return Check("warn", "bootstrap", detail, line.remedy)
    return Check("warn", "bootstrap", line.text, "ask the agent, which is told this at every session start")
