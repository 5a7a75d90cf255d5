"""The made-up home on which both digests run. Each fact has a word of its own, so that its loss shows."""

import os
import re
import time
from pathlib import Path

from fmstart.home import files

SESSION = "firstmate"
WINDOWS = ("fm-anvil", "fm-bellows")

_TASKS = {
    "anvil": ["working: polishing marmalade", "note: the kumquat needs a permit"],
    "bellows": ["needs-decision [key=colour]: vermilion or ochre?", "working: sanding the gazebo"],
    # Longer and wider than a digest shows, so that a fork which shows more is noticed.
    "chisel": [*(f"working: cut {n}" for n in range(30)), f"working: its window has vanished{' far' * 90}"],
}
_FILES = {
    "state/dowel.status": "failed: the orphaned trombone was abandoned\n",
    "state/.wake-queue.seq": "2\n",
    "data/backlog.md": """\
# Backlog

## In flight
- [ ] anvil - Polish the marmalade (repo: pantry) (kind: ship)
- [ ] bellows - Sand the gazebo (repo: pantry) (kind: ship)
- [ ] chisel - Carve the turnip (repo: pantry) (kind: ship)

## Queued
- [ ] easel - Paint the walrus blocked-by: anvil (repo: pantry)
- [ ] funnel - Decant the cider (repo: pantry) (hold: awaiting barrels) (hold-kind: external)
- [ ] gimlet - Count the herons (repo: pantry)
""",
    "data/projects.md": "- pantry [local-only] - stores the quinces (added 2026-06-01)\n",
    "data/secondmates.md": "No albatross has been hired.\n",
    "data/captain.md": "The captain dislikes rhubarb.\n",
    "data/captain-shared.md": "Spell like a Tasmanian.\n",
    "data/learnings.md": "The harpsichord must be warm.\n",
}
_NAMING_FOLDERS = ("state/*.meta", "data/secondmates.md", ".fm-secondmate-parent")
_FOLDER = r"(?m)^\w+=(/.*)|\bhome: (/[^;\n]*)"


def real_folder_in(extra: Path) -> str:
    """Says which file in `extra` names a real folder, if any: a start would sync that secondmate's home."""
    for path in sorted(path for pattern in _NAMING_FOLDERS for path in extra.glob(pattern)):
        for groups in re.findall(_FOLDER, files.read(str(path), files.MIB).text):
            if os.path.isdir(folder := "".join(groups).strip()):
                return f"{path} names {folder}"
    return ""


def write(home: Path, code: str) -> None:
    """Also writes each file in data/ that the script's `code` names, so that a fork's sections have text."""
    wakes = [("signal", "anvil.status", f"{home}/state/anvil.status"), ("stale", "chisel", "idle walnut")]
    contents = dict(_FILES)
    contents["state/.wake-queue"] = "".join(
        f"{int(time.time())}\t{number}\t{kind}\t{key}\t{kind}: {text}\n"
        for number, (kind, key, text) in enumerate(wakes, 1)
    )
    for task, log in _TASKS.items():
        contents[f"state/{task}.meta"] = f"window={SESSION}:fm-{task}\nproject=pantry\nkind=ship\n"
        contents[f"state/{task}.status"] = "".join(f"{line}\n" for line in log)
    for number, name in enumerate(dict.fromkeys(re.findall(r"\$\{?DATA\}?\"?/(\w[\w/*-]*(?:\.\w+)?)", code))):
        path = f"data/{name}".replace("*", "anvil")
        path = path if os.path.splitext(path)[1] else f"{path}/note.md"
        contents.setdefault(path, f"Planted pumpkin{chr(97 + number % 26)}.\n")
    for name, content in contents.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(content)
    for name in ("config", "projects"):
        (home / name).mkdir(exist_ok=True)
