"""What the harness tells of the hook that is running: its payload on stdin, and its entry in the settings."""

import json
import os
import re
import select
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

from fmstart.drivers.request import Request
from fmstart.harnesses.record import HOOK_TIMEOUT
from fmstart.home import files, store
from fmstart.home.settings import LONGEST_BOUND
from fmstart.home.store import Store
from fmstart.lock.harness import Caller, ancestors
from fmstart.process import table
from fmstart.process.deadline import Deadline

REST = "rest"
"""The page whose hook has no cap, and so carries all that the first left out."""
_AFTER_THE_BOUND = 15
"""Seconds that a hook may need beside the digest: to start, to end the reads, and to hand the pages over."""
_OURS = re.compile(r"fm-session-start|fm-sessionstart-(?:run|cursor)|fmstart-hook-")
_PAYLOAD_LIMIT = files.MIB
_STDIN_WAIT = 0.5
_COPY_WAIT = 1.0
"""Seconds to wait for a page hook's copy of the payload. A harness starts its hooks together."""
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


def adapt(request: Request) -> Request | None:
    """The request, with a bound that suits the hook and a caller that its payload has completed.

    None if the payload says that the digest is unwanted.
    """
    layout, caller, options = request.layout, request.caller, request.options
    bound = min(request.settings.timeout, _longest_bound(request) or request.settings.timeout)
    payload = Payload(options.source or "", session=options.conversation or "")
    if layout.checkout and caller.pids and options.conversation is None:
        # Only the payload tells a shared server's clients apart, and a subagent's compaction from ours.
        is_needed = caller.server or payload.source in ("compact", "")
        payload = _payload_from_page_hook(caller, bool(is_needed and installed_pages(request))) or payload
    if payload.unwanted:
        return None
    caller = caller.in_hook(payload.source, payload.session)
    return request._replace(caller=caller, settings=request.settings._replace(timeout=bound))


def parse_payload(text: str) -> Payload:
    fields = {}
    with suppress(ValueError, RecursionError, AttributeError):
        fields = {name: value for name, value in json.loads(text).items() if isinstance(value, str)}
    # A scan, as in firstmate: the first `source` at any depth, even in a payload that is cut short.
    source = re.search(r'"source"\s*:\s*"([^"]*)"', text)
    unwanted = "cursor_version" in fields or bool(fields.get("agent_id"))
    others = (fields.get(key, "") for key in ("hook_event_name", "session_id", "transcript_path", "cwd"))
    return Payload(source[1] if source else "", unwanted, *others)


def read_payload() -> Payload:
    """Stdin that is a terminal, too long or too slow counts as no payload."""
    deadline = Deadline(_STDIN_WAIT)
    data = b""
    with suppress(OSError):
        while (
            not os.isatty(0) and len(data) <= _PAYLOAD_LIMIT and select.select([0], [], [], deadline.left)[0]
        ):
            if not (chunk := os.read(0, _PAYLOAD_LIMIT)):
                return parse_payload(files.decode(data))
            data += chunk
    return Payload()


def _payload_from_page_hook(caller: Caller, wait: bool) -> Payload | None:
    """A checkout's own hook uses up the payload. A page hook gets the same one, and leaves us a copy."""
    deadline = Deadline(_COPY_WAIT if wait else 0)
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
        elif (copy := parse_payload(files.read(path).text)).source and _is_for(copy, caller):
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


def _project(request: Request) -> str:
    """The folder that holds the project's settings."""
    layout, pages = request.layout, request.caller.harness.pages
    named = request.env.get(pages.project_variable) if pages else ""
    return named or (layout.root if layout.checkout else layout.home)


def installed_pages(request: Request) -> set[str]:
    """The pages for which the settings have a hook."""
    harness = request.caller.harness
    if not (target := harness.pages.target if harness.pages else harness.rest):
        return set()
    text = files.read(os.path.join(_project(request), target.file), files.MIB).text
    return set(re.findall(rf"fm-sessionstart-page\S* (\d+|{REST})", text))


def _longest_bound(request: Request) -> int | None:
    """Seconds that the digest may take, since a harness drops all the output of a hook that times out."""
    if not (target := request.caller.harness.hook) or target.module:
        return target.bound if target and target.bound else None
    timeouts: list[float] = []
    for path in settings_files(request):
        if _OURS.search(text := files.read(path, files.MIB).text):
            with suppress(Exception):  # The client could read the file, so the digest goes ahead.
                timeouts += _timeouts(_load_settings(text, target.comments))
    seconds = int(min(*timeouts, LONGEST_BOUND * target.ticks) / target.ticks) if timeouts else HOOK_TIMEOUT
    return max(seconds - _AFTER_THE_BOUND, seconds // 2, 1)


def _load_settings(text: str, comments: bool) -> Any:
    if comments and ("//" in text or "/*" in text):
        from fmstart.install.formats import load_commented_json  # Slow to import.

        return load_commented_json(text)
    return json.loads(text)


def _timeouts(value: Any) -> Iterator[float]:
    if isinstance(value, dict):
        timeout = value.get("timeout")
        if _OURS.search(str(value.get("command"))) and isinstance(timeout, int | float) and timeout > 0:
            yield timeout
        value = list(value.values())
    for part in value if isinstance(value, list) else ():
        yield from _timeouts(part)


def settings_files(request: Request) -> list[str]:
    """The project's and the user's files in which the hook could be changed or switched off."""
    harness, paths = request.caller.harness, []
    for target in filter(None, (harness.hook, harness.rest, harness.pages and harness.pages.target)):
        folder, name = os.path.split(target.file)
        users = request.env.get(target.user_variable) or os.path.join(os.path.expanduser("~"), folder)
        paths += [os.path.join(_project(request), target.file), os.path.join(users, name)]
    return paths
