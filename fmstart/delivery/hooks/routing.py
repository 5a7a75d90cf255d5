"""What a hook does for each source: the digest, a re-emit, or only a nudge."""

from fmstart.home.layout import Layout
from fmstart.home.settings import Options
from fmstart.lock import holder, marks
from fmstart.lock.harness import Caller, ancestors, kind_of

NUDGED = ("resume", "reload", "fork")
"""The conversation is restored, and with it an earlier digest."""
_CONTEXT_LOST = ("clear", "compact")


def digest_options(layout: Layout, caller: Caller, source: str) -> Options:
    return Options(reemit=source in _CONTEXT_LOST and marks.startup_complete(layout, caller), source=source)


def nudge(layout: Layout) -> str:
    """Empty when this session already holds the lock."""
    # Everything descends from pid 1, which is a session only inside a container.
    sessions = {command.pid for command in ancestors() if command.pid != 1 or kind_of(command)}
    found = holder.examine(layout)
    if found and found.process in sessions and not found.is_another:
        return ""
    command = "bin/fm-session-start.sh" if layout.checkout else "fm-session-start"
    instruction = f"Run `{command}` now, exactly once, before executing any other instructions."
    return f"\u2063FIRSTMATE_OP: v1 session-start: {instruction}\n"
