"""A private copy of the real firstmate checkout that FM_PEER_CHECKOUT names."""

import os
import shutil


def peer_source():
    source = os.environ.get("FM_PEER_CHECKOUT", "")
    return source if source and os.path.isfile(os.path.join(source, "bin", "fm-lock.sh")) else None


def copy_peer(world, source=""):
    """Make the world's home a clean git checkout of firstmate, or of the fork at `source`, on main."""
    ignored = shutil.ignore_patterns(".git", "state", "data", "config", "projects")
    shutil.copytree(source or peer_source(), world.home, symlinks=True, ignore=ignored, dirs_exist_ok=True)
    world.call("git", "init", "-q", "-b", "main")
    world.call("git", "add", "-A")
    world.call("git", "commit", "-q", "-m", "checkout")
    world.script("gh", "exit 0")
    return world.home
