"""Many starts with random faults: `python -m tests.soak --starts 500 --seed 1`."""
