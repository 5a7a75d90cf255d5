"""An extra hook's side of pages: wait for this start's digest, and take one page of it."""

import os
import time
from contextlib import suppress

import psutil

from fmstart.process import table
from fmstart.process.deadline import Deadline
from fmstart.process.table import Identity
from fmstart.session.harness import Caller
from fmstart.wrapper.mailbox import SAME_START, Mailbox

_LAUNCH_GAP = 1.0
"""Seconds that the harness may take between launching this hook and the digest's."""
_DIGEST_HOOK = ("fm-sessionstart-run", "fm-session-start", "fmstart.cli")


def wait_for_page(number: int, caller: Caller, bound: int) -> str:
    """Empty when the digest needs no such page, or when none is coming."""
    me = table.identify(os.getpid())
    if caller.kind != "claude" or not caller.run or not me:
        return ""
    mailbox = Mailbox(caller)
    launch, deadline = Deadline(_LAUNCH_GAP), Deadline(bound + SAME_START)
    while not (hooks := _digest_hooks(caller.run[0], me.started)) and not launch.passed:
        time.sleep(0.02)
    while any(map(table.is_live, hooks)) and not deadline.passed:
        if text := mailbox.collect(number, me.started):
            return text
        time.sleep(0.01)
    return ""


def _digest_hooks(harness: int, started: float) -> list[Identity]:
    """The harness's descendants that were launched with this hook and run the digest."""
    processes = table.snapshot()
    found = []
    for entry in processes.values():
        if abs(entry.started - started) < SAME_START and any(
            e.pid == harness for e in table.lineage(processes, entry.parent)
        ):
            with suppress(*table.GONE):
                words = " ".join(psutil.Process(entry.pid).cmdline())
                if any(name in words for name in _DIGEST_HOOK) and "fm-sessionstart-page" not in words:
                    found.append(entry.identity)
    return found
