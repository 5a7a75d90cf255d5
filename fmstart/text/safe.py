"""Keeping foreign text as text: it can neither drive a terminal nor pass for a line of the digest's own."""

import re

from fmstart.model.lines import TRUNCATED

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
    "●",
    "=" * 40,
    "-" * 40,
    "WAKE_",
    "FULL DIGEST:",
    "PAGE ",
    "SESSION START",
    "SESSION_START_",
    "STARTUP TRUNCATED",
    "READ-ONLY SESSION",
    "SUPERVISION OPERATING",
    "OPEN DECISIONS",
    "UNREAD STATUS",
    "BACKEND DOWN",
    "IN FLIGHT WITHOUT",
    "UNREADABLE (",
    "FIRSTMATE_OP:",
    "\\u2063",
)
_OWN_LINES = {
    "LOCK",
    "BOOTSTRAP",
    "WAKE QUEUE",
    "READ-ONCE CONTRACT",
    "FLEET STATE",
    "NETWORK CHECKS",
    "CONTEXT",
    "NEXT STEP",
    "AFK",
    "ABSENT",
    "(present, empty)",
    "(silent - all good)",
    "(no queued wakes)",
    "(none)",
}
_BLANKS = " \t\xa0\u200b\u200c\u200d\ufeff"


def escape(text: str) -> str:
    """Control characters, line separators and direction overrides, as backslash escapes. Tabs stay."""
    if text.isprintable() or text.replace("\t", "").isprintable():
        return text
    return re.sub(_UNSAFE, lambda found: found[0].encode("unicode_escape").decode(), text)


def quote(line: str) -> str:
    """`escape`, with `> ` in front if the line could be taken for one of ours."""
    line = escape(line)
    bare = line.strip(_BLANKS)
    lookalike = (
        bare.startswith(_OWN_PREFIXES) or bare in _OWN_LINES or (bare[:4] == "--- " and bare[-4:] == " ---")
    )
    return f"> {line}" if lookalike else line


def size(lines: list[str]) -> int:
    """In UTF-8 bytes, newlines included."""
    return sum(len(line.encode()) + 1 for line in lines)


def clip(line: str, limit: int) -> str:
    """At most `limit` bytes, marked when it was cut."""
    data = line.encode()
    return line if len(data) <= limit else data[: limit - len(TRUNCATED)].decode(errors="ignore") + TRUNCATED
