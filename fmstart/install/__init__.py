"""Putting fmstart into a checkout or a harness's settings, and taking it out."""
