"""Records in, text out. Nothing here reads the home or starts a process."""
