"""The small files in which a session start leaves its mark for firstmate's scripts and for the next start."""

import os
from collections.abc import Mapping
from contextlib import suppress

from fmstart.home import files, store
from fmstart.home.layout import Layout
from fmstart.home.store import NewerFormatError, Store
from fmstart.lock import holder, ownership
from fmstart.lock.harness import Caller

COMPLETION = ".session-start-complete"
BASELINE = ".session-start-agents-baseline"
_TRACE = ".trace-context-effective"
_SWEEPS = "sweeps-owed.json"


def file_hash(path: str) -> str:
    """`sha256:<hex>`, or empty when the file cannot be read."""
    try:
        data = files.read_bytes(path, 16 * files.MIB)
    except OSError:
        return ""
    import hashlib  # Slow to import, and many starts hash nothing.

    return "sha256:" + hashlib.sha256(data).hexdigest()


def agents_path(layout: Layout) -> str:
    return os.path.join(layout.root, "AGENTS.md")


def record_completion(layout: Layout, pid: int) -> None:
    if holder.lock_pid(layout) != pid:
        raise OSError("the lock has changed hands")
    store.write_atomic(layout.in_state(COMPLETION), f"{pid}\n".encode())


def record_baseline(layout: Layout, pid: int, agents_hash: str) -> None:
    store.write_atomic(layout.in_state(BASELINE), f"{pid}\n{agents_hash}\n".encode())


def startup_complete(layout: Layout, caller: Caller) -> bool:
    path = layout.in_state(COMPLETION)
    current = holder.examine(layout)
    if not current or not files.is_plain_file(path):
        return False
    return files.first_line(path) == str(current.pid) and ownership.is_ours(layout, caller, current)


def agents_drifted(layout: Layout, pid: int | None) -> bool:
    """Whether AGENTS.md may differ from the one that this session started with."""
    path = layout.in_state(BASELINE)
    recorded = files.read(path).text.split() if files.is_plain_file(path) else []
    return recorded != [str(pid), file_hash(agents_path(layout))]


def record_trace(layout: Layout, pid: int, env: Mapping[str, str]) -> None:
    """Freeze whether tracing is on for the agents of this session, since the setting could change."""
    if asked := env.get("FM_TRACE_CONTEXT"):
        on = asked.lower() in ("1", "on", "true", "yes")
    else:
        on = os.path.exists(os.path.join(layout.config, "trace-context"))
    path = layout.in_state(_TRACE)
    try:
        if pid <= 1:
            raise OSError("no usable lock pid")
        store.write_atomic(path, f"{pid} {'on' if on else 'off'}\n".encode())
    except OSError:
        store.remove(path)


def owe_sweeps(private: Store) -> None:
    """The debt is stored before the sweeps begin, so that it stands however the start ends."""
    with suppress(NewerFormatError):
        if not private.load(_SWEEPS, {}, repair=True):
            private.save(_SWEEPS, {})


def sweeps_owed(private: Store) -> bool:
    return os.path.isfile(private.path(_SWEEPS))


def settle_sweeps(private: Store) -> None:
    store.remove(private.path(_SWEEPS))
