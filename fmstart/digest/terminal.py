"""The digest for a person: one line about it, the same text in colour, and how long its parts took."""

from fmstart.digest.text import clip, escape, style_of
from fmstart.model import Digest, Timing

_CODES = {"banner": "1;31", "good": "32", "bad": "31", "notice": "33", "title": "1", "dim": "2"}
POINTER = "That was the agent's digest. For your own view of the fleet, run `fmstart status`."


def notice(digest: Digest) -> str:
    """What a client shows before the person types."""
    sentences = []
    if digest.truncation or digest.failures:
        sentences.append("the digest is INCOMPLETE")
    if digest.mode == "read-only":
        cause = clip(escape(digest.lock.cause), 120).rstrip(".") if digest.lock else ""
        sentences.append(f"READ-ONLY session ({cause})" if cause else "READ-ONLY session")
    else:
        sentences.append("this session holds the fleet")
    if digest.fleet:
        sentences.append(digest.tally.line)
    if digest.mode == "full":
        sentences.append("supervision begins with your first prompt")
    return f"firstmate: {'; '.join(sentences)}. More: fmstart status"


def colour(line: str) -> str:
    code = _CODES.get(style_of(line))
    return f"\x1b[{code}m{line}\x1b[0m" if code else line


def timings_text(timings: list[Timing], total: float) -> str:
    labels = {"stage": "stage", "companion": "companion", "read": "slowest read"}
    rows = []
    for kind, label in labels.items():
        names = [timing.name for timing in timings if timing.kind == kind]
        for index, (_, name, seconds) in enumerate(timing for timing in timings if timing.kind == kind):
            calls = names.count(name)
            which = f" (call {names[: index + 1].count(name)} of {calls})" if calls > 1 else ""
            rows.append((f"{label} {escape(name)}{which}", seconds))
    return "".join(f"{seconds * 1000:9.1f} ms  {name}\n" for name, seconds in [*rows, ("total", total)])
