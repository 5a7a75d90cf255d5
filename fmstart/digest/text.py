"""One line of the digest: ours has a style; a foreign one can neither drive a terminal nor pass for ours."""

import re
from collections.abc import Sequence
from typing import Literal

from fmstart.model.lines import PackedLines, shorten

_UNSAFE = r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2060-\u2069\ud800-\udfff]"
_OWN_PREFIXES = (
    "endpoint:",
    "endpoint note:",
    "status tail",
    "fleet:",
    "lock:",
    "lock acquired",
    "omitted:",
    "shortened:",
    "=" * 40,
    "-" * 40,
    "WAKE_",
    "FULL DIGEST:",
    "ENGINE: ",
    "PAGE ",
    "SESSION START",
    "FMSTART DID NOT RUN",
    "SESSION_START_",
    "STARTUP TRUNCATED",
    "READ-ONLY SESSION",
    "SUPERVISION OPERATING",
    "OPEN DECISIONS",
    "UNREAD STATUS",
    "ATTENTION:",
    "WORKERS:",
    "OUTSIDE THEIR WORKTREES:",
    "BACKEND DOWN",
    "IN FLIGHT WITHOUT",
    "UNREADABLE (",
    "FIRSTMATE_OP:",
    "\\u2063",
)
_FINDINGS = (
    *("MISSING:", "MISSING_MANUAL:", "NEEDS_GH_AUTH", "BOOTSTRAP_INFO:", "BACKEND_INVALID:", "TANGLE:"),
    *("CONFIG_REREAD:", "CREW_DISPATCH:", "STARTUP_MEMORY_BUDGET:", "SECONDMATE_", "NUDGE_SECONDMATES:"),
    *("NETWORK_CHECKS:", "FLEET_SYNC:", "REMOTE_HOME:", "STAGE FAILED:"),
    *("LOCK_MISNAMED:", "LOCK_RECLAIMED:", "LOCK_SHARED:", "LOCK_STUCK:"),
)
"""Labels that the agent acts on. Everyday ones, such as `WARNING:`, are left to the files."""
_OPENINGS = {prefix[:2] for prefix in _OWN_PREFIXES + _FINDINGS}
OWN_LINES = {
    *("HOME ROLE", "AFK", "ABSENT", "(present, empty)"),
    *("(silent - all good)", "(no queued wakes)", "(none)"),
}
"""Whole lines that only the digest may print. `sections` adds each section's title."""
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0\u2800\ufffc\U0001d159"
"""Drawn as nothing, though Unicode counts them as letters or symbols."""


def escape(text: str) -> str:
    """Control characters, line separators and direction overrides, as backslash escapes. Tabs stay."""
    if text.isprintable() or text.replace("\t", "").isprintable():
        return text
    return re.sub(_UNSAFE, lambda unsafe: unsafe[0].encode("unicode_escape").decode(), text)


def quote(line: str) -> str:
    """`escape`, with `> ` in front if the line could be taken for one of ours."""
    line = escape(line)
    bare = (line if line.isascii() else _as_seen(line)).strip()
    lookalike = (
        (bare[:2] in _OPENINGS and bare.startswith(_OWN_PREFIXES + _FINDINGS))
        or bare[:1] == "●"
        or bare in OWN_LINES
        or (bare[:4] == "--- " and bare[-4:] == " ---")
    )
    return f"> {line}" if lookalike else line


def quote_all(lines: Sequence[str]) -> Sequence[str]:
    if type(lines) is PackedLines:
        return PackedLines("\n".join("\n".join(quote_all(batch)) for batch in lines.batches()))
    # Short lines repeat, so each distinct one is quoted once.
    quoted = {line: quote(line) for line in set(lines)}
    return list(map(quoted.__getitem__, lines))


def _as_seen(line: str) -> str:
    """Without the characters that take no room, and with each space and wide letter in its plain form."""
    import unicodedata  # Most digests are all ASCII.

    unseen = {
        ord(character): None
        for character in set(line)
        if unicodedata.category(character) in ("Cf", "Cn", "Mn", "Me") or character in _BLANK_LETTERS
    }
    return unicodedata.normalize("NFKC", line.translate(unseen))


def size(lines: Sequence[str]) -> int:
    """In UTF-8 bytes, newlines included."""
    if type(lines) is PackedLines:
        return lines.size
    return len("\n".join(lines).encode()) + 1 if lines else 0


def clip(line: str, limit: int) -> str:
    """At most `limit` bytes, marked when it was cut."""
    data = line.encode()
    return (
        line if len(data) <= limit else shorten(line, limit, lambda room: data[:room].decode(errors="ignore"))
    )


Style = Literal["", "banner", "good", "bad", "notice", "title", "dim"]


class Styled(str):
    """A line of ours with its style, so that nothing has to tell the style from the words."""

    style: Style

    def __new__(cls, text: str, style: Style = "") -> "Styled":
        line = super().__new__(cls, text)
        line.style = style
        return line


def style_of(line: str) -> Style:
    return line.style if isinstance(line, Styled) else ""
