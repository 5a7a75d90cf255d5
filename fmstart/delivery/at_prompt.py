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

from fmstart.delivery.hook import Payload
from fmstart.delivery.output import emit
from fmstart.harnesses.record import NOTICE
from fmstart.home import files, store
from fmstart.home.store import Store
from fmstart.lock.harness import Caller
from fmstart.process import table

_KEPT_FOR = 7 * 86400
"""Seconds since a session's last prompt. A session that goes on after that gets a fresh digest."""


def relay(payload: Payload, caller: Caller, answer: Callable[[str], int]) -> int:
    """`answer` prints the hook's reply for a source. Only a start's payload has a source."""
    is_start = bool(payload.source)
    try:
        path = _session_path(payload, caller)
        held_reply = f"{path}.held"
        record = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        # The two events' hooks take turns. No child inherits this kind of lock.
        fcntl.lockf(record, fcntl.LOCK_EX)
        # Empty until the first prompt. From then on it names the last compaction that got a digest.
        served = os.read(record, 1000)
        if is_start and served:
            return os.EX_OK
        if is_start:
            stdout = os.dup(1)
            os.dup2(os.open(held_reply, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), 1)
        else:
            due = b"served " + _last_compaction(payload.transcript, caller.harness.compaction_mark)
            os.pwrite(record, due, 0)
            os.ftruncate(record, len(due))
    except OSError:
        # With nowhere to keep anything, the start hook is the only chance.
        return answer(payload.source) if is_start else os.EX_OK

    if is_start:
        answer(payload.source)
        if line := _reply_in(held_reply).get(NOTICE):
            emit(stdout, json.dumps({NOTICE: line}))
    elif reply := _reply_in(held_reply):
        emit(1, json.dumps({key: value for key, value in reply.items() if key != NOTICE}))
        store.remove(held_reply)
    elif due != served:
        answer("compact" if served else "startup")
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
