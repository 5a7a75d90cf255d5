"""The deferred network checks of a standalone home."""
