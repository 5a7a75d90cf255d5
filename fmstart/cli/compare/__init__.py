"""`fmstart compare`: what a checkout's own digest gives that fmstart's does not."""

import os
import re
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from fmstart.cli.compare import differences, trial_home
from fmstart.cli.compare.differences import Difference, Start
from fmstart.cli.compare.trial import Trial
from fmstart.drivers.script import engine, fingerprint
from fmstart.harnesses import HARNESSES
from fmstart.home import files, layout, settings
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Pool
from fmstart.process.scope import MARKER
from fmstart.status.errors import OperatorError, UsageError
from fmstart.status.running import cancellable, with_pool

USUAL_HARNESS = next(harness.name for harness in HARNESSES if harness.pages)
_LIFETIME = 600
_LONGEST_TMPDIR = 55
"""The path of a socket is limited to about 100 bytes."""


class Comparison(NamedTuple):
    engine: str
    theirs: Start
    ours: Start
    differences: list[Difference]

    @property
    def lost(self) -> int:
        return sum(found.verdict == "lost" for found in self.differences)

    def lines(self, everything: bool) -> list[str]:
        shown = [found for found in self.differences if everything or found.verdict != "reworded"]
        shown.sort(key=lambda found: found.verdict != "lost")
        counts = Counter(found.verdict for found in self.differences)
        rest = f"{counts['differs']} differ, {counts['added']} added, {counts['reworded']} reworded"
        return [
            f"engine: {self.engine}",
            *(
                f"{verdict:8} {kind:10} {place}{f': {detail}' if detail else ''}"
                for verdict, kind, place, detail in shown
            ),
            f"{f'{self.lost} lost' if self.lost else 'Nothing lost'}; {rest}.",
        ]

    def save(self, folder: str) -> None:
        os.makedirs(folder, exist_ok=True)
        Path(folder, "script.txt").write_text(self.theirs.text)
        Path(folder, "fmstart.txt").write_text(self.ours.text)


def compare(checkout: str, harness: str, extra: str | None) -> Comparison:
    root = os.path.realpath(checkout)
    source = files.read(os.path.join(root, "bin", layout.DIGEST_SCRIPT), files.MIB)
    if source.state != "present" or not os.path.isfile(os.path.join(root, "bin", layout.LOCK_SCRIPT)):
        needed = f"bin/{layout.DIGEST_SCRIPT} and bin/{layout.LOCK_SCRIPT}"
        raise UsageError(f"{checkout} is not a firstmate checkout: it needs {needed}.")
    if not re.fullmatch(r"\w[\w.-]*", harness):
        raise UsageError(f"--harness takes a program's name, such as {USUAL_HARNESS}.")
    if extra and not os.path.isdir(extra := os.path.abspath(extra)):
        raise UsageError(f"{extra} is not a directory.")
    if extra and (found := trial_home.way_out(Path(extra))):
        raise UsageError(
            f"{found}, which exists, so the checkout's sweeps could change it. Give a path that does not."
        )
    script = fingerprint.of(layout.resolve(root, {"FM_ROOT_OVERRIDE": root}))
    base = tempfile.gettempdir() if len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TMPDIR else "/tmp"

    with cancellable() as latch, tempfile.TemporaryDirectory(prefix="fmstart-compare-", dir=base) as folder:
        # As one job, so that its teardown ends the tmux server and whatever the scripts leave running.
        def work(deadline: Deadline, env: dict[str, str]) -> tuple[Start, Start] | str:
            trial = Trial(Path(folder).resolve(), harness, env[MARKER], deadline)
            try:
                trial.prepare(root, script, extra)
                return trial.with_script(), trial.with_fmstart()
            except (OperatorError, OSError) as error:
                return str(error)

        def run(pool: Pool) -> tuple[Start, Start] | str:
            return pool.wait(pool.submit(work, _LIFETIME)).value or "it was cut short"

        starts = with_pool(run, _LIFETIME + 10, latch)
    if isinstance(starts, str):
        raise OperatorError(f"the comparison could not run: {starts}")
    if not starts[0].files:
        message = starts[0].text.strip()[:300] or "nothing"
        raise OperatorError(
            f"the checkout's script did not start a session in the copy. It printed: {message}"
        )
    choice = engine.choose(script, settings.load()._replace(wakes="auto"))
    return Comparison(choice.summary, *starts, differences.between(*starts, source.text))
