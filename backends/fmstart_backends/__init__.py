"""Terminal backends: whether a task's endpoint exists. Imports nothing from fmstart."""
