"""Reading a file that may be anything: missing, huge, a FIFO, a dangling link."""

import os
import re
import stat
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from fmstart.model import FileState

KIB = 1024
MIB = 1024 * KIB
NOT_UTF_8 = "it holds UTF-16 or UTF-32 text; save it as UTF-8"
_BLOCK = 64 * KIB


class Content(NamedTuple):
    state: FileState
    text: str = ""
    cause: str = ""


def decode(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace")


def is_wide(data: bytes) -> bool:
    """UTF-16 or UTF-32, by its mark or the NULs between its letters. As UTF-8 it would match nothing."""
    return data.startswith((b"\xff\xfe", b"\xfe\xff")) or (
        b"\0" in data and bool(re.search(rb"(?:[ -~]\0{1,3}){4}", data))
    )


def iter_lines(text: str) -> Iterator[str]:
    """Split at LF or CRLF, or at CR in a text with no LF. `str.splitlines` would break within lines too.

    A block at a time: a list of many short lines takes twenty times the memory of their text.
    """
    end = "\n" if "\n" in text else "\r"
    start, last = 0, len(text) - text.endswith(end)
    while text and start <= last:
        stop = text.find(end, start + _BLOCK, last)
        stop = last if stop < 0 else stop
        for line in text[start:stop].split(end):
            yield line.removesuffix("\r")
        start = stop + 1


def split_lines(text: str) -> list[str]:
    return list(iter_lines(text))


def size_name(limit: int) -> str:
    return f"{limit // MIB} MiB" if limit >= MIB else f"{limit // KIB} KiB"


def cause_of(error: OSError) -> str:
    return error.strerror or str(error)


def open_regular(path: str) -> BinaryIO:
    """Open a regular file, or raise OSError. FileNotFoundError means that nothing has that name."""
    try:
        # Checked first, because merely opening a device can have effects.
        _require_regular(os.stat(path).st_mode)
    except FileNotFoundError:
        if os.path.islink(path):
            raise OSError("a dangling link") from None
        raise
    # Non-blocking, in case it has become a FIFO since.
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK | os.O_NOCTTY))


def _require_regular(mode: int) -> None:
    if not stat.S_ISREG(mode):
        kinds = {stat.S_IFDIR: "a directory", stat.S_IFIFO: "a FIFO", stat.S_IFSOCK: "a socket"}
        raise OSError(f"{kinds.get(stat.S_IFMT(mode), 'a device')}, not a regular file")


def read_bytes(path: str, limit: int) -> bytes:
    with open_regular(path) as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise OSError(f"larger than {size_name(limit)}")
    return data


def read(path: str, limit: int = 64 * KIB) -> Content:
    try:
        data = read_bytes(path, limit)
    except FileNotFoundError:
        return Content("absent")
    except OSError as error:
        return Content("unreadable", cause=cause_of(error))
    if is_wide(data):
        return Content("unreadable", cause=NOT_UTF_8)
    text = decode(data)
    return Content("present", text) if text and not text.isspace() else Content("empty")


def first_line(path: str) -> str:
    """The first line that holds anything, trimmed; empty when there is none to read."""
    return read(path).text.lstrip().partition("\n")[0].strip()


def is_plain_file(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)


def whole_number(text: str) -> int | None:
    """The value of plain ASCII digits. `int` alone would also take signs, underscores and other scripts."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 100 else None
