"""The checkout's home summary and outcome scan. They run detached, and no teardown of ours reaches them."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from fmstart.drivers.checkout.scripts import NETWORK, SCAN, SUMMARY, home_variables
from fmstart.drivers.preview import SCAN_LABEL
from fmstart.home import files, store
from fmstart.home.layout import DIGEST_SCRIPT, Layout
from fmstart.home.store import NewerFormatError, Store
from fmstart.model import Finding
from fmstart.pending import spool
from fmstart.pending.script import script_failed
from fmstart.pending.spool import Spools
from fmstart.pending.work import Work, new_record
from fmstart.process.detach import Detached

_SCAN_OWNER = "scanning"
_SCAN_BOUND = 600
"""Seconds. The scan bounds itself far below this."""


def start_housekeeping(layout: Layout, private: Store, env: Mapping[str, str], full: bool) -> list[Finding]:
    """Start the home summary and the scan. Returns a notice for each that could not be."""
    starts = {SUMMARY: partial(_refresh_summary, layout, env)} if full else {}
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
    if os.path.exists(script := layout.script(SUMMARY)):
        Detached.command([script, "--best-effort"], env)


def claim_finished_scans(private: Store, spools: Spools) -> None:
    if outputs := Spools(private.folder, _SCAN_OWNER).paths():
        with Work(private, SCAN_LABEL) as scan, suppress(NewerFormatError):
            if scan.take_over(scan.load(repair=True)) is not None:
                spools.adopt(outputs)
                scan.discard()


def _start_scan(layout: Layout, private: Store, env: Mapping[str, str]) -> None:
    """Its output waits in a spool for the next start. One scan runs at a time."""
    outputs = Spools(private.folder, _SCAN_OWNER)
    if not os.path.exists(layout.script(SCAN)) or not scan_is_ours_to_start(layout) or outputs.paths():
        return
    with Work(private, SCAN_LABEL) as scan:
        if scan.take():
            scan.save(record := new_record(_SCAN_BOUND))
            store.write_atomic(path := outputs.new(spool.WAKES, f"{record['id']}-{SCAN_LABEL}"), b"")
            with open(path, "ab") as output:
                argv = [layout.script(SCAN), "scan", "--startup"]
                Detached.command(argv, {**env, **home_variables(layout)}, output.fileno(), scan.lock)


def scan_is_ours_to_start(layout: Layout) -> bool:
    """Newer checkouts run the inactive-outcome scan in their network worker; some between, in the digest."""
    return not _runs_scan(layout, NETWORK) and (layout.is_older or _runs_scan(layout, DIGEST_SCRIPT))


def _runs_scan(layout: Layout, script: str) -> bool:
    lines = files.split_lines(files.read(layout.script(script), files.MIB).text)
    return any(SCAN in line and not line.lstrip().startswith("#") for line in lines)
