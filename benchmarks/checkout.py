"""A working home in a real checkout: fmstart beside the shell script, both through the hook entry."""

import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.fleet import Fleet, Sample, fleet, medians
from benchmarks.rows import Row, ratio, speedup
from tests.support.peer import copy_peer, peer_source

_LAST_LINES = (
    "needs-decision [key=rounding]: round each line, or the whole order?",
    "blocked [key=access]: the test key has expired",
    "done: PR https://example.invalid/pull/1 checks green",
    "failed: validation failed three times",
    "note: the captain asked for a lower limit",
    *["working: reading the logs"] * 3,
)
_WAKES = 6
_ADDED_STEP = "echo 'Never merge on a Friday.'"
_FORKS = "FM_BENCHMARK_FORKS"
"""The folders of forks' checkouts, separated as in PATH."""


class _WorkingHome:
    def __init__(self, home: Fleet, orphans: int, tree: str, step: str) -> None:
        self.fleet, self._world = home, home.world
        self._bin = copy_peer(home.world, tree) / "bin"
        self._is_native = not (tree or step)
        if step:
            script = self._bin / "fm-session-start.sh"
            script.write_text(
                script.read_text().replace("\nstage next-step\n", f"\n{step}\nstage next-step\n")
            )
            home.world.call("git", "commit", "-qam", "Add a step")
        if tasks_axi := shutil.which("tasks-axi"):
            (home.world.bin / "tasks-axi").symlink_to(tasks_axi)
        for number, task in enumerate(home.ids):
            self._append(task, _LAST_LINES[number % len(_LAST_LINES)])
        for number in range(orphans):
            self._append(f"orphan{number}", "done: merged")
        home.fill_context()

    def _append(self, task: str, line: str) -> None:
        with open(self._world.state / f"{task}.status", "a") as log:
            print(line, file=log)

    def _drain(self, *args: str) -> str:
        return str(self._world.agent.start(self._bin / "fm-wake-drain.sh", *args).finish(1800).err)

    def owe(self, wakes: bool) -> None:
        """Wakes and a new note; or nothing, after a drain and its acknowledgement."""
        self.fleet.quiet()
        if not wakes:
            if ack := re.search(r"--ack-through \d+ --recovery-generation \S+", self._drain()):
                self._drain(*ack[0].split())
            return
        self._append(self.fleet.ids[-1], "note: one more")
        append = '. "$0"; for log; do fm_wake_append signal "$log" "signal: $log"; done'
        logs = (f"{task}.status" for task in self.fleet.ids[:_WAKES])
        self._world.agent.run(shutil.which("bash"), "-c", append, self._bin / "fm-wake-lib.sh", *logs)

    def start(self, ours: bool, owed: bool, **env: str) -> Sample:
        self.owe(owed)
        self._world.call(self._world.commands / "fmstart", "install" if ours else "uninstall")
        # With its default bound the shell script would give up on a large fleet.
        env |= {} if ours else {"FM_SESSION_START_TIMEOUT": "1500"}
        if self._world.harness == "claude":
            sample = self.fleet.open_session(**env)
        else:
            sample = self.fleet.time([self._bin / "fm-sessionstart-run.sh", "--source", "startup"], **env)
        count = len(self.fleet.ids)
        assert (f"\nfleet: {count} task(s): {count} alive" in sample.out) == ours, sample.out
        assert ("\nENGINE: script" in sample.out) == (ours and not self._is_native), sample.out
        assert "\nNEXT STEP\n" in sample.out and "could not be sent" not in sample.out, sample.out
        asked = "REQUIRED:" if env.get("FM_SESSION_START_WAKES") == "preview" else "WAKE_ACK_REQUIRED:"
        assert (asked in sample.out) >= owed, sample.out
        return sample

    def drain_alone(self) -> Sample:
        self.owe(wakes=True)
        return self.fleet.time([self._bin / "fm-wake-drain.sh"])


@contextmanager
def _home(
    programs: Path, tasks: int, harness: str = "claude", orphans: int = 3, tree: str = "", step: str = ""
) -> Iterator[_WorkingHome]:
    with fleet(programs, tasks) as made:
        made.world.harness = harness
        yield _WorkingHome(made, orphans, tree, step)


