"""Which harness is calling, and whether it holds the fleet lock."""
