"""Work and lines that outlive a start."""
