"""One run of a checkout's own digest script, under a bound, with its calls answered as they come."""

import os
import shutil
import signal
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import NamedTuple

from fmstart.drivers.script import calls
from fmstart.drivers.script.calls import Answer, Catch, CaughtCall
from fmstart.home import files
from fmstart.home.fallback import past_the_hand_over
from fmstart.home.layout import DIGEST_SCRIPT, Layout
from fmstart.process import table, teardown
from fmstart.process.command import OUTPUT_LIMIT, output_lines
from fmstart.process.deadline import Deadline
from fmstart.process.detach import Detached
from fmstart.process.fork import IGNORED_BY_PYTHON, describe_exit, shell_status
from fmstart.process.jobs import Pool
from fmstart.process.table import Identity
from fmstart.process.teardown import Scope

STAGE_FILE = "FM_SESSION_START_STAGE_FILE"
"""With this set, the script names its stage there and starts no time limit of its own."""
_POLL = 0.05
_LAST_WORDS = 0.3
"""Seconds that a script has to end once it is told to."""
_ENDED_WELL = "ended"


class Ending(NamedTuple):
    lines: list[str]
    status: int | None
    """None when its time ran out."""
    trouble: str
    """Why it did not get to its end, as the rest of a sentence; empty if it did."""
    stage: str
    """The script's own name for the last stage that it began, if it gives one."""


class ScriptRun:
    """Detached, and no job: a job's teardown would take the network worker and any server that it starts."""

    def __init__(self, layout: Layout, pool: Pool, arguments: Sequence[str], catch: Catch, into: str) -> None:
        """`into` is a spool; without one, nothing is written in the home. Raises OSError."""
        self._pool = pool
        self._bytes_counted = self._lines_counted = 0
        with ExitStack() as on_failure, ExitStack() as descriptors:
            self._folder = folder = tempfile.mkdtemp(prefix="fmstart-script-")
            on_failure.callback(shutil.rmtree, folder, ignore_errors=True)
            self._output, self._stage_file = into or f"{folder}/output", f"{folder}/stage"
            output = os.open(self._output, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            descriptors.callback(os.close, output)
            lifeline, self._lifeline = os.pipe()
            descriptors.callback(os.close, lifeline)
            on_failure.callback(os.close, self._lifeline)
            # The keeper starts first, so that the script never runs unwatched. It is not the script's parent,
            # because the script searches only a few of its ancestors for the agent.
            self._keeper = Detached(lambda: None, partial(_keep, lifeline, folder), lifeline)
            prelude = calls.write_prelude(folder, layout, catch, pool.env)
            env = past_the_hand_over({**pool.env, **prelude, STAGE_FILE: self._stage_file})
            argv = [layout.script(DIGEST_SCRIPT), *arguments]
            self._script = Detached.command(argv, env, output, announce_to=self._lifeline)
            on_failure.pop_all()

    def lines_so_far(self) -> int:
        """How many whole lines the script has printed."""
        with open(self._output, "rb") as file:
            file.seek(self._bytes_counted)
            self._lines_counted += file.read(OUTPUT_LIMIT).count(b"\n")
            self._bytes_counted = file.tell()
        return self._lines_counted

    def finish(self, answer: Callable[[CaughtCall], Answer | None], deadline: Deadline) -> Ending:
        """Answers its calls until it ends, and has it ended if it takes too long or prints too much."""
        with open(self._output, "rb") as output:
            with open(self._lifeline, "w") as lifeline:
                status, trouble = self._follow(answer, deadline)
                stage = files.first_line(self._stage_file)[:60]
                lifeline.write("" if trouble else f" {_ENDED_WELL}")
            # Only the script is waited for. A step of it that ignores SIGTERM must not hold up its text.
            patience = Deadline(_LAST_WORDS)
            self._pool.wait_until(lambda: self._script.code is not None or patience.passed, _POLL)
            return Ending(output_lines(output.read(OUTPUT_LIMIT)), status, trouble, stage)

    def await_clean_up(self) -> None:
        self._pool.wait_until(lambda: self._keeper.code is not None, _POLL)

    def _follow(
        self, answer: Callable[[CaughtCall], Answer | None], deadline: Deadline
    ) -> tuple[int | None, str]:
        while (code := self._script.code) is None:
            if deadline.passed:
                return None, "ran out of time"
            with suppress(FileNotFoundError):
                if os.path.getsize(self._output) > OUTPUT_LIMIT:
                    return 1, f"printed more than {OUTPUT_LIMIT >> 20} MiB"
            if not calls.answer_waiting(self._folder, answer):
                self._pool.pump(_POLL)
        return shell_status(code), describe_exit(code) if code else ""


def _keep(lifeline: int, folder: str) -> None:
    """Ends the script unless it has ended well. The pipe also closes if the digest child goes first."""
    with open(lifeline) as pipe:
        words = pipe.read().split()
    if words and _ENDED_WELL not in words:
        _end_script(Identity(int(words[0]), float(words[1])))
    shutil.rmtree(folder, ignore_errors=True)


def _end_script(script: Identity) -> None:
    """Its process group, and all below that. What has left both, as the network worker has, is spared."""
    entries = table.snapshot()
    if script.pid not in entries or entries[script.pid].identity == script:
        group = frozenset(entry.identity for entry in entries.values() if entry.group == script.pid)
        teardown.end(Scope("\0", known=group, since=script.started))


def become(layout: Layout, arguments: Sequence[str], env: Mapping[str, str]) -> None:
    """Replace this process with the script, past the line that hands over to fmstart. Raises OSError."""
    argv = [layout.script(DIGEST_SCRIPT), *arguments]
    for number in IGNORED_BY_PYTHON:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    kept = {name: value for name, value in env.items() if name != "FM_SCRIPT_DIR"}
    os.execve(argv[0], argv, past_the_hand_over(kept))
