"""Moved to `teardown`."""

from fmstart.process.teardown import Scope

__all__ = ["Scope"]
