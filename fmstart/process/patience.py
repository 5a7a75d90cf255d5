"""Moved to `deadline`."""

from fmstart.process.deadline import NO_ANSWER, within

__all__ = ["NO_ANSWER", "within"]
