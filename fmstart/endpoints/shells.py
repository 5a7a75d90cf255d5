"""Whether a pane that shows a shell holds nothing else. Asked once for the whole fleet."""

from collections.abc import Iterable

import psutil

from fmstart.process import table
from fmstart_backends import is_shell


class Panes:
    def __init__(self) -> None:
        self._table = table.snapshot()
        self._children = table.children_by_parent(self._table)

    def shell_only(self, roots: Iterable[int]) -> bool:
        """An agent that a shell script started shows as that shell, and shares its process group.

        Programs that lead their own group, such as `treehouse` between two shells, are not in the foreground.
        """
        try:
            pending = [self._table[pid] for pid in roots]
            shells = set()
            while pending:
                entry = pending.pop()
                if is_shell(psutil.Process(entry.pid).name()):
                    shells.add(entry.pid)
                elif entry.group in shells:
                    return False
                pending += self._children.get(entry.pid, ())
        except (*table.GONE, KeyError):
            return False
        return bool(shells)
