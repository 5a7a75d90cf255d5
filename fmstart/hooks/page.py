"""An extra hook's side of pages: wait for this start's digest, and take one page of it."""

import os
import re
import time
from contextlib import suppress

import psutil

from fmstart.process import table
from fmstart.process.deadline import Deadline
from fmstart.process.table import Entry, Identity
from fmstart.session.harness import Caller
from fmstart.wrapper.mailbox import Mailbox

_LAUNCH_GAP = 2.0
"""Seconds to wait for the digest's hook to appear."""
_SHORT_GAP = 0.2
"""The same when a digest has just finished: that was very likely this start's."""
_SAME_START = 10.0
"""Seconds. The hooks of one start are launched together, so well within this of each other."""
_DIGEST_COMMAND = r"(fm-sessionstart-run|fm-session-start)(\.sh)?(?![\w./-])|fmstart\.cli\.entry"
"""As a program's name, not a folder's."""


def wait_for_page(number: int, caller: Caller, bound: int) -> str:
    """Empty when the digest needs no such page, or when none is coming."""
    me = table.identify(os.getpid())
    if not caller.harness.pages or not caller.run or not me:
        return ""
    mailbox = Mailbox(caller)
    launch, short = Deadline(_LAUNCH_GAP), Deadline(_SHORT_GAP)
    deadline = Deadline(bound + _SAME_START)
    while not (hook := _digest_hook(caller.run[0], me.started)) and not launch.passed:
        if short.passed and mailbox.just_finished:
            break
        time.sleep(0.02)
    while hook and table.is_live(hook) and not deadline.passed:
        if text := mailbox.collect(number, hook):
            return text
        time.sleep(0.01)
    return ""


def _digest_hook(harness: int, started: float) -> Identity | None:
    """The process that the harness launched with this hook to run the digest. An earlier one may linger."""
    processes = table.snapshot()
    found = {
        entry.pid: entry
        for entry in processes.values()
        if abs(entry.started - started) < _SAME_START
        and any(above.pid == harness for above in table.lineage(processes, entry.parent))
        and _runs_the_digest(entry)
    }
    # A fork keeps the command line. So does the network worker, which a harness that is pid 1 inherits;
    # that one is in a session whose leader has gone.
    hooks = [
        entry
        for entry in found.values()
        if not any(above.pid in found for above in table.lineage(processes, entry.parent))
        and (entry.session in processes or entry.session == processes[harness].session)
    ]
    return max(hooks, key=lambda entry: (entry.started, entry.pid)).identity if hooks else None


def _runs_the_digest(entry: Entry) -> bool:
    with suppress(*table.GONE):
        words = " ".join(psutil.Process(entry.pid).cmdline())
        return bool(re.search(_DIGEST_COMMAND, words)) and "fm-sessionstart-page" not in words
    return False
