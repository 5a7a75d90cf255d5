"""The home at one moment. Each part is read when it is first asked for, and then stays as it was."""

import os
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from fmstart.home import backlog, decisions, files, meta, wakes
from fmstart.home.layout import Layout
from fmstart.model import Backlog

BACKLOG_LIMIT = 16 * files.MIB
_FLEET_ROOM = 2 * files.MIB
"""Bytes for all metas, and again for all folds. Past this, each further task gets a small allowance."""
_SMALL_META = 2 * files.KIB


class MetaFile(NamedTuple):
    content: files.Content
    parsed: meta.Meta


class Snapshot:
    def __init__(self, layout: Layout, env: Mapping[str, str], today: str, portable: bool = False) -> None:
        """`portable` leaves out what a copy of the home would not share: variables, file times and inodes."""
        self.layout = layout
        self.env: Mapping[str, str] = {} if portable else env
        self.portable = portable
        self._today = today
        self._endings_close = not layout.is_older
        """A task that is done or has failed has no open decisions."""

    @cached_property
    def listing(self) -> meta.TaskIds:
        return meta.list_ids(self.layout.state)

    @cached_property
    def metas(self) -> dict[str, MetaFile]:
        """A task that was torn down since the listing is left out."""
        metas, room = {}, _FLEET_ROOM
        for task in self.listing.tasks:
            limit = meta.META_LIMIT if room > 0 else _SMALL_META
            file = files.read(self.layout.in_state(f"{task}.meta"), limit)
            if file.state != "absent":
                metas[task] = MetaFile(file, meta.parse(file.text))
                room -= len(file.text)
        return metas

    @property
    def meta_values(self) -> dict[str, dict[str, str]]:
        return {task: file.parsed.values for task, file in self.metas.items()}

    @cached_property
    def queue(self) -> wakes.Queue:
        return wakes.read_queue(self.layout)

    @cached_property
    def cursors(self) -> wakes.Cursors:
        return {} if self.portable else wakes.read_cursors(self.layout)

    @property
    def logs(self) -> list[str]:
        """The ids of the status logs that are addressed to this home."""
        orphans = [log for log in self.listing.orphans if not meta.is_outgoing(self.layout, log)]
        return sorted([*self.metas, *orphans])

    @cached_property
    def folds(self) -> dict[str, decisions.Fold]:
        folds, room = {}, _FLEET_ROOM
        for task in self.logs:
            folds[task] = self.fold(task, self.cursors, decisions.LATEST if room > 0 else decisions.LITTLE)
            room -= folds[task].weight
        return folds

    def fold(
        self, task: str, cursors: wakes.Cursors, kept: decisions.Kept = decisions.LATEST
    ) -> decisions.Fold:
        """Reads the log anew."""
        kind = (self.metas[task].parsed.values.get("kind") or "ship") if task in self.metas else ""
        ending_closes = self._endings_close and kind.lower() in ("ship", "scout")
        path, rules = self.layout.in_state(f"{task}.status"), decisions.Rules.of(self.env)
        return decisions.fold(path, task, rules, ending_closes, cursors.get(task), kept)

    @property
    def backlog_path(self) -> str:
        return os.path.join(self.layout.data, "backlog.md")

    @cached_property
    def backlog(self) -> Backlog:
        """The backlog in the markdown file, with every ready row."""
        return self.backlog_at(self.backlog_path)

    def backlog_at(self, path: str) -> Backlog:
        content = files.read(path, BACKLOG_LIMIT)
        if content.state != "present":
            return Backlog(content.state, content.cause)
        groups = backlog.group(content.text, self._today)
        return Backlog("present", groups=groups, ready_total=len(groups.ready))
