"""One run of a checkout's own digest script, under a bound, with its output read as it comes."""

import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cache, partial

from fmstart.drivers.script import transcript
from fmstart.drivers.script.engine import SCRIPT
from fmstart.home import files
from fmstart.home.fallback import past_the_hand_over
from fmstart.home.layout import DIGEST_SCRIPT, Layout
from fmstart.model import Block, Truncation
from fmstart.pending import spool
from fmstart.process import table, teardown
from fmstart.process.command import OUTPUT_LIMIT
from fmstart.process.deadline import Deadline
from fmstart.process.detach import Detached
from fmstart.process.fork import describe_exit, shell_status
from fmstart.process.jobs import Pool
from fmstart.process.scope import Scope
from fmstart.process.table import Identity

_STAGE_FILE = "FM_SESSION_START_STAGE_FILE"
"""With this set, the script names its stage there and starts no time limit of its own."""
_POLL = 0.05
_SPARE = 2
"""Seconds. Later scripts bound each endpoint read themselves, and are left the time to."""


class ScriptRun:
    """Detached, and no job: a job's teardown would take the network worker and any server that it starts."""

    def __init__(
        self, layout: Layout, pool: Pool, arguments: Sequence[str], into: str, seconds: float, per_read: int
    ) -> None:
        """`into` is a spool; without one, nothing is written in the home. Raises OSError."""
        self._pool = pool
        self._deadline = Deadline(seconds)
        self._patience = Deadline(per_read + _SPARE)
        self._size = 0
        self._read_copied = cache(lambda path: files.read(path, files.MIB).text)
        self._layout = layout
        self.stages = transcript.by_stage([])
        self.ended = False
        self.stopped: Truncation | None = None
        """Why it did not get to its end."""
        self.took = 0.0

        with ExitStack() as on_failure, ExitStack() as descriptors:
            folder = tempfile.mkdtemp(prefix="fmstart-script-")
            on_failure.callback(shutil.rmtree, folder, ignore_errors=True)
            self._output, self._stage_file = into or f"{folder}/output", f"{folder}/stage"
            output = os.open(self._output, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            descriptors.callback(os.close, output)
            lifeline, self._lifeline = os.pipe()
            descriptors.callback(os.close, lifeline)
            on_failure.callback(os.close, self._lifeline)
            # Before the script, which must never run unwatched. Not its parent: that would put one more
            # process between it and the agent, which it looks for among a few ancestors only.
            self._keeper = Detached(lambda: None, partial(_keep, lifeline, folder), lifeline)
            env = past_the_hand_over({**pool.env, _STAGE_FILE: self._stage_file})
            self._script = Detached.command([layout.script(DIGEST_SCRIPT), *arguments], env, output)
            on_failure.pop_all()
        self._identity = table.identify(self._script.pid) or Identity(self._script.pid, -1)
        os.write(self._lifeline, f"{self._identity.pid} {self._identity.started}".encode())

    def blocks_of(self, stage: str) -> list[Block]:
        """Waits until the script has gone on to another stage, or has ended."""
        self._wait_until(lambda: stage in list(self.stages)[:-1])
        return self.stages.get(stage, [])

    def wait(self) -> None:
        self._wait_until(lambda: False)

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        while not (self.ended or condition()):
            self._look()
            if not (self.ended or condition()):
                self._pool.pump(_POLL)

    def _look(self) -> None:
        code = self._script.code
        self._read()
        last = list(self.stages.values())[-1][-1:]
        if code is not None:
            self._end(shell_status(code), describe_exit(code))
        elif self._size > OUTPUT_LIMIT:
            self._end(1, f"printed more than {OUTPUT_LIMIT >> 20} MiB")
        elif self._deadline.passed:
            self._end(None, "ran out of its share of FM_SESSION_START_TIMEOUT", self._deadline)
        elif self._patience.passed and any(map(transcript.awaits_verdict, last)):
            task = f" of {last[0].title}" if last[0].level == "task" else ""
            self._end(None, f"hung on the endpoint{task}", self._patience)

    def _read(self) -> None:
        with suppress(FileNotFoundError):
            if (size := os.path.getsize(self._output)) != self._size:
                self._size, self._patience = size, Deadline(self._patience.seconds)
                self.stages = transcript.by_stage(
                    transcript.blocks(spool.read_lines(self._output), self._copied)
                )

    def _copied(self, block: Block) -> str:
        name = transcript.key(block)
        if block.level == "task":
            return self._read_copied(self._layout.in_state(f"{name}.status"))
        if name.startswith("data/"):
            return self._read_copied(os.path.join(self._layout.data, name.removeprefix("data/")))
        return ""

    def _end(self, status: int | None, trouble: str, bound: Deadline | None = None) -> None:
        if status != 0:
            _end_script(self._identity)
            self._read()
            stage, found = list(self.stages.items())[-1]
            found[-1:] = [block._replace(whole=False) for block in found[-1:]]
            self.stopped = Truncation(
                "bound" if bound else "died",
                round((bound or self._deadline).seconds),
                status,
                f"{SCRIPT} {trouble}",
                stage,
                missing=[],
                consumed=[],
                script_stage=files.first_line(self._stage_file)[:60] or stage,
            )
        self.ended, self.took = True, self._deadline.seconds - self._deadline.left
        os.close(self._lifeline)
        self._pool.wait_until(lambda: self._keeper.code is not None, _POLL)


def _keep(lifeline: int, folder: str) -> None:
    """Ends the script if the digest child goes first. The pipe closes however that happens."""
    with open(lifeline) as pipe:
        pid, _, started = pipe.read().partition(" ")
    if pid and table.is_live(script := Identity(int(pid), float(started))):
        _end_script(script)
    shutil.rmtree(folder, ignore_errors=True)


def _end_script(script: Identity) -> None:
    """Its process group, and all below that. What has left both, as the network worker has, is spared."""
    entries = table.snapshot()
    if script.pid not in entries or entries[script.pid].identity == script:
        group = frozenset(entry.identity for entry in entries.values() if entry.group == script.pid)
        teardown.end(Scope("\0", known=group, since=script.started))
