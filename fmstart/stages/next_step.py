"""What the agent does first."""

from fmstart.home import afk, relay
from fmstart.model import Prose
from fmstart.stages.start import Start


def run(start: Start) -> Prose:
    if not start.held:
        return Prose(["Stay read-only: this session has no lock, so change nothing in the fleet from here."])
    lines = ["Handle the wakes and open decisions, then follow the supervision instructions."]
    if daemon := afk.read(start.layout).daemon:
        lines.append(
            f"{daemon.capitalize()} mode is active: check that its daemon runs, and arm no watcher yourself."
        )
    elif relay.x_mode(start.layout):
        lines.append("X mode is active, so its cadence applies to the watcher.")
    return Prose(lines)
