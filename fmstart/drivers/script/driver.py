"""A checkout with an unknown digest script: that script runs, and fmstart answers the calls that it knows.

The records hold what it printed under the headings that we know. If it stops early, the native driver fills
in the rest, but never with a sweep or a drain: the script may have begun those.
"""

import os
import shlex
from collections.abc import Callable
from functools import cache, partial

from fmstart.drivers import preview
from fmstart.drivers.checkout import replies, told
from fmstart.drivers.checkout.driver import Checkout
from fmstart.drivers.checkout.housekeeping import start_housekeeping
from fmstart.drivers.checkout.scripts import DRAIN, NETWORK, SUMMARY, SUPERVISION
from fmstart.drivers.checkout.tasks_axi import Listings
from fmstart.drivers.checkout.wakes import left_over
from fmstart.drivers.protocol import Claim, ScriptAids, Tools
from fmstart.drivers.script import transcript, verdicts
from fmstart.drivers.script.answers import Answers
from fmstart.drivers.script.engine import SCRIPT
from fmstart.drivers.script.fingerprint import ScriptCode
from fmstart.drivers.script.run import Ending, ScriptRun
from fmstart.drivers.standalone.driver import with_earlier
from fmstart.home import files
from fmstart.home.snapshot import Snapshot
from fmstart.model import Block, Finding, Network, Supervision, Timing, Truncation, Wakes
from fmstart.model.sections import ScriptOutput
from fmstart.pending import spool
from fmstart.pending.script import script_failed
from fmstart.process.deadline import Deadline

_RESERVE = (0.05, 1.0, 5.0)
"""For filling in after a script that hangs: a share of the bound, and the least and the most seconds."""
_ALL_CLEAR = ("(silent - all good)", "(no queued wakes)")
_STATUS_LINES = 50


