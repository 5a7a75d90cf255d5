"""The session-start digest of a firstmate fleet."""

__version__ = "0.3.0"
