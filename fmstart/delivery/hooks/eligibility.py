"""Whether a hook is running in a session that should have the digest."""

import os
import re

from fmstart.home import files
from fmstart.home.layout import SECONDMATE_MARKER, Layout, LostHomeError, NoHomeError, resolve


def eligible_home() -> Layout | None:
    try:
        layout = resolve()
    except NoHomeError:
        return None
    return layout if _is_eligible(layout) else None


def why_no_home() -> str:
    """A line for a session whose hook names a home that has gone. Any other ineligible one hears nothing."""
    try:
        resolve()
    except NoHomeError as error:
        if isinstance(error, LostHomeError) and not is_gate_agent(""):
            return f"SESSION START DID NOT RUN - {error} If it has moved, run `fmstart install` in it."
    return ""


def _is_eligible(layout: Layout) -> bool:
    top, own, common = _git_folders(root := os.path.realpath(layout.root))
    if is_gate_agent(common):
        return False
    if not layout.checkout:
        return True
    # A linked worktree is a crew member's, unless it is marked as a secondmate's home.
    primary = (top == root and own == common) or _is_secondmate_home(layout.root)
    return (
        primary
        and os.path.isfile(os.path.join(layout.root, "AGENTS.md"))
        and os.path.isdir(os.path.join(layout.root, "bin"))
    )


def is_gate_agent(common: str) -> bool:
    if os.environ.get("FM_GATE_REFUSE_BYPASS") == "1":
        return False
    return "NO_MISTAKES_GATE" in os.environ or ("/.no-mistakes/repos/" in common and common.endswith(".git"))


def _is_secondmate_home(root: str) -> bool:
    path = os.path.join(root, SECONDMATE_MARKER)
    line, newline, _ = files.read(path).text.partition("\n")
    return files.is_plain_file(path) and bool(
        newline and re.fullmatch(r"[A-Za-z0-9._-]+", "".join(line.split()))
    )


def _git_folders(folder: str) -> tuple[str, str, str]:
    """The work tree's top, its git folder, and the one it shares. Read from disk: git could hang."""
    while not os.path.exists(own := os.path.join(folder, ".git")):
        if folder == "/":
            return "", "", ""
        folder = os.path.dirname(folder)
    if os.path.isfile(own):
        own = os.path.join(folder, files.first_line(own).removeprefix("gitdir:").strip())
    common = os.path.join(own, files.first_line(os.path.join(own, "commondir")))
    return folder, os.path.realpath(own), os.path.realpath(common)
