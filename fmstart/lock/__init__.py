"""Who holds the fleet."""
