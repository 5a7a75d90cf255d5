"""The native engine: fmstart calls a firstmate checkout's scripts, side by side."""
