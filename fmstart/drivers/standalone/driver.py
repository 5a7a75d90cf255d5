"""A home with no scripts to run: fmstart takes the lock, previews the wakes and checks the network."""

from collections import Counter
from collections.abc import Callable, Iterator

from fmstart.drivers import preview
from fmstart.drivers.protocol import Claim, Tools
from fmstart.drivers.standalone import acknowledge, worker
from fmstart.endpoints.fleet import backend_of, is_local
from fmstart.home import modes, unread, wakes
from fmstart.home.snapshot import Snapshot
from fmstart.home.store import NewerFormatError
from fmstart.lock import ownership
from fmstart.model import Finding, Network, Supervision, Timing, Wakes
from fmstart.pending import spool
from fmstart.pending.spool import Spools
from fmstart_backends import registry


class Standalone:
    runs_scripts = False

    def __init__(self, tools: Tools) -> None:
        self._request, self._store, self._journal, self._pool, self._deadline = tools
        self._layout = tools.request.layout
        self._network_trouble = ""

    def take_lock(self) -> Claim:
        """Nothing in the home changes before this, or without it."""
        layout, caller = self._layout, self._request.caller
        if layout.scripts_lost:
            where = f"firstmate has used this home, but its scripts are not in {layout.scripts}"
            return Claim(caller.kind, cause=f"{where}; set FM_ROOT_OVERRIDE to the firstmate checkout")
        if self._request.options.read_only:
            return Claim(caller.kind, cause="--read-only was given, so the lock was not asked for")
        return self._acquire()

    def _acquire(self) -> Claim:
        caller = self._request.caller
        try:
            pid = ownership.acquire(self._layout, self._store, caller, self._deadline.part(0.3, 30))
        except ownership.RefusedError as error:
            return Claim.refused(caller.kind, error)
        return Claim.acquired(caller.kind, pid)

    def start_network(self, claim: Claim) -> None:
        try:
            worker.start(self._request, self._store, claim.full)
        except (OSError, NewerFormatError) as error:
            self._network_trouble = f"NETWORK_CHECKS: not started: {error}"

    def role(self) -> list[str] | None:
        return None

    def bootstrap(self, claim: Claim, home: Snapshot) -> list[Finding]:
        return _missing_tools(home)

    def wakes(self, claim: Claim, read_home: Callable[[], Snapshot]) -> Wakes:
        if not claim.held:
            return preview.of(read_home(), claim, [])
        left_over, home = preview.left_over(self._store, self._journal.spools), read_home()
        unshown = unread.all_notes(home, {}, gapless=True)
        command = acknowledge.offer(self._request, self._store, home, unshown)
        record = preview.of(home, claim, left_over, unshown=unshown)
        return record._replace(notices=[*record.notices, *command])

    def supervision(self, claim: Claim) -> Supervision:
        if not claim.held:
            only = "Read-only: report what you see, and leave supervision to the session that holds the lock."
            return Supervision(claim.harness, [], [only])
        daemon = modes.read_afk(self._layout).daemon
        lines = [
            "- This session holds the lock and supervises the fleet.",
            f"- {daemon.capitalize()} mode is on: its daemon watches the fleet, so start no watcher."
            if daemon
            else "- fmstart starts no watcher. Check on the fleet with `fmstart status`.",
            "- Relaunch only a dead task. After `error` or `unknown` the agent may still be at work.",
        ]
        return Supervision(claim.harness, [], lines)

    def public_commitments(self, claim: Claim) -> Callable[[], list[str]]:
        count = modes.public_records(self._layout, self._request.env)
        lines = [f"{count} record(s) in state/public-followup, not listed in this run"] if count else []
        return lambda: lines

    def network(self, claim: Claim) -> Network:
        if self._network_trouble:
            return with_earlier(Network([self._network_trouble], False), self.undelivered_results())
        # Read before the claim: a result that was printed but not claimed would be printed again.
        progress = worker.progress(self._store)
        results = self.undelivered_results()
        finished = progress.id in results
        return with_earlier(Network(results.pop(progress.id, progress.lines), finished), results)

    def undelivered_results(self) -> dict[str, list[str]]:
        """Claims the results for this start, and returns them by their worker's id."""
        spools = self._journal.spools
        spools.adopt(Spools(self._store.folder, spool.UNDELIVERED).paths(spool.NETWORK))
        return {spool.origin_of(path): spool.read_lines(path) for path in spools.inherited(spool.NETWORK)}

    def housekeeping(self, claim: Claim) -> list[Finding]:
        return []

    def swept(self) -> bool:
        return True

    def timings(self) -> list[Timing]:
        return []


def with_earlier(latest: Network, results: dict[str, list[str]]) -> Network:
    heading = "From an earlier start, not shown until now:"
    earlier = [line for lines in results.values() if lines for line in (heading, *lines)]
    return Network([*latest.lines, *earlier], latest.consumed or bool(earlier))


def _missing_tools(home: Snapshot) -> list[Finding]:
    findings = []
    for name, count in sorted(Counter(map(backend_of, filter(is_local, home.meta_values.values()))).items()):
        if (backend := registry.built_in(name)) and not backend.command():
            why = f"{count} task(s) run on it"
            text = f"MISSING: {name} (install: {backend.INSTALL}); {why}"
            findings.append(Finding("missing-backend", "error", name, text, why, backend.INSTALL))
    if worker.clones(home.layout):
        from shutil import which  # Slow to import, and many homes have no clones.

        for tool in ("git", "gh"):
            if not which(tool):
                why, remedy = "projects/ holds clones", f"brew install {tool}"
                text = f"MISSING: {tool} (install: {remedy}); {why}"
                findings.append(Finding("missing-tool", "warning", tool, text, why, remedy))
    return findings


class FilesOnly(Standalone):
    """A snapshot's driver. It reads the home's files, runs nothing, and says what that leaves unchecked."""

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
