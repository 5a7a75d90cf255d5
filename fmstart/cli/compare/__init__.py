"""`fmstart compare`: what a checkout's own digest gives that fmstart's does not."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from fmstart.cli import sandbox
from fmstart.cli.common import examples, reporting_errors
from fmstart.cli.compare import differences, trial_home
from fmstart.cli.compare.differences import Difference, Start
from fmstart.cli.compare.trial import TIMEOUT, Trial
from fmstart.cli.sandbox import USUAL_HARNESS, Sandbox
from fmstart.digest.sections.instructions import NEXT_STEP
from fmstart.drivers.script import engine, fingerprint
from fmstart.home import files, layout, settings
from fmstart.model import Engine
from fmstart.status.errors import OperatorError, UsageError
from fmstart.status.views import screen

app = typer.Typer()


@app.command(
    "compare",
    epilog=examples("fmstart compare ~/firstmate", "fmstart compare --with fixtures/ --save out/"),
)
@reporting_errors
def compare_command(
    checkout: Annotated[
        str, typer.Argument(metavar="CHECKOUT", help="Default: the working directory.")
    ] = ".",
    harness: Annotated[
        str, typer.Option(metavar="NAME", help="The harness to stand in for.")
    ] = USUAL_HARNESS,
    extra: Annotated[
        str | None, typer.Option("--with", metavar="DIR", help="Copy these files over the made-up home.")
    ] = None,
    save: Annotated[str | None, typer.Option(metavar="DIR", help="Write both digests there.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Also list the reworded lines.")] = False,
) -> None:
    """List what a checkout's own digest gives that fmstart's does not.

    Both run on a made-up home in a throwaway copy. The exit status is 1 if anything is lost,
    or if either run was cut short.
    """
    screen.say("Starting two sessions in a copy of the checkout. This takes a minute or so.", fd=2)
    comparison = compare(checkout, harness, extra)
    screen.say(*comparison.lines(everything))
    if save:
        comparison.save(save)
    if comparison.failed:
        raise typer.Exit(1)


class Comparison(NamedTuple):
    engine: Engine
    theirs: Start
    ours: Start
    differences: list[Difference]
    table_line: str
    """The line that would add the script to `fingerprint.KNOWN`. Empty if it is there already."""

    @property
    def failed(self) -> bool:
        is_lost = any(each.verdict == "lost" for each in self.differences)
        return is_lost or bool(self.theirs.cut_short or self.ours.cut_short)

    def lines(self, everything: bool) -> list[str]:
        shown = [each for each in self.differences if everything or each.verdict != "reworded"]
        shown.sort(key=lambda each: each.verdict != "lost")
        return [
            f"engine: {self.engine.summary}",
            *(
                f"{verdict:8} {kind:10} {place}{f': {detail}' if detail else ''}"
                for verdict, kind, place, detail in shown
            ),
            *self._conclusion(),
            *self._how_to_add_the_tree(),
        ]

    def _conclusion(self) -> list[str]:
        counts = Counter(each.verdict for each in self.differences)
        rest = f"{counts['differs']} differ, {counts['added']} added, {counts['reworded']} reworded."
        starts = {"The script's": self.theirs.cut_short, "fmstart's": self.ours.cut_short}
        if cuts := [f"{whose} run was cut short: {how}" for whose, how in starts.items() if how]:
            advice = f"So the comparison proves nothing. If time ran out, raise {TIMEOUT}."
            return [f"So far {counts['lost']} lost; {rest}", *cuts, advice]
        return [f"{counts['lost'] or 'Nothing'} lost; {rest}"]

    def _how_to_add_the_tree(self) -> list[str]:
        if self.failed or not self.table_line:
            return []
        how = "To give this script the native engine, add this to KNOWN in drivers/script/fingerprint.py"
        proof = f", once `{settings.ENGINE}=native fmstart compare` loses nothing"
        return [f"{how}{'' if self.engine.name == 'native' else proof}:", self.table_line]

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
    if extra and (leak := trial_home.real_folder_in(Path(extra))):
        raise UsageError(
            f"{leak}, which exists, so the checkout's sweeps could change it. Give a path that does not."
        )
    script = fingerprint.of(layout.resolve(root, {"FM_ROOT_OVERRIDE": root}))

    def start_twice(box: Sandbox) -> tuple[Start, Start]:
        trial = Trial(box, harness)
        trial.prepare(root, script, extra)
        return trial.with_script(), trial.with_fmstart()

    # Each start gets the timeout for its digest, and again for its detached work.
    theirs, ours = sandbox.run("compare", 4 * settings.load().timeout + 120, start_twice)
    if not theirs.files:
        message = theirs.text.strip()[:300] or "nothing"
        raise OperatorError(
            f"the checkout's script did not start a session in the copy. It printed: {message}"
        )
    if not theirs.cut_short and NEXT_STEP.title in script.code and f"\n{NEXT_STEP.title}" not in theirs.text:
        theirs = theirs._replace(cut_short=f"it ended before {NEXT_STEP.title}")
    choice = engine.choose(script, settings.load()._replace(wakes="auto"))
    table_line = "" if script.known_as else script.table_line(re.sub(r"[^\w.-]", "_", os.path.basename(root)))
    listed = differences.between(theirs, ours, native=choice.name == "native")
    return Comparison(choice, theirs, ours, listed, table_line)
