"""The contract that keeps the agent from spending tokens on what it has just been given."""

from fmstart.model import Prose
from fmstart.stages.start import Start


def run(_start: Start) -> Prose:
    return Prose(
        [
            "Below are the backlog's open rows, every task's meta and status tail, and the context files.",
            "Do not re-read what is printed. Open a source only where this digest says that it is absent,",
            "unreadable, omitted, capped or unconfirmed, where a banner names its stage, or when you need",
            "a backlog row's body or older status lines.",
        ]
    )
