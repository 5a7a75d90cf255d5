"""The session-start digest of a firstmate fleet."""

__version__ = "0.2.0"
