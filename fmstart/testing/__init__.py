"""Homes for tests. docs/testing.md is the manual."""

from fmstart.testing.answers import Answer
from fmstart.testing.home import Home

__all__ = ["Answer", "Home"]
