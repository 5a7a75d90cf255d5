"""One session start, as its stages see it: what was asked, and what they share."""

import os
import time
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from fmstart.checkout.generation import is_older
from fmstart.checkout.scripts import Scripts
from fmstart.checkout.side_work import NetworkStart, start_housekeeping
from fmstart.endpoints.fleet import Reads
from fmstart.home import backlog, decisions, files, meta, wakes
from fmstart.home.layout import Layout
from fmstart.model import Backlog
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Pool
from fmstart.process.journal import Journal
from fmstart.process.script import Script
from fmstart.process.supervised import Send
from fmstart.redact import Redactor
from fmstart.session.harness import Caller
from fmstart.settings import Options, Settings
from fmstart.store import Store

BACKLOG_LIMIT = 16 * files.MIB


class Request(NamedTuple):
    layout: Layout
    options: Options
    settings: Settings
    caller: Caller
    use_scripts: bool = True
    """False for views that may run nothing of the checkout's."""
    progress: bool = False


class MetaFile(NamedTuple):
    content: files.Content
    parsed: meta.Meta


class Start:
    def __init__(
        self, request: Request, own: Store, journal: Journal, deadline: Deadline, send: Send
    ) -> None:
        self.layout, self.options, self.settings, self.caller, use_scripts, self.progress = request
        self.own = own
        self.journal = journal
        self.deadline = deadline
        self.send = send
        self.redactor = Redactor(self.layout)

        # The scripts find their own directory; one inherited by an agent would misdirect it in another home.
        os.environ.pop("FM_SCRIPT_DIR", None)
        if self.options.home or os.environ.get("FM_HOME"):
            os.environ["FM_HOME"] = self.layout.home
        self.pool = Pool(journal.marker)
        in_checkout = self.layout.checkout and use_scripts
        self.scripts = Scripts(self.layout, self.pool, deadline, journal.spools) if in_checkout else None

        self.stage = ""
        # Set by one stage for those after it.
        self.held = False
        self.harness = self.caller.kind
        self.network_start: NetworkStart | None = None
        self.network_trouble = ""
        self.guard: Script | None = None
        self.harvest: Script | None = None
        self._housekeeping: list[str] | None = None

    @property
    def full(self) -> bool:
        return self.held and not self.options.reemit

    @property
    def backlog_path(self) -> str:
        return os.path.join(self.layout.data, "backlog.md")

    def begin_reads(self) -> None:
        """Get the endpoint reads going. If the home cannot be listed, the stages that need it say so."""
        with suppress(OSError):
            _ = self.reads
        self.pool.pump()

    def begin_housekeeping(self) -> list[str]:
        """Once, and when it cannot slow what the reader is waiting for. Returns its notices."""
        if self._housekeeping is None and self.scripts and self.held:
            self._housekeeping = start_housekeeping(self.layout, self.own, self.scripts.home_env, self.full)
        return self._housekeeping or []

    def forget_logs_and_backlog(self) -> None:
        for cached in ("folds", "backlog"):
            vars(self).pop(cached, None)

    @cached_property
    def listing(self) -> meta.Listing:
        return meta.list_ids(self.layout.state)

    @cached_property
    def metas(self) -> dict[str, MetaFile]:
        """A task that was torn down since the listing is left out."""
        found = {
            task: files.read(self.layout.in_state(f"{task}.meta"), meta.META_LIMIT)
            for task in self.listing.tasks
        }
        return {
            task: MetaFile(file, meta.parse(file.text))
            for task, file in found.items()
            if file.state != "absent"
        }

    @cached_property
    def reads(self) -> Reads:
        values = {task: file.parsed.values for task, file in self.metas.items()}
        return Reads(values, self.layout, self.pool, self.settings.endpoint_timeout, self.deadline)

    @cached_property
    def folds(self) -> dict[str, decisions.Fold]:
        rules = decisions.Rules.of(os.environ)
        cursors = wakes.read_cursors(self.layout)
        older = is_older(self.layout)
        folds = {}
        for task in sorted([*self.metas, *self.listing.orphans]):
            kind = (self.metas[task].parsed.values.get("kind") or "ship") if task in self.metas else ""
            ending_closes = not older and kind.lower() in ("ship", "scout")
            path = self.layout.in_state(f"{task}.status")
            folds[task] = decisions.fold(path, task, rules, ending_closes, cursors.get(task, ("", 0)))
        return folds

    @cached_property
    def backlog(self) -> Backlog:
        """The markdown file's, with every ready row."""
        content = files.read(self.backlog_path, BACKLOG_LIMIT)
        if content.state != "present":
            return Backlog(content.state, content.cause)
        groups = backlog.group(content.text, time.strftime("%Y-%m-%d"))
        return Backlog("present", groups=groups, ready_total=len(groups.ready))
