"""Who looks after a home: the lock's holder, the watcher, and away mode. Only reads, and runs no script."""

import time
from collections.abc import Mapping

import psutil

from fmstart.home import files, modes
from fmstart.home.layout import Layout
from fmstart.home.status import modified
from fmstart.home.store import names_in
from fmstart.model import Holder
from fmstart.process import table
from fmstart.status.records import Oversight

_GRACE = 300
"""Seconds for which firstmate takes the watcher's last beat as fresh, unless FM_GUARD_GRACE is set."""


def read(layout: Layout, env: Mapping[str, str], lock: str, holder: Holder | None) -> Oversight:
    """`lock` is the word that `fmstart lock` has for it."""
    now, booted = time.time(), psutil.boot_time()
    away, beat = modes.read_afk(layout), modified(layout.in_state(".last-watcher-beat"))
    grace = files.whole_number(env.get("FM_GUARD_GRACE", "")) or _GRACE
    return Oversight(
        lock="unknown" if lock == "unreadable" else lock,
        holder_pid=holder.process if holder else None,
        holder_suspended=bool(holder and lock == "held" and holder.suspended),
        watcher=_watcher(layout, beat, fresh_from=max(now - grace, booted)),
        last_beat=beat,
        away="quiet" if away.quiet else away.daemon or ("away" if away.contract else ""),
        expected_return=away.expected_return,
        booted=booted,
        read_at=now,
    )


def _watcher(layout: Layout, beat: float | None, fresh_from: float) -> str:
    # Under some harnesses it exits at each wake, so it need not be running. One that left its lock has died.
    pid = files.whole_number(files.first_line(layout.in_state(".watch.lock/pid")))
    if beat and beat > fresh_from and not (pid and not table.identify(pid)):
        return "up"
    if not (beat or layout.checkout or layout.scripts_lost):
        return "none"
    watched = any(name.endswith(".meta") or name == "x-watch.check.sh" for name in names_in(layout.state))
    sources = any(name.endswith(".source") for name in names_in(layout.in_state("procevent")))
    return "down" if watched or sources else "idle"
