"""Who holds the fleet lock, and whether that is still the session that took it."""

import os
import time
from contextlib import suppress

import psutil

from fmstart.home import files
from fmstart.home.layout import Layout
from fmstart.model import Holder, Standing
from fmstart.process import kernel, table
from fmstart.session.harness import command_of, is_ours, kind_of
from fmstart.store import NewerFormatError, Store

LOCK = ".lock"
SIDECAR = ".lock-session"
_RECORD = "holder.json"
_SHAPE: dict[str, type] = {"pid": int, "boot": str, "started": float}
_WELL_AFTER = 60
"""Seconds. Without a record only wall-clock times can be compared, and clocks get adjusted."""


def lock_pid(layout: Layout) -> int | None:
    path = layout.in_state(LOCK)
    return files.whole_number(files.first_line(path)) if files.is_plain_file(path) else None


def sidecar_id(layout: Layout) -> str:
    path = layout.in_state(SIDECAR)
    text = files.read(path).text if files.is_plain_file(path) else ""
    return "" if "\r" in text else text.partition("\n")[0]


def record(own: Store, pid: int) -> None:
    """Note which process has that pid now, so that a later one with the same pid is not taken for it."""
    try:
        stored = own.load(_RECORD, _SHAPE, repair=True) or {}
    except NewerFormatError as error:
        own.notices.append(f"RECOVERY: {error}")
        return
    if identity := table.identify(pid):
        fields = {"pid": pid, "boot": kernel.boot_id(), "started": identity.started}
        if not fields.items() <= stored.items():
            own.save(_RECORD, fields)


def examine(layout: Layout) -> Holder | None:
    """None when the lock names nobody. Changes nothing."""
    if not (pid := lock_pid(layout)):
        return None
    since = time.time()
    with suppress(OSError):
        since = os.stat(layout.in_state(LOCK)).st_mtime
    if not (identity := table.identify(pid)):
        return Holder(pid, "gone", since)
    try:
        process = psutil.Process(pid)
        command, created, stopped = command_of(process), process.create_time(), process.status() == "stopped"
    except table.GONE:
        return Holder(pid, "gone", since)
    directory = ""
    with suppress(*table.GONE):
        directory = process.cwd()

    stored = None
    with suppress(NewerFormatError):
        stored = Store.of(layout.state).load(_RECORD, _SHAPE)
    standing: Standing
    # A checkout's script writes the lock without our record, which may then describe an earlier holder.
    if stored and stored["pid"] == pid and not layout.checkout:
        same = (stored["boot"], stored["started"]) == (kernel.boot_id(), identity.started)
        standing = "live" if same else "reused pid"
    elif is_ours(command) or not kind_of(command):
        standing = "not a harness"
    else:
        standing = "reused pid" if created > since + _WELL_AFTER else "live"
    shown = " ".join(command.argv) or command.name
    return Holder(pid, standing, since, shown, max(0.0, time.time() - created), directory, stopped)
