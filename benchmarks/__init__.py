"""fmstart beside the shell original and the floor. Run `python -m benchmarks --help`."""
