"""For a harness whose start hook cannot be relied on to reach the model, while its prompt hook can.

Gemini drops the start hook's text after `/clear`, and does not wait for it when given a first prompt. So the
same command runs on both events. At a start it makes the digest, tells the person, and holds the rest back.
At a prompt it hands that over, or makes the digest if the start has not or the context was compacted since.
"""

import fcntl
import json
import os
import re
from binascii import crc32
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fmstart.delivery.hooks.payload import Payload
from fmstart.delivery.output import emit
from fmstart.harnesses.record import NOTICE
from fmstart.home import files, store
from fmstart.home.store import Store
from fmstart.lock.harness import Caller
from fmstart.process import table

_KEPT_FOR = 7 * 86400
"""Seconds since a session's last prompt. One that is then taken up again gets a fresh digest."""


def relay(payload: Payload, caller: Caller, answer: Callable[[str], int]) -> int:
    """`answer` prints the hook's reply for a source. A prompt's payload has none of its own."""
    try:
        path = _session_path(payload, caller)
        served = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        # The two events' hooks take turns. No child inherits this kind of lock.
        fcntl.lockf(served, fcntl.LOCK_EX)
        before, held = os.read(served, 1000), f"{path}.held"
        if payload.source and not before:
            stdout = os.dup(1)
            os.dup2(os.open(held, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), 1)
        elif not payload.source:
            now = b"served " + _last_compaction(payload.transcript, caller.harness.compaction_mark)
            os.pwrite(served, now, 0)
            os.ftruncate(served, len(now))
    except OSError:
        # With nowhere to keep anything, the start hook is the only chance.
        return answer(payload.source) if payload.source else os.EX_OK

    if payload.source:
        if not before:
            answer(payload.source)
            if line := _reply_in(held).get(NOTICE):
                emit(stdout, json.dumps({NOTICE: line}))
    elif reply := _reply_in(held):
        emit(1, json.dumps({key: value for key, value in reply.items() if key != NOTICE}))
        store.remove(held)
    elif now != before:
        answer("compact" if before else "startup")
    return os.EX_OK


def _session_path(payload: Payload, caller: Caller) -> str:
    folder = Store.temporary().ensure("prompts")
    for name in store.names_in(folder):
        if store.age_of(old := os.path.join(folder, name)) > _KEPT_FOR:
            store.remove(old)
    # A resumed conversation keeps its id, in a new process.
    client = table.identify(caller.pids[0]) if caller.pids else None
    return os.path.join(folder, f"{crc32(ascii((client, payload.session)).encode()):08x}")


def _reply_in(path: str) -> dict[str, Any]:
    """Empty if the start hook had nothing to say, or was killed."""
    with suppress(OSError, ValueError):
        return dict(json.loads(files.read_bytes(path, 16 * files.MIB)))
    return {}


def _last_compaction(transcript: str, mark: str) -> bytes:
    """The id of the latest message that a compaction put into the transcript."""
    with suppress(OSError):
        if mark and (ids := re.findall(mark.encode(), files.read_bytes(transcript, 256 * files.MIB))):
            return bytes(ids[-1])
    return b""
