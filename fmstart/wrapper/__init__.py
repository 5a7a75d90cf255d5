"""The process that holds the bound, owns stdout and records completion."""
