"""What the checkout's scripts print, turned into typed values. The only place that knows their wording."""

import re
from typing import Literal

from fmstart.drivers.checkout.scripts import BOOTSTRAP
from fmstart.lock import ownership
from fmstart.model import Finding, Severity
from fmstart.model.sections import ACKNOWLEDGEMENT, SUPERVISION_TITLE
from fmstart.pending.script import ScriptResult

_SKIPPED = "WAKE DRAIN SKIPPED"
_AFTER_THE_WAKES = (ACKNOWLEDGEMENT, _SKIPPED, "WAKE ROWS HELD")
WAKE_ROW = r"\d+\t\d+\t"


def harness(result: ScriptResult) -> str:
    """Empty when it does not know. The script gives up after 8 ancestors, so that is not the last word."""
    words = " ".join(result.lines).split()
    return words[0] if not result.trouble and len(words) == 1 and words != ["unknown"] else ""


def refusal(line: str) -> Literal["no harness", "held", "other"]:
    return "no harness" if ownership.NO_HARNESS in line else "held" if ownership.HELD in line else "other"


def lock_status(result: ScriptResult) -> tuple[bool | None, str]:
    """Whether `fm-lock.sh status` says that the lock is held, None if it does not say; and its line."""
    line = next((line for line in result.lines if line.startswith("lock: ")), "")
    if line.startswith("lock: held"):
        return True, line
    return False if line.startswith(("lock: stale", "lock: free")) else None, line


def bootstrap(result: ScriptResult) -> list[Finding]:
    return [*(bootstrap_line(line, result.name) for line in result.lines), *result.findings]


def bootstrap_line(line: str, script: str = BOOTSTRAP) -> Finding:
    if line.startswith("MISSING: ") and (
        match := re.fullmatch(r"\S+ (\S+) \(install: (.+)\)(?:; (.*))?", line)
    ):
        return Finding("missing-tool", "warning", match[1], line, match[3] or "", match[2])
    severity: Severity = "info" if line.startswith("BOOTSTRAP_INFO:") else "warning"
    return Finding("script-line", severity, script, line)


def supervision(result: ScriptResult) -> list[str]:
    """Without the section header that the script prints."""
    lines = list(result.lines)
    for at, line in enumerate(lines[:5]):
        if line.startswith(SUPERVISION_TITLE):
            lines[: at + 2] = [text for text in lines[: at + 2] if text.strip("=") and text != line]
            break
    while lines and not lines[-1]:
        lines.pop()
    return lines


def in_progress(harvest: list[str]) -> bool:
    return any(line.startswith("IN PROGRESS") for line in harvest)


def without_timings(report: list[str]) -> list[str]:
    """A report on the network checks ends with a table of how long the last finished ones took."""
    return re.sub(r"(?m)^TIMINGS.*\n(?: .*\n)*", "", "\n".join([*report, ""])).split("\n")[:-1]


def wakes_in(lines: list[str]) -> list[str] | None:
    """The lines up to the last one about the wakes. None until that has come."""
    last = next((at for at, line in enumerate(lines) if line.startswith(_AFTER_THE_WAKES)), None)
    return None if last is None else lines[: last + 1]


def rows_in(lines: list[str]) -> set[str]:
    return {line for line in lines if re.match(WAKE_ROW, line)}


def was_skipped(lines: list[str]) -> bool:
    """The drain also exits 0 when it could not present anything."""
    return any(line.startswith(_SKIPPED) for line in lines)


def acknowledgement(generation: str) -> str:
    """The line that the drain prints last when the queue is empty and a recovery is pending."""
    command = f"bin/fm-wake-drain.sh --ack-through 0 --recovery-generation {generation}"
    return f"{ACKNOWLEDGEMENT} after handling completes run {command}"
