"""Calls to a firstmate checkout's scripts."""
