"""Where the digest leaves pages for the hooks that were started beside it.

A page names the processes that it came from. It is good only while its maker runs, and it is taken once.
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
from fmstart.process.table import Identity
from fmstart.session.harness import Caller, ancestors
from fmstart.store import NewerFormatError, Store

_COLLECTION = 5.0
_JUST = 2.0
_SHAPE: dict[str, type] = {"from": list, "session": str, "text": str}


def installed_pages(layout: Layout, caller: Caller) -> int:
    """How many hooks beside the first will come for a page."""
    if not (pages := caller.harness.pages) or not caller.run:
        return 0
    project = os.environ.get(pages.project_variable) or layout.root
    settings = files.read(os.path.join(project, pages.target.file), files.MIB).text
    return len(set(re.findall(r"fm-sessionstart-page\S* (\d+)", settings)))


class Mailbox:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._store = Store.temporary()
        self._seen: set[str] = set()

    def hand_over(self, texts: list[str]) -> int:
        """Offer page 2 and those after it, wait for them to be taken, and return how many were not."""
        makers = map(table.identify, [os.getpid(), *(command.pid for command in ancestors())])
        origin = {"from": list(filter(None, makers)), "session": self._caller.session_id}
        batch = store.token()
        names = [f"pages/{batch}-{number}.json" for number in range(2, len(texts) + 2)]
        try:
            for name, text in zip(names, texts, strict=True):
                self._store.save(name, {**origin, "text": text})
            deadline = Deadline(_COLLECTION)
            while any(os.path.exists(self._store.path(name)) for name in names) and not deadline.passed:
                time.sleep(0.005)
        finally:
            unclaimed = sum(map(self._take, names))
        return unclaimed

    def sign_off(self) -> None:
        """Note that a digest has just finished, for a hook that was too slow to see it run."""
        folder = self._store.ensure("pages")
        for name in store.names_in(folder):
            if store.age_of(path := os.path.join(folder, name)) > 3600:
                store.remove(path)
        store.write_atomic(self._sign, b"")

    @property
    def just_finished(self) -> bool:
        return os.path.exists(self._sign) and store.age_of(self._sign) < _JUST

    @property
    def _sign(self) -> str:
        return self._store.path("pages", f"{self._caller.run[0]}.finished")

    def collect(self, number: int, hook: Identity) -> str:
        """The page, if the digest that `hook` runs has left it."""
        names = {
            name for name in store.names_in(self._store.path("pages")) if name.endswith(f"-{number}.json")
        }
        for name in names - self._seen:
            self._seen.add(name)
            with suppress(NewerFormatError):
                page = self._store.load(f"pages/{name}", _SHAPE)
                if page and page["session"] == self._caller.session_id:
                    makers = list(identities(page["from"]))
                    if hook in makers and table.is_live(makers[0]) and self._take(f"pages/{name}"):
                        return str(page["text"])
        return ""

    def _take(self, name: str) -> bool:
        try:
            os.unlink(self._store.path(name))
        except FileNotFoundError:
            return False
        return True