def _against_the_shell(home: _WorkingHome, rounds: int, owed: bool) -> tuple[float, float]:
    took = medians(rounds, ours=partial(home.start, True, owed), shell=partial(home.start, False, owed))
    return took["ours"], took["shell"]


def checkout(programs: Path, rounds: int) -> Iterator[Row]:
    with _home(programs, 22) as home:
        home.start(ours=False, owed=False)  # A checkout's first start also runs its migrations.
        yield speedup("22 tasks, wakes owed, pages included", *_against_the_shell(home, rounds, True), 6)
        yield speedup("22 tasks, nothing owed", *_against_the_shell(home, rounds, False), 8)


def modes(programs: Path, rounds: int) -> Iterator[Row]:
    with _home(programs, 22) as home:
        home.start(ours=False, owed=False)
        took = medians(
            rounds,
            shell=partial(home.start, False, True),
            preview=partial(home.start, True, True, FM_SESSION_START_WAKES="preview"),
            alone=home.drain_alone,
            drain=partial(home.start, True, True, FM_SESSION_START_WAKES="drain"),
        )
    yield speedup("22 tasks, wakes owed, `preview`", took["preview"], took["shell"], 8)
    yield ratio("22 tasks, wakes owed, `drain` / the drain alone", took["drain"], took["alone"], 1.2)


def codex(programs: Path, rounds: int) -> Iterator[Row]:
    with _home(programs, 22, "codex") as home:
        home.start(ours=False, owed=False)
        yield speedup("22 tasks under Codex, wakes owed", *_against_the_shell(home, rounds, True), 6)
        yield speedup("22 tasks under Codex, nothing owed", *_against_the_shell(home, rounds, False), 8)


def hundred(programs: Path, rounds: int) -> Iterator[Row]:
    with _home(programs, 100) as home:
        home.start(ours=True, owed=True)
        took = _against_the_shell(home, min(rounds, 3), True)
    yield speedup("100 tasks, wakes owed, pages included", *took, 20)


def script(programs: Path, rounds: int) -> Iterator[Row]:
    with _home(programs, 22, step=_ADDED_STEP) as home:
        home.start(ours=False, owed=False)
        yield speedup("One step added, 22 tasks, wakes owed", *_against_the_shell(home, rounds, True), 5)


def script_hundred(programs: Path, rounds: int) -> Iterator[Row]:
    with _home(programs, 100, step=_ADDED_STEP) as home:
        home.start(ours=True, owed=True)
        took = _against_the_shell(home, min(rounds, 3), True)
    yield speedup("One step added, 100 tasks, wakes owed", *took, 12)


def forks(programs: Path, rounds: int) -> Iterator[Row]:
    if not (trees := [tree for tree in os.environ.get(_FORKS, "").split(os.pathsep) if tree]):
        yield Row("Forks", f"skipped: {_FORKS} names none", "", None)
    for tree in trees:
        with _home(programs, 22, tree=tree) as home:
            home.start(ours=False, owed=False)
            took = _against_the_shell(home, rounds, True)
        yield speedup(f"The fork {Path(tree).name}, 22 tasks, wakes owed", *took, 4)


def crowded(programs: Path, _rounds: int) -> Iterator[Row]:
    with _home(programs, 280, orphans=500) as home:
        sample = home.start(ours=True, owed=True)
        began = time.monotonic()
        home.fleet.quiet()
        state = home.fleet.world.state
        cursors = state / ".status-presentation-cursor"
        finished = cursors.exists() and len(cursors.read_text().splitlines()) == 780
    measured = f"the digest in {sample.seconds:.1f} s, the drain {time.monotonic() - began:.0f} s later"
    yield Row("280 tasks and 500 orphan logs", measured, "the drain marks every log", finished)


def _skipped(_programs: Path, _rounds: int) -> Iterator[Row]:
    yield Row("A checkout", "skipped: FM_PEER_CHECKOUT names none", "", None)


_WITH_A_PEER = (checkout, script, codex, modes, hundred, script_hundred, crowded)
CASES = {case.__name__: case if peer_source() else _skipped for case in _WITH_A_PEER} | {"forks": forks}
