"""Terminal backends: whether a task's endpoint exists. Imports nothing from fmstart."""

from fmstart_backends.protocol import (
    SHELL_ONLY,
    Backend,
    BuiltIn,
    Call,
    CallError,
    Reply,
    Screen,
    State,
    Target,
    Verdict,
    is_shell,
)

__all__ = [
    "SHELL_ONLY",
    "Backend",
    "BuiltIn",
    "Call",
    "CallError",
    "Reply",
    "Screen",
    "State",
    "Target",
    "Verdict",
    "is_shell",
]
