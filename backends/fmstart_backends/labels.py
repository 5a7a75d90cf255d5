"""The names that firstmate gives to endpoints."""

import hashlib
import os
import re

from fmstart_backends.files import read_start
from fmstart_backends.protocol import Target


def tagged(target: Target) -> str:
    """`fm-<tag>-<id>`. The tag keeps apart the homes that share a zellij session or the cmux app."""
    secondmate = "".join(read_start(os.path.join(target.home, ".fm-secondmate-home")).split())
    prefix = f"2ndmate-{secondmate}" if secondmate else "firstmate"
    checksum = hashlib.sha256(os.fsencode(os.path.realpath(target.root))).hexdigest()[:8]
    return f"fm-{prefix}-{checksum}-{target.id}"


def has_any_tag(label: str, target: Target) -> bool:
    """Whether it names this task id under some tag: another home's, or ours before the checkout moved."""
    tag = label.removesuffix(f"-{target.id}")
    return tag != label and bool(re.fullmatch(r"fm-(firstmate|2ndmate-\S+)-[0-9a-f]{8}", tag))


def names_a_task(label: str) -> bool:
    return bool(re.fullmatch(r"fm-[A-Za-z0-9._-]+", label))
