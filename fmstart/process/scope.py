"""Which processes a teardown may signal. Pure, so that it can be tested on a made-up table."""

from collections.abc import Callable
from typing import NamedTuple

from fmstart.process.table import Entry, Identity, children_by_parent, lineage

MARKER = "FMSTART_RUN"
"""Set for every command of a run, as `<run>/<job>/`. It finds an orphan that left its session."""


class Scope(NamedTuple):
    marker: str
    """A process whose marker starts with this belongs."""
    leader: Identity | None = None
    """Its group and session belong, also after it has gone."""
    known: frozenset[Identity] = frozenset()
    since: float = 0.0
    """Nothing that started earlier belongs."""
    detaches: bool = False
    """The leader's children in other sessions are detached work: spared, with all that they start."""


def select(
    scope: Scope, table: dict[int, Entry], caller: int, marker_of: Callable[[int], str]
) -> list[Entry]:
    """The scope's processes, parents first."""
    leader = scope.leader
    if leader and leader.pid in table and table[leader.pid].identity != leader:
        leader = None  # The pid was reused, so a group or session of that number is a stranger's.
    led_by = leader.pid if leader else None

    ours = list(lineage(table, caller))
    spared_pids = {1, caller, *(entry.pid for entry in ours)}
    # A leader that cleans up after itself is the one caller whose own group is the target.
    spared_groups = {entry.group for entry in ours if not entry.pid == caller == led_by}

    def spared(entry: Entry) -> bool:
        # A leader that has only just been forked is still in its parent's group.
        shares_our_group = entry.group in spared_groups and entry.pid != led_by
        return entry.pid in spared_pids or shares_our_group or entry.started < scope.since

    def belongs(entry: Entry) -> bool:
        return (
            entry.identity in scope.known
            or led_by in (entry.pid, entry.group, entry.session)
            or marker_of(entry.pid).startswith(scope.marker)
        )

    found = {entry.pid: entry for entry in table.values() if not spared(entry) and belongs(entry)}
    children = children_by_parent(table)
    parents = [*found, *([caller] if caller == led_by else [])]
    while parents:
        parent = parents.pop()
        if not (scope.detaches and parent == led_by):
            for child in children.get(parent, ()):
                if child.pid not in found and not spared(child):
                    found[child.pid] = child
                    parents.append(child.pid)
    return sorted(found.values(), key=lambda entry: (entry.pid != led_by, entry.started, entry.pid))
