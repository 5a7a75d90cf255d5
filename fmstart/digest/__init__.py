"""What the digest says: its sections, their schedule, the full text and JSON."""
