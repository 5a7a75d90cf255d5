"""Moved to `meta`."""

from fmstart.home.meta import read_busy as read

__all__ = ["read"]
