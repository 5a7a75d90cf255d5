"""Records as rich renderables, for the `fmstart` command. The hook path imports none of them."""
