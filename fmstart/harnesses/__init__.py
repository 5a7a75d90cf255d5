"""The coding agents' clients. Everything that is particular to one stands in its record, in `known.py`."""

from fmstart.harnesses.known import AI_AGENT, HARNESSES, UNKNOWN
from fmstart.harnesses.record import Caps, Command, Harness

__all__ = ["AI_AGENT", "HARNESSES", "UNKNOWN", "Caps", "Command", "Harness", "named"]


def named(name: str) -> Harness:
    """A checkout can name a harness that we do not know."""
    return next((harness for harness in HARNESSES if harness.name == name), UNKNOWN)
