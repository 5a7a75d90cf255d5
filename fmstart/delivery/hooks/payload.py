"""What a harness writes to a hook's stdin."""

import json
import os
import re
import select
import time
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from fmstart.home import files, store
from fmstart.home.store import Store
from fmstart.lock.harness import Caller, ancestors
from fmstart.process import table
from fmstart.process.deadline import Deadline

_LIMIT = files.MIB
_PATIENCE = 0.5
_COPY_PATIENCE = 1.0
"""Seconds. A harness starts its hooks together."""
_ABANDONED = 300
"""Seconds after which a copy that no start has taken is removed."""


class Payload(NamedTuple):
    source: str = ""
    unwanted: bool = False
    """A subagent's, which steers no fleet; or a duplicate, since Cursor also loads Claude Code's settings."""
    event: str = ""
    session: str = ""
    transcript: str = ""
    folder: str = ""


def parse(text: str) -> Payload:
    fields = {}
    with suppress(ValueError, RecursionError, AttributeError):
        fields = {name: value for name, value in json.loads(text).items() if isinstance(value, str)}
    # A scan, as in firstmate: the first `source` at any depth, even in a payload that is cut short.
    source = re.search(r'"source"\s*:\s*"([^"]*)"', text)
    unwanted = "cursor_version" in fields or bool(fields.get("agent_id"))
    others = (fields.get(key, "") for key in ("hook_event_name", "session_id", "transcript_path", "cwd"))
    return Payload(source[1] if source else "", unwanted, *others)


def read() -> Payload:
    """Stdin that is a terminal, too long or too slow counts as no payload."""
    deadline = Deadline(_PATIENCE)
    data = b""
    with suppress(OSError):
        while not os.isatty(0) and len(data) <= _LIMIT and select.select([0], [], [], deadline.left)[0]:
            if not (chunk := os.read(0, _LIMIT)):
                return parse(files.decode(data))
            data += chunk
    return Payload()


def from_page_hook(caller: Caller, wait: bool) -> Payload | None:
    """A checkout's own hook uses up the payload. A page hook gets the same one, and leaves us a copy."""
    deadline = Deadline(_COPY_PATIENCE if wait else 0)
    with suppress(OSError):
        folder = Store.temporary().path("payloads")
        while not (copy := _take_copy(folder, caller)) and not deadline.passed:
            time.sleep(0.005)
        return copy
    return None


def _take_copy(folder: str, caller: Caller) -> Payload | None:
    """Each copy is named after its hook's pid, and counts only while that hook is waiting."""
    copies = {}
    for pid in (int(name) for name in store.names_in(folder) if name.isdecimal()):
        path = os.path.join(folder, str(pid))
        if not table.identify(pid) or store.age_of(path) > _ABANDONED:
            store.remove(path)
        elif (copy := parse(files.read(path).text)).source and _is_for(copy, caller):
            copies[pid] = copy
    if not copies:
        return None
    # Hooks that were started together have pids close together.
    lineage = [os.getpid(), *(command.pid for command in ancestors())]
    our_hook = [*takewhile(lambda pid: pid not in caller.pids, lineage)][-1]
    nearest = min(copies, key=lambda pid: abs(pid - our_hook))
    store.remove(os.path.join(folder, str(nearest)))
    return copies[nearest]


def _is_for(copy: Payload, caller: Caller) -> bool:
    if caller.session_id:
        return copy.session == caller.session_id
    return os.path.realpath(copy.folder) == os.getcwd()
