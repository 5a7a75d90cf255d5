"""Marked runs of lines in git's own files, which can be taken out again without a trace.

All of a repository's work trees share these files, so what is needed to undo a change is kept in them.
"""

import os
import re
from collections.abc import Sequence

from fmstart.install.plan import Plan, Turn, read

_BOM = b"\xef\xbb\xbf"
_MADE_FILE = b"# fmstart made this file\n"
_MADE_FOLDER = b"# fmstart made this file and its folder\n"


def lines_of(path: str, key: str) -> list[str]:
    found = _find(read(path) or b"", key)
    return os.fsdecode(found[1]).splitlines() if found else []


def put(
    plan: Plan,
    path: str,
    key: str,
    lines: list[str],
    change: str,
    turn: Turn = Turn.MAIN,
    leave: Sequence[str] = (),
) -> None:
    """Have the block `key` hold `lines`, or go if there are none. `leave` becomes the user's own lines."""
    before = plan.content(path)
    if before is None and not lines:
        return
    folder = os.path.dirname(path)
    data = before if before is not None else _MADE_FILE if os.path.isdir(folder) else _MADE_FOLDER
    marked = [f"# fmstart begin: {key}", *lines, f"# fmstart end: {key}"] if lines else []
    block = os.fsencode("".join(f"{line}\n" for line in [*leave, *marked]))
    # At the top, where a missing last newline does not matter.
    top = len(_BOM) if data.startswith(_BOM) else 0
    start, end = found.span() if (found := _find(data, key)) else (top, top)
    after = data[:start] + block + data[end:]
    if after == _MADE_FOLDER:
        plan.spare_folders.append(folder)
    plan.put(path, before, None if after in (_MADE_FILE, _MADE_FOLDER) else after, change, turn)


def _find(data: bytes, key: str) -> re.Match[bytes] | None:
    name = re.escape(os.fsencode(key))
    return re.search(rb"# fmstart begin: %b\r?\n((?:[^#\n].*\n)*)# fmstart end: %b\r?\n" % (name, name), data)
