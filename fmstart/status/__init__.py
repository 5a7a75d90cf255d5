"""The captain's view: reading a home here or over ssh, showing it, and watching it."""
