"""A snapshot's driver. It reads the home's files, runs nothing, and says what that leaves unchecked."""

from collections.abc import Iterator

from fmstart.drivers.protocol import Claim
from fmstart.drivers.standalone.driver import Standalone
from fmstart.home import wakes
from fmstart.home.snapshot import Snapshot
from fmstart.model import Finding


class FilesOnly(Standalone):
    def take_lock(self) -> Claim:
        return Claim(self._request.caller.kind, cause="this is a snapshot, so the lock was not looked at")

    def bootstrap(self, claim: Claim, home: Snapshot) -> list[Finding]:
        return [
            Finding("not-checked", "warning", subject, f"NOT CHECKED: {what}")
            for subject, what in self._unchecked(home)
        ]

    def _unchecked(self, home: Snapshot) -> Iterator[tuple[str, str]]:
        yield "tools", "the installed tools and the network"
        if not self._request.options.probe:
            yield "endpoints", "the endpoints (--probe reads them)"
        if self._layout.checkout or self._layout.scripts_lost:
            yield "scripts", "all that firstmate's scripts would add: bootstrap, guard, drain and supervision"
        if wakes.read_cursors(self._layout):
            yield "cursors", "which status lines the drain has shown, so all count as unread"
        held = home.backlog.groups.held if home.backlog.groups else []
        if not self._request.today and (dated := sum(bool(row.hold_until) for row in held)):
            yield "holds", f"whether {dated} dated hold(s) have run out, so they stand (--today decides)"
