"""Where the digest leaves pages for the hooks that were started beside it.

A page is good only while the process that made it runs, and it is taken once. So none outlives its start.
"""

import os
import re
import time
from contextlib import suppress

from fmstart import store
from fmstart.home import files
from fmstart.home.layout import Layout
from fmstart.process import table
from fmstart.process.deadline import Deadline
from fmstart.process.journal import identities
from fmstart.session.harness import Caller
from fmstart.store import NewerFormatError, Store

SAME_START = 10.0
"""Seconds. The hooks of one start are launched together, so well within this of each other."""
_COLLECTION = 5.0
_SHAPE: dict[str, type] = {"from": list, "session": str, "text": str}


def installed_pages(layout: Layout, caller: Caller) -> int:
    """How many hooks beside the first will come for a page."""
    if caller.kind != "claude" or not caller.run:
        return 0
    project = os.environ.get("CLAUDE_PROJECT_DIR") or layout.root
    settings = files.read(os.path.join(project, ".claude", "settings.local.json"), files.MIB).text
    return len(set(re.findall(r"fm-sessionstart-page\S* (\d+)", settings)))


class Mailbox:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._store = Store.temporary()

    def _name(self, number: int) -> str:
        return f"pages/{self._caller.run[0]}-{number}.json"

    def hand_over(self, texts: list[str]) -> int:
        """Offer page 2 and those after it, wait for them to be taken, and return how many were not."""
        folder = self._store.ensure("pages")
        for name in store.names_in(folder):
            if store.age_of(path := os.path.join(folder, name)) > 3600:
                store.remove(path)
        origin = {"from": [table.identify(os.getpid())], "session": self._caller.session_id}
        names = [self._name(number) for number in range(2, len(texts) + 2)]
        try:
            for name, text in zip(names, texts, strict=True):
                self._store.save(name, {**origin, "text": text})
            deadline = Deadline(_COLLECTION)
            while any(os.path.exists(self._store.path(name)) for name in names) and not deadline.passed:
                time.sleep(0.005)
        finally:
            unclaimed = sum(map(self._take, names))
        return unclaimed

    def collect(self, number: int, started: float) -> str:
        """The page, if this start's digest has left it. `started` is the caller's own start."""
        with suppress(NewerFormatError):
            page = self._store.load(name := self._name(number), _SHAPE)
            if page and page["session"] == self._caller.session_id:
                makers = identities(page["from"])
                if any(
                    abs(maker.started - started) < SAME_START and table.is_live(maker) for maker in makers
                ):
                    return str(page["text"]) if self._take(name) else ""
        return ""

    def _take(self, name: str) -> bool:
        try:
            os.unlink(self._store.path(name))
        except FileNotFoundError:
            return False
        return True
