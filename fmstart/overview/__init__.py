"""A home as its captain sees it, built from the JSON of `fmstart status` wherever that ran."""
