"""Deadlines, bounded children, teardown and the run journal. Knows nothing of fleets."""
