"""The digest for a person: the same text in colour, and how long its parts took."""

from fmstart.model import Progress, Timing
from fmstart.text.safe import escape

_RED, _GREEN, _YELLOW, _BOLD, _DIM = "31", "32", "33", "1", "2"
_STYLES = (
    (("●",), f"{_BOLD};{_RED}"),
    (("endpoint: alive", "lock acquired", "(silent - all good)", "(no queued wakes)"), _GREEN),
    (("endpoint: dead", "endpoint: error", "BACKEND DOWN", "UNREADABLE ("), _RED),
    (
        ("endpoint:", "endpoint note:", "WAKE_", "OPEN DECISIONS", "UNREAD STATUS", "IN FLIGHT WITHOUT"),
        _YELLOW,
    ),
    (("=" * 80, "-" * 80, "status tail"), _DIM),
    (("fleet:",), _BOLD),
)


def colour(text: str) -> str:
    lines = text.split("\n")
    painted = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        is_title = (line and following in ("=" * 80, "-" * 80)) or (
            line[:4] == "--- " and line[-4:] == " ---"
        )
        style = (
            _BOLD if is_title else next((style for starts, style in _STYLES if line.startswith(starts)), "")
        )
        painted.append(f"\x1b[{style}m{line}\x1b[0m" if style else line)
    return "\n".join(painted)


def progress_text(progress: Progress) -> str:
    return f"reading endpoints: {progress.answered} of {progress.total}"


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
