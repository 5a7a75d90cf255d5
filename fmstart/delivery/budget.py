"""How much text a reader takes."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from fmstart.digest.text import size
from fmstart.drivers.request import Request
from fmstart.harnesses import AI_AGENT, UNKNOWN

_SMALLEST = 2_000
_GOES_ON, _WENT_ON = " [continued]", "..."


class Budget(NamedTuple):
    size: int
    """In UTF-8 bytes."""
    lines: int = 0
    width: int = 0
    """Of one line, in bytes. For this and `lines`, 0 means any."""
    drops_tabs: bool = False

    def less(self, room: int) -> "Budget":
        return self._replace(size=self.size - room)

    def holds(self, lines: list[str]) -> bool:
        """They have been folded."""
        return size(lines) <= self.size and not 0 < self.lines < len(lines)

    def cost(self, lines: Sequence[str]) -> int:
        """What they take of `size` once folded. A short line takes its share of `lines`, if that is more."""
        lines = self.fold(lines)
        if not self.lines:
            return size(lines)
        least = -(-self.size // self.lines)
        return sum(max(least, len(line.encode()) + 1) for line in lines)

    def fold(self, lines: Sequence[str]) -> list[str]:
        """Splits those that are too wide, and keeps a wake's fields apart where its tabs would be lost."""
        if self.drops_tabs:
            lines = [line.replace("\t", " ") for line in lines]
        if not self.width:
            return list(lines)
        folded = []
        for line in lines:
            while len(data := line.encode()) > self.width:
                part = data[: self.width - len(_GOES_ON)].decode(errors="ignore")
                folded.append(part + _GOES_ON)
                line = _WENT_ON + line[len(part) :]
            folded.append(line)
        return folded


def asked_for(max_bytes: int) -> Budget | None:
    """What a user means by that number: 0 is no budget."""
    return Budget(max(max_bytes, _SMALLEST)) if max_bytes else None


def budget_of(request: Request) -> Budget | None:
    options, caller = request.options, request.caller
    if options.format == "json":
        return None
    if (asked := request.settings.max_bytes if options.max_bytes is None else options.max_bytes) is not None:
        return asked_for(asked)
    caps = caller.harness.caps
    if options.source is not None:
        return Budget(caps.hook)
    # An agent that is not among our ancestors, or that we do not know, shows only in its variables.
    marked = caller.harness is not UNKNOWN or AI_AGENT in request.env
    if caller.under_harness or (marked and not os.isatty(1)):
        return Budget(caps.tool, caps.tool_lines, caps.tool_width, caps.tool_drops_tabs)
    return None
