"""What a task's worker is doing now."""

from typing import Literal, NamedTuple

Doing = Literal["working", "idle", "error", "prompt", "unknown"]
"""`error`: its turn ended on an API error. `prompt`: it waits for a person to answer a dialogue."""


class Activity(NamedTuple):
    state: Doing = "unknown"
    since: float | None = None
    """Seconds since the epoch, where the evidence tells."""
    evidence: Literal["", "busy record", "backend", "pane"] = ""
    """`backend` is a status that the terminal program keeps, such as herdr's `agent_status`."""
    detail: str = ""
    """What the evidence said: the record's event, the backend's status, or a line of the pane. Untrusted."""
