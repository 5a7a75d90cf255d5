"""Moved to `command`."""

from fmstart.process.command import Failure, Kind

__all__ = ["Failure", "Kind"]
