"""What a harness writes to a hook's stdin."""

import json
import os
import re
import select
from contextlib import suppress
from typing import NamedTuple

from fmstart.home import files
from fmstart.process.deadline import Deadline

_LIMIT = files.MIB
_PATIENCE = 0.5


class Payload(NamedTuple):
    source: str = ""
    from_cursor: bool = False
    """Cursor also loads Claude Code's settings, so such a call is a duplicate."""
    event: str = ""
    session: str = ""
    transcript: str = ""


def parse(text: str) -> Payload:
    fields = None
    with suppress(ValueError, RecursionError):
        fields = json.loads(text)
    # A scan, as in firstmate: the first `source` at any depth, even in a payload that is cut short.
    found = re.search(r'"source"\s*:\s*"([^"]*)"', text)
    from_cursor = isinstance(fields, dict) and isinstance(fields.get("cursor_version"), str)
    keys = ("hook_event_name", "session_id", "transcript_path")
    event, session, transcript = (
        str(fields.get(key) or "") if isinstance(fields, dict) else "" for key in keys
    )
    return Payload(found[1] if found else "", from_cursor, event, session, transcript)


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
