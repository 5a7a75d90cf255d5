"""The script engine: a checkout's own digest script takes the steps."""
