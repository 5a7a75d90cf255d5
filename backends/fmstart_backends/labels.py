"""The names that firstmate gives to endpoints on zellij and cmux."""

import hashlib
import os
import re
import stat
from contextlib import suppress

from fmstart_backends import Target


def read_start(path: str) -> str:
    """The first 64 KiB of a regular file; empty for anything else."""
    with suppress(OSError):
        # Merely opening a device can have effects. The open does not block, in case a FIFO is there by then.
        if stat.S_ISREG(os.stat(path).st_mode):
            with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb") as file:
                return (file.read(64 * 1024) or b"").decode("utf-8-sig", "replace")
    return ""


def tagged(target: Target) -> str:
    """`fm-<tag>-<id>`. The tag keeps apart the homes that share a zellij session or the cmux app."""
    secondmate = "".join(read_start(os.path.join(target.home, ".fm-secondmate-home")).split())
    prefix = f"2ndmate-{secondmate}" if secondmate else "firstmate"
    checksum = hashlib.sha256(os.fsencode(os.path.realpath(target.root))).hexdigest()[:8]
    return f"fm-{prefix}-{checksum}-{target.id}"


def has_any_tag(label: str, target: Target) -> bool:
    """Whether the label has this task's id under some tag: another home's, or ours before a move."""
    tag = label.removesuffix(f"-{target.id}")
    return tag != label and bool(re.fullmatch(r"fm-(firstmate|2ndmate-\S+)-[0-9a-f]{8}", tag))


def names_a_task(label: str) -> bool:
    return bool(re.fullmatch(r"fm-[A-Za-z0-9._-]+", label))
