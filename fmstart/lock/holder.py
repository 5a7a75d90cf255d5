"""Who holds the fleet lock, and whether that is still the session that took it."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import psutil

from fmstart.home import files
from fmstart.home.layout import Layout
from fmstart.home.store import NewerFormatError, Store
from fmstart.lock import sight
from fmstart.lock.harness import agent_of, is_fmstart, kind_of, program_of, server_of
from fmstart.lock.sight import Seen
from fmstart.model import Holder, Standing
from fmstart.pending.work import identities
from fmstart.process import kernel, table
from fmstart.process.table import Identity

LOCK = ".lock"
SIDECAR = ".lock-session"
"""Holds the session id of the lock's holder, for firstmate's scripts."""
_RECORD = "holder.json"
_SHAPE: dict[str, type] = {"pid": int, "boot": str, "started": float}
"""The other fields are optional: earlier releases did not write them."""
_ELSEWHERE = "it belongs to another PID namespace, which cannot be seen from this sandbox or container"
_MAYBE_ELSEWHERE = "this home is mounted from outside, so the pid may belong to another PID namespace"
_HIDDEN = "it exists, but the system does not let this user look at it"
_YOUNGER = "that agent started after the lock was written, so it has a reused pid, unless the clock was set"


def lock_pid(layout: Layout) -> int | None:
    path = layout.in_state(LOCK)
    return files.whole_number(files.first_line(path)) if files.is_plain_file(path) else None


def sidecar_id(layout: Layout) -> str:
    path = layout.in_state(SIDECAR)
    text = files.read(path).text if files.is_plain_file(path) else ""
    return "" if "\r" in text else text.partition("\n")[0]


def record(
    layout: Layout, private: Store, pid: int, agents: Sequence[Identity] = (), conversation: str = ""
) -> None:
    """Store which process has `pid` now, so that a later process with that pid is not taken for the holder.

    Where `pid` is a server's or a hook's, the session lasts while any of `agents` runs.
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
        "agents": list(map(list, agents)),
        "conversation": conversation,
    }
    if not fields.items() <= stored.items() or not _record_is_current(layout):
        private.save(_RECORD, fields)


def recorded_session(layout: Layout, holder: Holder) -> tuple[list[Identity], str]:
    """The `agents` that still run, and the `conversation`, that were given to `record` for this holder."""
    stored = (_load_record(layout, holder.pid) if holder.recorded else None) or {}
    return list(filter(table.is_live, _agents_in(stored))), str(stored.get("conversation", ""))


def _load_record(layout: Layout, pid: int) -> dict[str, Any] | None:
    with suppress(NewerFormatError):
        if (stored := Store.of(layout.state).load(_RECORD, _SHAPE)) and stored["pid"] == pid:
            return stored
    return None


def _agents_in(stored: dict[str, Any]) -> list[Identity]:
    """0.2.0 stored at most one, as `agent`."""
    listed = stored.get("agents")
    return sorted(identities(listed if isinstance(listed, list) else [stored.get("agent")]))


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
    path, since = layout.in_state(LOCK), time.time()
    with suppress(OSError):
        since = os.stat(path).st_mtime
    unknown = Holder(pid, "unknown", since)
    if stored := _load_record(layout, pid):
        holder = _by_record(unknown, stored, path)
        if holder.standing == "live" or _record_is_current(layout):
            return holder
    return _by_appearance(unknown, path)


def is_same(one: Holder | None, other: Holder | None) -> bool:
    """Whether nobody took the lock between two examinations of it."""
    if one and other:
        return (one.pid, one.since, one.recorded) == (other.pid, other.since, other.recorded)
    return one == other


def vouched_for(holder: Holder) -> Holder:
    """For a holder that a checkout's script has called live. The script knows harnesses that we do not."""
    return holder._replace(standing="live") if holder.standing == "not a harness" else holder


def _by_record(unknown: Holder, stored: dict[str, Any], path: str) -> Holder:
    """`unknown` has only what the lock file says. This and `_by_appearance` fill in the rest."""
    boot, ours, theirs = kernel.boot_id(), kernel.pid_namespace(), stored.get("namespace")
    sessions = _agents_in(stored) or [Identity(unknown.pid, stored["started"])]
    host = stored.get("host", kernel.host())
    # 0.2.0 gave every Mac one name. No earlier boot of this Mac can have written a lock since this boot.
    another_mac = host == "a Mac" and unknown.since > psutil.boot_time()
    if boot != stored["boot"] and (another_mac or not kernel.is_this_host(host)):
        return unknown._replace(doubt=f"it took the lock on another machine or in a container ({host})")
    if boot and stored["boot"] and boot != stored["boot"]:
        return _ended(unknown, unknown.pid)

    for session in sessions:
        # The oldest records name no namespace, so their holder may be in ours or in one below.
        here = [session.pid] if not theirs or theirs == ours else []
        below = sight.known_inside_as(session.pid) if theirs != ours else []
        for pid in chain(here, below):
            if table.is_live(session._replace(pid=pid)) and isinstance(seen := sight.inspect(pid), Seen):
                return _described(unknown, "live", seen)._replace(recorded=True)

    if theirs:
        in_sight = theirs == ours or sight.sees_into(theirs)
    else:
        in_sight = not sight.written_outside(path, unknown.pid)
    if not in_sight or sight.table_is_foreign():
        return unknown._replace(doubt=_ELSEWHERE)
    if any(sight.inspect(session.pid) == "hidden" for session in sessions):
        return unknown._replace(doubt=_HIDDEN)
    return _ended(unknown, sessions[0].pid)


def _by_appearance(unknown: Holder, path: str) -> Holder:
    """With no record, names and wall-clock times are all that there is."""
    if sight.written_outside(path, unknown.pid):
        return unknown._replace(doubt=_ELSEWHERE)
    seen = sight.inspect(unknown.pid)
    if seen == "hidden" or (isinstance(seen, Seen) and seen.command.is_runtime and not seen.command.argv):
        return unknown._replace(doubt=_HIDDEN)
    if isinstance(seen, Seen) and kind_of(seen.command) and not is_fmstart(seen.command):
        if seen.began_after(unknown.since):
            return _described(unknown, "unknown", seen)._replace(doubt=_YOUNGER)
        return _described(unknown, "live", seen)

    for pid in sight.known_inside_as(unknown.pid):
        inner = sight.inspect(pid)
        if isinstance(inner, Seen) and agent_of(inner.command) and not inner.began_after(unknown.since):
            doubt = f"a coding agent has that pid in a container or sandbox (pid {pid} here)"
            return _described(unknown, "unknown", inner)._replace(doubt=doubt)
    if sight.is_shared_with_outside(path):
        return unknown._replace(doubt=_MAYBE_ELSEWHERE)
    if isinstance(seen, Seen):
        return _described(unknown, "not a harness", seen)
    return unknown._replace(standing="gone")


def _ended(unknown: Holder, session_pid: int) -> Holder:
    """The recorded session is no more, whoever has the lock's pid now."""
    ended = unknown._replace(standing="gone", recorded=True)
    if session_pid != unknown.pid:
        return ended._replace(seen_as=session_pid)
    seen = sight.inspect(unknown.pid)
    return _described(ended, "reused pid", seen) if isinstance(seen, Seen) else ended


def _described(holder: Holder, standing: Standing, seen: Seen) -> Holder:
    return holder._replace(
        standing=standing,
        command=program_of(seen.command),
        age=max(0.0, time.time() - seen.created),
        directory=seen.directory,
        suspended=seen.stopped,
        seen_as=None if seen.command.pid == holder.pid else seen.command.pid,
        server=server_of(seen.command),
    )
