"""The tail of `state/<id>.status`."""

import os
from collections import deque
from typing import BinaryIO, NamedTuple

from fmstart.home import files
from fmstart.model import FileState
from fmstart.model.lines import LINE_CAP, cap

_TAIL_REACH = 4 * files.MIB
"""How far from its end a log is searched for lines. It keeps time and memory the same for any log."""


class Tail(NamedTuple):
    state: FileState
    lines: list[str]
    cause: str = ""
    """Why the log is unreadable, or why the tail is shorter than was asked."""
    modified: float | None = None


def read_tail(path: str, count: int) -> Tail:
    """The last `count` lines that hold anything, each capped."""
    try:
        with files.open_regular(path) as file:
            found = os.fstat(file.fileno())
            lines, whole = _last_lines(file, found.st_size, count)
    except FileNotFoundError:
        return Tail("absent", [])
    except OSError as error:
        return Tail("unreadable", [], files.cause_of(error))
    cause = "" if whole else f"only the last {files.size_name(_TAIL_REACH)} of the log were searched"
    return Tail("present" if lines or cause else "empty", lines, cause, found.st_mtime)


def _last_lines(file: BinaryIO, size: int, count: int) -> tuple[list[str], bool]:
    reach = 16 * files.KIB
    while True:
        start = file.seek(max(0, size - reach))
        if files.is_wide(data := file.read(size - start)):
            raise OSError(files.NOT_UTF_8)
        window = files.iter_lines(files.decode(data))
        # The first line of a window is only the end of one.
        fragment = next(window, "") if start else ""
        lines = deque(filter(str.strip, window), maxlen=count)
        if len(lines) == count or not start:
            return list(map(cap, lines)), True
        if reach >= _TAIL_REACH:
            ending = ["..." + fragment[3 - LINE_CAP :]] if fragment.strip() else []
            return [*ending, *map(cap, lines)], False
        reach *= 16
