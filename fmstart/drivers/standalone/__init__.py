"""A home with no scripts: fmstart takes every step itself."""
