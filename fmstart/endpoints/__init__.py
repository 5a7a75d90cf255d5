"""Endpoint reads: one process a task, many at once."""
