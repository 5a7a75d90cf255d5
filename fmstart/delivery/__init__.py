"""Getting the digest to its reader: the wrapper, the budget, pages and the hook entries."""
