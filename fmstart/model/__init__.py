"""What a start finds out. Every view is rendered from these, and JSON shows their fields by name.

Imports nothing else of fmstart's.
"""

from fmstart.model.digest import Digest, Failed, Finished, Mode, Progress, Tally, Timing, Truncation
from fmstart.model.engine import Block, Engine
from fmstart.model.files import Document, FileState
from fmstart.model.fleet import (
    CONCERNS,
    STATES,
    Activity,
    Afk,
    Attention,
    Backlog,
    Endpoint,
    Fleet,
    Groups,
    Log,
    Orphan,
    Row,
    Task,
    Waiting,
)
from fmstart.model.lock import Holder, Lock, Standing, StuckMutex, Trouble
from fmstart.model.sections import Bootstrap, Context, Finding, Network, Prose, Severity, Supervision
from fmstart.model.wakes import Decision, Unread, Wake, Wakes

__all__ = [
    "CONCERNS",
    "STATES",
    "Activity",
    "Afk",
    "Attention",
    "Backlog",
    "Block",
    "Bootstrap",
    "Context",
    "Decision",
    "Digest",
    "Document",
    "Endpoint",
    "Engine",
    "Failed",
    "FileState",
    "Finding",
    "Finished",
    "Fleet",
    "Groups",
    "Holder",
    "Lock",
    "Log",
    "Mode",
    "Network",
    "Orphan",
    "Progress",
    "Prose",
    "Row",
    "Severity",
    "Standing",
    "StuckMutex",
    "Supervision",
    "Tally",
    "Task",
    "Timing",
    "Trouble",
    "Truncation",
    "Unread",
    "Waiting",
    "Wake",
    "Wakes",
]
