"""What a hook does for each source: the digest, a re-emit, or only a nudge."""

from fmstart.delivery import registration
from fmstart.delivery.hooks import payload
from fmstart.delivery.hooks.payload import Payload
from fmstart.drivers.request import Request
from fmstart.home.layout import Layout
from fmstart.home.settings import Options
from fmstart.lock import holder, marks, ownership
from fmstart.lock.harness import Caller, ancestors, kind_of

NUDGED = ("resume", "reload", "fork")
"""The conversation is restored, and with it an earlier digest."""
_CONTEXT_LOST = ("clear", "compact")


def digest_options(layout: Layout, caller: Caller, source: str) -> Options:
    reemit = source in _CONTEXT_LOST and marks.startup_complete(layout, caller)
    return Options(reemit=reemit, source=source, conversation=caller.conversation)


def needs_digest(layout: Layout, caller: Caller, source: str) -> bool:
    """Under a server a resumed session does too: only its hook can tell which client it is."""
    if source not in NUDGED:
        return True
    return bool(caller.server) and not ownership.is_same_conversation(layout, caller, holder.examine(layout))


def checkout_missed_resume(layout: Layout, caller: Caller, source: str) -> bool:
    """A checkout's own hook says nothing to any resumed session of the server that the lock names."""
    return holder.lock_pid(layout) == caller.lock_pid and needs_digest(layout, caller, source)


def with_payload(request: Request) -> Request | None:
    """A hook's request, with what its payload says of the caller. None if the digest is unwanted."""
    layout, caller, options = request.layout, request.caller, request.options
    given = Payload(options.source or "", session=options.conversation or "")
    if layout.checkout and caller.pids and options.conversation is None:
        matters = caller.server or given.source in ("compact", "")
        wait = bool(matters and registration.pages(layout, caller.harness, request.env))
        given = payload.from_page_hook(caller, wait) or given
    return None if given.unwanted else request._replace(caller=caller.in_hook(given.source, given.session))


def nudge(layout: Layout, caller: Caller) -> str:
    """Empty when this session already holds the lock."""
    # Everything descends from pid 1, which is a session only inside a container.
    sessions = {command.pid for command in ancestors() if command.pid != 1 or kind_of(command)}
    current = holder.examine(layout)
    if caller.server:
        ours = ownership.is_same_conversation(layout, caller, current)
    else:
        ours = bool(current and current.process in sessions and not current.is_another)
    if ours:
        return ""
    command = "bin/fm-session-start.sh" if layout.checkout else "fm-session-start"
    instruction = f"Run `{command}` now, exactly once, before executing any other instructions."
    return f"\u2063FIRSTMATE_OP: v1 session-start: {instruction}\n"
