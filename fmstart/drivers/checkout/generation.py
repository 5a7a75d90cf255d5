"""Telling the two generations of firstmate's scripts apart, by what a checkout holds."""

import os

from fmstart.home import files
from fmstart.home.layout import DIGEST_SCRIPT, Layout

NETWORK = "fm-startup-network.sh"
SCAN = "fm-inactive-reconcile.sh"
_ONLY_IN_NEWER = ("fm-afk-contract.sh", "fm-branch-outcome.sh", "fm-home-summary-refresh.sh", "fm-lease.sh")


def is_older(layout: Layout) -> bool:
    """A checkout with the rules of August 2026. A standalone home follows the newer ones."""
    return layout.checkout and not any(os.path.exists(layout.script(name)) for name in _ONLY_IN_NEWER)


def scan_is_ours_to_start(layout: Layout) -> bool:
    """Newer checkouts run the inactive-outcome scan in their network worker; some between, in the digest."""
    return not _runs_scan(layout, NETWORK) and (is_older(layout) or _runs_scan(layout, DIGEST_SCRIPT))


def _runs_scan(layout: Layout, script: str) -> bool:
    lines = files.split_lines(files.read(layout.script(script), files.MIB).text)
    return any(SCAN in line and not line.lstrip().startswith("#") for line in lines)