class OwnScript:
    runs_scripts = True

    def __init__(
        self,
        native: Checkout,
        tools: Tools,
        claim: Claim,
        script: ScriptCode,
        listings: Listings | None,
        home: Snapshot,
    ) -> None:
        """Starts the script, once `native` has asked for the lock. Raises OSError."""
        self._native, self._tools = native, tools
        self._layout = tools.request.layout
        # A drain that we do not catch marks these as read, and the script holds its output in memory.
        self._queued, self._notes = home.queue.wakes, told.untold_notes(home, tools.store)
        self._stages: dict[str, list[Block]] = {}
        self._stopped, self._network_failed = True, False
        self._read = cache(lambda path: files.read(path, files.MIB).text)
        arguments = ["--reemit"] if claim.reemit and script.takes("--reemit") else []
        if (source := tools.request.options.source) and script.takes("--source"):
            arguments += ["--source", source]
        into = tools.journal.spools.new(spool.SCRIPT_OUTPUT, "digest") if claim.held else ""
        if claim.held:
            preview.keep(
                tools.journal.spools, preview.UNREAD_LABEL, [note.text for note in self._notes.lines]
            )
        share, least, most = _RESERVE
        self._deadline = Deadline(tools.deadline.left - min(max(share * tools.deadline.seconds, least), most))
        self._took = 0.0
        self._answers = Answers(native, tools, claim, script, listings)
        self._run = ScriptRun(self._layout, tools.pool, arguments, self._answers.catch(), into)

    def role(self) -> list[str] | None:
        return self._native.role()

    def start_network(self, claim: Claim) -> None:
        """Nothing to do: the script starts the network checks."""

    def run_script(self, aids: ScriptAids) -> tuple[ScriptOutput, Truncation | None]:
        """Returns what the script printed, and why it stopped early if it did."""
        ending = self._run.finish(partial(self._answers.answer, aids, self._run.lines_so_far), self._deadline)
        self._took = self._deadline.seconds - self._deadline.left
        blocks = transcript.numbered_blocks(ending.lines, self._file_shown_in)
        if self._answers.reads or verdicts.has_any(blocks):
            verdicts.correct(blocks, self._answers.reads, aids.verdicts().endpoints, self._files_of)
        self._stages = transcript.by_stage(list(blocks.values()))
        self._stopped = bool(ending.trouble)
        return ScriptOutput(self._stages), self._cut_short(ending) if self._stopped else None

    def _cut_short(self, ending: Ending) -> Truncation:
        stage, blocks = list(self._stages.items())[-1]
        blocks[-1:] = [block._replace(whole=False) for block in blocks[-1:]]
        return Truncation(
            "bound" if ending.status is None else "died",
            self._tools.request.settings.timeout,
            ending.status,
            f"{SCRIPT} {ending.trouble}",
            stage,
            missing=[],
            consumed=[],
            script_stage=ending.stage or stage,
        )

    def _files_of(self, task: str) -> str:
        """The task's meta, and the end of its status log."""
        meta, status = (self._read(self._layout.in_state(f"{task}.{kind}")) for kind in ("meta", "status"))
        return "\n".join([meta, *status.rsplit("\n", _STATUS_LINES)[-_STATUS_LINES:]])

    def _file_shown_in(self, block: Block) -> str:
        name = transcript.key(block)
        if block.level == "task":
            return self._files_of(name)
        if name.startswith("data/"):
            return self._read(os.path.join(self._layout.data, name.removeprefix("data/")))
        return ""

    def _block(self, stage: str) -> Block | None:
        """The block that opens a stage."""
        return next(iter(self._stages.get(stage, [])), None)

    def bootstrap(self, claim: Claim, home: Snapshot) -> list[Finding]:
        self._run.await_clean_up()
        # The network start looks for the agent among its ancestors, so it must not outlive us.
        self._network_failed = bool(self._native.await_network_start())
        block = self._block("bootstrap")
        findings = [replies.bootstrap_line(line) for line in _findings_in(block)]
        if self._bootstrapped():
            return findings
        if claim.full:
            effect = "its sweeps may not have run, and the lines here only detect"
            findings.append(script_failed(SCRIPT, "stopped before its bootstrap had finished", effect))
        detected = self._native.detect(claim)
        return [*findings, *(finding for finding in detected if finding not in findings)]

    def wakes(self, claim: Claim, read_home: Callable[[], Snapshot]) -> Wakes:
        if self._answers.wakes:
            return self._answers.wakes
        block = self._block("wake-queue")
        lines = _findings_in(block)
        if not claim.held:
            return preview.of(read_home(), claim, [])._replace(alarms=lines)
        drained = bool(block and block.whole) and not replies.was_skipped(lines)
        notices = []
        if self._stopped and not drained:
            command = shlex.quote(self._layout.script(DRAIN))
            text = f"WAKE_DRAIN_REQUIRED: {SCRIPT} stopped, so only a preview is shown; run {command}"
            notices.append(Finding("drain-required", "warning", DRAIN, text))
        consumed = [*left_over(self._tools), *lines]
        record = preview.of(read_home(), claim, consumed, notices, drained=drained, unshown=self._notes)
        return record._replace(via="drain" if block else "preview", queued=self._queued)

    def supervision(self, claim: Claim) -> Supervision:
        if not ((block := self._block("supervision-instructions")) and block.whole):
            return self._native.supervision(claim) if self._stopped else Supervision(claim.harness, [], [])
        warnings = []
        if block.title.endswith(": unknown") and claim.harness != "unknown":
            right = f"bin/{SUPERVISION} --harness {claim.harness}"
            warnings.append(f"{SCRIPT} did not recognise {claim.harness}. For its instructions, run {right}")
        return Supervision(claim.harness, warnings, block.lines)

    def public_commitments(self, claim: Claim) -> Callable[[], list[str]]:
        blocks = self._stages.get("fleet-state", [])
        listed = next((block.lines for block in blocks if transcript.key(block) == "Public commitments"), [])
        if self._stopped and not (blocks and blocks[-1].whole) and not listed:
            return self._native.public_commitments(claim)
        return lambda: listed

    def network(self, claim: Claim) -> Network:
        if self._answers.network:
            return self._answers.network
        if self._answers.began_network and self._stopped:
            return self._native.network(claim)
        if block := self._block("network-checks"):
            record = Network(block.lines, not replies.in_progress(block.lines))
        elif self._stopped:
            later = f"If it had started them, a wake will announce the result of bin/{NETWORK} report."
            record = Network([f"unconfirmed: {SCRIPT} stopped before it reported the checks. {later}"], False)
        else:
            record = Network([], False)
        return with_earlier(record, self._native.undelivered_results())

    def housekeeping(self, claim: Claim) -> list[Finding]:
        asked, self._answers.put_off = self._answers.put_off, None
        if not asked:
            return []
        return start_housekeeping(self._layout, self._tools.store, self._tools.pool.env, SUMMARY in asked)

    def swept(self) -> bool:
        return self._bootstrapped() and not self._network_failed

    def _bootstrapped(self) -> bool:
        return not self._stopped or bool((block := self._block("bootstrap")) and block.whole)

    def timings(self) -> list[Timing]:
        return [*self._native.timings(), Timing("companion", SCRIPT, self._took)]


def _findings_in(block: Block | None) -> list[str]:
    return [line for line in block.lines if line not in _ALL_CLEAR] if block else []
