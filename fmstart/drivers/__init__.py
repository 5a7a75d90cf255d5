"""Who takes the lock, bootstraps, drains and checks the network: a checkout's scripts, or fmstart itself."""
