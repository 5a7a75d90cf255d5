"""What the `fmstart` command finds out and does for a person. The hook path imports none of it."""
