"""A checkout that the native driver does not cover: its own digest script does every step.

The records hold what it printed under the headings that we know. If it stops early, the native driver fills
in the rest, but never with a sweep or a drain: the script may have begun those.
"""

import shlex
from collections.abc import Callable

from fmstart.drivers import preview
from fmstart.drivers.checkout import detached_drain, drain_lines, replies
from fmstart.drivers.checkout.driver import Checkout
from fmstart.drivers.checkout.generation import NETWORK
from fmstart.drivers.checkout.scripts import BOOTSTRAP, DRAIN, SUPERVISION
from fmstart.drivers.protocol import Claim, Tools
from fmstart.drivers.script import transcript
from fmstart.drivers.script.engine import SCRIPT
from fmstart.drivers.script.fingerprint import ScriptCode
from fmstart.drivers.script.run import ScriptRun
from fmstart.drivers.standalone.driver import with_earlier
from fmstart.home import unread
from fmstart.home.snapshot import Snapshot
from fmstart.lock import holder
from fmstart.lock import native as lock
from fmstart.model import Block, Finding, Network, Supervision, Timing, Truncation, Wakes
from fmstart.pending.script import script_failed

_SHARE = 0.7
"""Of the time left. The rest is for filling in after a script that hangs."""
_NOTHING_FOUND = ("(silent - all good)", "(no queued wakes)")


class OwnScript:
    runs_scripts = True

    def __init__(
        self, native: Checkout, tools: Tools, claim: Claim, covered: ScriptCode, home: Snapshot
    ) -> None:
        """Starts the script, once `native` has asked for the lock. Raises OSError."""
        self._native, self._tools, self._claim = native, tools, claim
        request = tools.request
        # The script holds its drain's output in memory, where it is lost if the script stops.
        self._queued, self._notes = home.queue.wakes, unread.all_notes(home)
        if claim.held:
            preview.keep(tools.journal.spools, "unread", [note.text for note in self._notes.lines])
        arguments = ["--reemit"] if claim.reemit and covered.takes("--reemit") else []
        if request.options.source and covered.takes("--source"):
            arguments += ["--source", request.options.source]
        into = tools.journal.spools.new(transcript.TOPIC, "digest") if claim.held else ""
        seconds, per_read = tools.deadline.share(_SHARE), request.settings.endpoint_timeout
        self._run = ScriptRun(request.layout, tools.pool, arguments, into, seconds, per_read)

    def _block(self, stage: str) -> Block | None:
        """The one that opens a stage."""
        return next(iter(self._run.blocks_of(stage)), None)

    def take_lock(self) -> Claim:
        """The script asks for it again, and its steps go by the answer that it gets."""
        claim, request = self._claim, self._tools.request
        blocks = self._run.blocks_of(transcript.FIRST_STAGE)
        lock_lines = next((block.lines for block in blocks if transcript.key(block) == "LOCK"), [])
        if claim.held and replies.is_read_only(lock_lines):
            return claim._replace(pid=None, lines=(), cause=f"{SCRIPT} found no lock for this session")
        if not claim.held and lock_lines and not replies.is_read_only(lock_lines):
            found = holder.examine(request.layout)
            if found and lock.is_ours(request.layout, request.caller, found):
                return Claim(claim.harness, found.pid, tuple(lock_lines), reemit=claim.reemit)
        return claim

    def role(self) -> list[str] | None:
        return self._native.role()

    def start_network(self, claim: Claim) -> None:
        """The script does."""

    def bootstrap(self, claim: Claim, home: Snapshot) -> list[Finding]:
        block = self._block("bootstrap")
        findings = [replies.bootstrap_line(line, BOOTSTRAP) for line in _findings_in(block)]
        if block and block.whole:
            return findings
        if self._run.stopped and claim.full:
            effect = "its sweeps may not have run, and the lines here only detect"
            findings.append(script_failed(SCRIPT, "stopped before its bootstrap had finished", effect))
        detected = self._native.detect(claim)
        return [*findings, *(finding for finding in detected if finding not in findings)]

    def wakes(self, claim: Claim, look: Callable[[], Snapshot]) -> Wakes:
        block = self._block("wake-queue")
        lines = _findings_in(block)
        if not claim.held:
            return preview.of(look(), claim, [])._replace(alarms=lines)
        drained = bool(block and block.whole) and not drain_lines.was_skipped(lines)
        notices = []
        if self._run.stopped and not drained:
            command = shlex.quote(self._tools.request.layout.script(DRAIN))
            text = f"WAKE_DRAIN_REQUIRED: {SCRIPT} stopped, so only a preview is shown; run {command}"
            notices.append(Finding("drain-required", "warning", DRAIN, text))
        detached_drain.recover(self._tools.request, self._tools.store)
        left_over = preview.left_over(self._tools.store, self._tools.journal.spools)
        found = preview.of(look(), claim, [*left_over, *lines], notices, drained=drained, unshown=self._notes)
        return found._replace(via="drain" if block else "preview", queued=self._queued)

    def supervision(self, claim: Claim) -> Supervision:
        if not ((block := self._block("supervision-instructions")) and block.whole):
            return self._native.supervision(claim)
        warnings = []
        if block.title.endswith(": unknown") and claim.harness != "unknown":
            right = f"bin/{SUPERVISION} --harness {claim.harness}"
            warnings.append(f"{SCRIPT} did not recognise {claim.harness}. For its instructions, run {right}")
        return Supervision(claim.harness, warnings, block.lines)

    def public_commitments(self, claim: Claim) -> Callable[[], list[str]]:
        blocks = self._run.blocks_of("fleet-state")
        listed = next((block.lines for block in blocks if transcript.key(block) == "Public commitments"), [])
        if self._run.stopped and not (blocks and blocks[-1].whole) and not listed:
            return self._native.public_commitments(claim)
        return lambda: listed

    def network(self, claim: Claim) -> Network:
        if block := self._block("network-checks"):
            found = Network(block.lines, not replies.in_progress(block.lines))
        elif self._run.stopped:
            later = f"If it had started them, a wake will announce the result of bin/{NETWORK} report."
            found = Network([f"unconfirmed: {SCRIPT} stopped before it reported the checks. {later}"], False)
        else:
            found = Network([f"{SCRIPT} has no such section. Any checks that it makes are above."], False)
        return with_earlier(found, self._native.undelivered_results())

    def housekeeping(self, claim: Claim) -> list[Finding]:
        return []

    def swept(self) -> bool:
        return not self._run.stopped or bool((block := self._block("bootstrap")) and block.whole)

    def printed(self, stage: str) -> list[Block]:
        return self._run.blocks_of(stage)

    def stopped(self) -> Truncation | None:
        self._run.wait()
        return self._run.stopped

    def timings(self) -> list[Timing]:
        return [*self._native.timings(), Timing("companion", SCRIPT, self._run.took)]


def _findings_in(block: Block | None) -> list[str]:
    return [line for line in block.lines if line not in _NOTHING_FOUND] if block else []
