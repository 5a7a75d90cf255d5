"""How this harness is to watch the fleet."""

from fmstart.checkout import extensions
from fmstart.harnesses import named
from fmstart.home import afk, relay
from fmstart.model import Supervision
from fmstart.stages.start import Start

TITLE = "SUPERVISION OPERATING INSTRUCTIONS - primary harness: "


def run(start: Start) -> Supervision:
    daemon = afk.read(start.layout).daemon
    if not start.scripts:
        return Supervision(start.harness, [], _our_own(start.held, daemon))
    warnings = extensions.warnings(start.layout, named(start.harness))
    said = start.scripts.supervision(start.harness, start.held, daemon, relay.x_mode(start.layout))
    if not said:
        return Supervision(start.harness, warnings, _our_own(start.held, daemon))
    lines = said.lines
    # The script prints a section header of its own.
    if (at := next((n for n, line in enumerate(lines[:5]) if line.startswith(TITLE)), None)) is not None:
        lines = [
            *(line for line in lines[: at + 2] if line.strip("=") and not line.startswith(TITLE)),
            *lines[at + 2 :],
        ]
    while lines and not lines[-1]:
        lines.pop()
    return Supervision(start.harness, [*warnings, *said.notices], lines or _our_own(start.held, daemon))


def _our_own(held: bool, daemon: str | None) -> list[str]:
    if not held:
        return ["Read-only: report what you see, and leave supervision to the session that holds the lock."]
    watching = (
        f"- {daemon.capitalize()} mode is on: its daemon watches the fleet, so start no watcher."
        if daemon
        else "- fmstart starts no watcher. Check on the fleet with `fmstart status`."
    )
    return [
        "- This session holds the lock and supervises the fleet.",
        watching,
        "- Relaunch only a dead task. After `error` or `unknown` the agent may still be at work.",
    ]
