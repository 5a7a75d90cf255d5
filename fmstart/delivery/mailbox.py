"""The digest's side of pages. Each page hook waits on a FIFO of its own, named `<pid>.<page>.<session>`.

A page goes straight to a hook that is waiting now, so none can be left over for another start to show.
"""

import json
import math
import os
import time
from contextlib import suppress

import psutil

from fmstart.delivery.hook import REST
from fmstart.delivery.output import Output
from fmstart.digest import terminal
from fmstart.home import store
from fmstart.home.store import Store
from fmstart.lock.harness import Caller, ancestors, identify_caller
from fmstart.model import Digest
from fmstart.process import table
from fmstart.process.deadline import Deadline

_HAND_OVER = 5.0
"""Seconds for all the hooks to come and take their pages."""
_FIRST_HOOK_WAIT = 1.0
"""Seconds. A harness starts all its hooks together, so if none has come by then, none will."""
_LATE_HOOK_DELAY = 2.0
"""Seconds. A hook that comes once our pages are ready may be a later start's, whose digest gets this long."""
_ABANDONED = 900
"""Seconds. A hook removes its FIFO long before, unless it was killed."""


class Mailbox:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._hooks: dict[str, int] = {}
        """The descriptor that leads to each page's hook."""
        self._ours: dict[int, bool] = {}
        """Whether a hook is this session's, by the pid of its parent, which the hooks of one start share."""
        self._pages_ready_at = math.inf
        self._last_page = ""
        self._owes_notice = caller.harness.shows_notice
        """The person's line is still to be sent: by a hook that has no page, or else by the last page's."""

    def answer_hooks(self) -> None:
        """Take on this session's waiting hooks, so that they stop looking for a digest. Never blocks."""
        with suppress(OSError):
            folder = Store.temporary().path("pages")
            for name in store.names_in(folder):
                with suppress(*table.GONE, ValueError):
                    self._answer(os.path.join(folder, name), name)

    def _answer(self, path: str, name: str) -> None:
        pid, page, session = name.split(".", 2)
        if (age := store.age_of(path)) > _ABANDONED:
            return store.remove(path)
        if page in self._hooks:
            return None
        hook, ours = psutil.Process(int(pid)), self._caller.session_id
        # Codex tells a hook of no session, and one server of its own runs the hooks of every home.
        mine = (session == ours if ours else hook.cwd() == os.getcwd()) and self._is_ours(hook.ppid())
        if mine and age >= min(time.time() - self._pages_ready_at, _LATE_HOOK_DELAY):
            # Fails until the hook has opened its end.
            self._hooks[page] = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
            store.remove(path)
        return None

    def _is_ours(self, parent: int) -> bool:
        if parent not in self._ours:
            pids = self._caller.pids
            self._ours[parent] = parent in pids or identify_caller(ancestors(parent), {}).pids == pids
        return self._ours[parent]

    def carriers(self, installed: set[str]) -> list[str]:
        """The hooks that can take page 2 and those after it, in order."""
        if not self._caller.harness.rest:
            numbers = sorted(installed - {REST}, key=int)
            self._last_page = numbers[-1] if numbers else ""
            return numbers
        # Codex silently skips a hook until the user trusts it, so the hook counts only if it is waiting.
        self.answer_hooks()
        return [REST] if REST in self._hooks else []

    def hand_over(self, texts: dict[str, str], digest: Digest) -> int:
        """Send each hook its page, and return how many no hook took."""
        unsent = dict(texts)
        self._pages_ready_at = time.time()
        deadline, first_hook = Deadline(_HAND_OVER), Deadline(_FIRST_HOOK_WAIT)
        failed = 0
        while unsent and not deadline.passed:
            self.answer_hooks()
            for page in unsent.keys() & self._hooks.keys():
                text = unsent.pop(page)
                if self._owes_notice and page == self._last_page:
                    text = self._with_notice(text, digest)
                failed += not self._send(page, text, deadline)
            if first_hook.passed and not any(self._ours.values()):
                break
            time.sleep(0.005 if unsent else 0)
        return failed + len(unsent)

    def _with_notice(self, text: str, digest: Digest) -> str:
        self._owes_notice = False
        return json.dumps(self._caller.harness.with_notice(terminal.notice(digest), text))

    def _send(self, page: str, text: str, deadline: Deadline) -> bool:
        output = Output(fd := self._hooks.pop(page))
        output.write(text)
        while output.pending and not output.failed and not deadline.passed:
            output.push(0.1)
        os.close(fd)
        return not output.pending

    def close(self, digest: Digest) -> None:
        """Let the hooks go that got no page."""
        self.answer_hooks()
        if self._hooks and self._owes_notice:
            self._send(max(self._hooks), self._with_notice("", digest), Deadline(_FIRST_HOOK_WAIT))
        while self._hooks:
            os.close(self._hooks.popitem()[1])
