"""The checkout's home summary and outcome scan, started detached. No teardown of ours ever reaches it."""

import fcntl
import os
from collections.abc import Mapping, Sequence
from functools import partial

from fmstart.drivers.checkout.detached_drain import TOPIC
from fmstart.drivers.checkout.generation import SCAN, scan_is_ours_to_start
from fmstart.drivers.checkout.scripts import home_variables
from fmstart.home import files, store
from fmstart.home.layout import Layout
from fmstart.home.store import Store
from fmstart.model import Finding
from fmstart.pending.journal import try_flock
from fmstart.pending.script import script_failed
from fmstart.pending.spool import Spools
from fmstart.process.detach import Detached

_SUMMARY = "fm-home-summary-refresh.sh"
SCAN_LABEL = "scan"
_SCAN_OWNER = "scanning"
_SCAN_GIVEN_UP = 600
"""Seconds. The scan bounds itself far below this."""


def _launch(argv: Sequence[str], env: Mapping[str, str], output: str = os.devnull) -> Detached:
    fd = os.open(output, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    try:
        if output != os.devnull:
            # The script inherits this flock with its stdout, so it lasts while the file can grow.
            fcntl.flock(fd, fcntl.LOCK_EX)
        return Detached.command(argv, env, fd)
    finally:
        os.close(fd)


def start_housekeeping(layout: Layout, private: Store, env: Mapping[str, str], full: bool) -> list[Finding]:
    """Start the home summary and the scan. Returns a notice for each that could not be."""
    starts = {_SUMMARY: partial(_refresh_summary, layout, env)} if full else {}
    starts[SCAN] = partial(_start_scan, layout, private, env)
    notices = []
    for name, start in starts.items():
        try:
            start()
        except OSError as error:
            trouble = f"could not be started: {files.cause_of(error)}"
            notices.append(script_failed(layout.script(name), trouble, "the next start tries again"))
    return notices


def _refresh_summary(layout: Layout, env: Mapping[str, str]) -> None:
    if os.path.exists(script := layout.script(_SUMMARY)):
        _launch([script, "--best-effort"], env)


def claim_finished_scans(private: Store, spools: Spools) -> None:
    for path in Spools(private.folder, _SCAN_OWNER).paths():
        with files.open_regular(path) as file:
            if try_flock(file.fileno()) or store.age_of(path) > _SCAN_GIVEN_UP:
                spools.adopt([path])


def _start_scan(layout: Layout, private: Store, env: Mapping[str, str]) -> None:
    """Its output waits in a spool for the next start. One scan runs at a time."""
    scans = Spools(private.folder, _SCAN_OWNER)
    if os.path.exists(layout.script(SCAN)) and scan_is_ours_to_start(layout) and not scans.paths():
        output = scans.new(TOPIC, f"{store.token()}-{SCAN_LABEL}")
        _launch([layout.script(SCAN), "scan", "--startup"], {**env, **home_variables(layout)}, output=output)
