"""Who holds the fleet lock, and whether that is still the session that took it."""

import os
import time
from contextlib import suppress
from typing import Any

from fmstart.home import files
from fmstart.home.layout import Layout
from fmstart.home.store import NewerFormatError, Store
from fmstart.lock import sight
from fmstart.lock.harness import agent_of, is_ours, kind_of, server_of
from fmstart.lock.sight import Seen
from fmstart.model import Holder, Standing
from fmstart.pending.work import identities
from fmstart.process import kernel, table
from fmstart.process.table import Identity

LOCK = ".lock"
SIDECAR = ".lock-session"
_RECORD = "holder.json"
_SHAPE: dict[str, type] = {"pid": int, "boot": str, "started": float}
"""`host`, `namespace` and `agent` are optional: the first release did not write them."""
_ELSEWHERE = "it belongs to another PID namespace, which cannot be seen from this sandbox or container"


def lock_pid(layout: Layout) -> int | None:
    path = layout.in_state(LOCK)
    return files.whole_number(files.first_line(path)) if files.is_plain_file(path) else None


def sidecar_id(layout: Layout) -> str:
    path = layout.in_state(SIDECAR)
    text = files.read(path).text if files.is_plain_file(path) else ""
    return "" if "\r" in text else text.partition("\n")[0]


def record(layout: Layout, private: Store, pid: int, agent: int | None = None) -> None:
    """Note which process has that pid now, so that a later one with the same pid is not taken for it.

    `agent` is the session's process, when a checkout's script has put another into the lock.
    """
    try:
        stored = private.load(_RECORD, _SHAPE, repair=True) or {}
    except NewerFormatError as error:
        private.notices.append(f"RECOVERY: {error}")
        return
    if not (identity := table.identify(pid)):
        return
    fields = {
        "pid": pid,
        "boot": kernel.boot_id(),
        "started": identity.started,
        "host": kernel.host(),
        "namespace": kernel.pid_namespace(),
        "agent": list((agent and table.identify(agent)) or ()) or None,
    }
    if not fields.items() <= stored.items() or not _record_is_current(layout):
        private.save(_RECORD, fields)


def _record_is_current(layout: Layout) -> bool:
    """A checkout's script also writes the lock without us, and our record is then of an earlier holder."""
    with suppress(OSError):
        ours, lock = Store.of(layout.state).path(_RECORD), layout.in_state(LOCK)
        return not layout.checkout or os.stat(ours).st_mtime_ns >= os.stat(lock).st_mtime_ns
    return False


def examine(layout: Layout) -> Holder | None:
    """None when the lock names nobody. Changes nothing."""
    if not (pid := lock_pid(layout)):
        return None
    since = time.time()
    with suppress(OSError):
        since = os.stat(layout.in_state(LOCK)).st_mtime
    stored = None
    with suppress(NewerFormatError):
        stored = Store.of(layout.state).load(_RECORD, _SHAPE)
    unknown, path = Holder(pid, "unknown", since), layout.in_state(LOCK)
    if stored and stored["pid"] == pid:
        found = _by_record(unknown, stored, path)
        if found.standing == "live" or _record_is_current(layout):
            return found
    return _by_appearance(unknown, path)


def is_same(one: Holder | None, other: Holder | None) -> bool:
    """Whether nobody took the lock between two looks at it."""
    if one and other:
        return (one.pid, one.since, one.recorded) == (other.pid, other.since, other.recorded)
    return one == other


def vouched_for(found: Holder) -> Holder:
    """Once a checkout's script has called it live. That knows harnesses that we do not."""
    return found._replace(standing="live") if found.standing == "not a harness" else found


def _by_record(unknown: Holder, stored: dict[str, Any], path: str) -> Holder:
    boot, ours, theirs = kernel.boot_id(), kernel.pid_namespace(), stored.get("namespace")
    named = Identity(unknown.pid, stored["started"])
    sessions = [*identities([stored.get("agent")]), named]
    if boot != stored["boot"] and not kernel.is_this_host(host := stored.get("host", kernel.host())):
        return unknown._replace(doubt=f"it took the lock on another machine or in a container ({host})")
    if boot and stored["boot"] and boot != stored["boot"]:
        return _ended(unknown)

    # The first release recorded no namespace, so its holder is looked for both here and below.
    if not theirs or theirs == ours:
        for session in sessions:
            if table.is_live(session) and isinstance(seen := sight.look(session.pid), Seen):
                return _with(unknown, "live", seen)._replace(recorded=True)
    if not theirs or theirs != ours:
        for session in sessions:
            for pid in sight.known_inside_as(session.pid):
                if table.is_live(session._replace(pid=pid)) and isinstance(seen := sight.look(pid), Seen):
                    return _with(unknown, "live", seen)._replace(recorded=True)

    in_sight = (theirs == ours or sight.sees_into(theirs)) if theirs else not sight.written_outside(path)
    if not in_sight or sight.table_is_foreign():
        return unknown._replace(doubt=_ELSEWHERE)
    if any(sight.look(session.pid) == "hidden" for session in sessions):
        return _hidden(unknown)
    return _ended(unknown)


def _by_appearance(unknown: Holder, path: str) -> Holder:
    """With no record, names and wall-clock times are all that there is."""
    if sight.written_outside(path):
        return unknown._replace(doubt=_ELSEWHERE)
    seen = sight.look(unknown.pid)
    if seen == "hidden":
        return _hidden(unknown)
    if not isinstance(seen, Seen):
        found = unknown._replace(standing="gone")
    elif kind_of(seen.command) and not is_ours(seen.command):
        found = _with(unknown, "reused pid" if seen.began_after(unknown.since) else "live", seen)
    elif seen.command.is_runtime and not seen.command.argv:
        return _hidden(unknown)
    else:
        found = _with(unknown, "not a harness", seen)

    for pid in sight.known_inside_as(unknown.pid) if found.standing != "live" else ():
        inner = sight.look(pid)
        if isinstance(inner, Seen) and agent_of(inner.command) and not inner.began_after(unknown.since):
            doubt = f"a coding agent has that pid in a container or sandbox (pid {pid} here)"
            return _with(unknown, "unknown", inner)._replace(doubt=doubt)
    return found


def _ended(unknown: Holder) -> Holder:
    """The recorded process is no more, whoever has its pid now."""
    seen = sight.look(unknown.pid)
    found = (
        _with(unknown, "reused pid", seen) if isinstance(seen, Seen) else unknown._replace(standing="gone")
    )
    return found._replace(recorded=True)


def _hidden(unknown: Holder) -> Holder:
    return unknown._replace(doubt="it exists, but the system does not let this user look at it")


def _with(holder: Holder, standing: Standing, seen: Seen) -> Holder:
    return holder._replace(
        standing=standing,
        command=seen.shown,
        age=max(0.0, time.time() - seen.created),
        directory=seen.directory,
        suspended=seen.stopped,
        seen_as=None if seen.command.pid == holder.pid else seen.command.pid,
        server=server_of(seen.command),
    )
