"""The rows of the table. Each case measures both sides of its ratios in the same run."""

import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.fleet import Fleet, Sample, fleet, medians
from fmstart.settings import Settings
from tests.support.peer import copy_peer, peer_source


class Row(NamedTuple):
    case: str
    measured: str
    target: str
    met: bool | None
    """None when the case could not be run."""


def _ratio(case: str, ours: float, other: float, most: float) -> Row:
    return Row(
        case, f"{ours:.3f} s / {other:.3f} s = {ours / other:.2f}", f"at most {most}", ours / other <= most
    )


def _speedup(case: str, ours: float, shell: float, least: float) -> Row:
    measured = f"{shell:.2f} s / {ours:.2f} s = {shell / ours:.1f} times faster"
    return Row(case, measured, f"at least {least}", shell / ours >= least)


def standalone(programs: Path, rounds: int) -> Iterator[Row]:
    with fleet(programs, 25) as small, fleet(programs, 250) as large:
        calls = [["tmux", "has-session", "-t", f"=firstmate:=fm-{task}"] for task in small.ids]
        small.digest()  # Warms the caches of files and bytecode.
        took = medians(
            rounds * 5,
            floor=lambda: small.time([sys.executable, "-c", "pass"], *calls),
            small=small.digest,
            large=lambda: (small.quiet(), large.digest())[1],
        )
    yield _ratio("Standalone, 25 tasks / the floor", took["small"], took["floor"], 2.5)
    yield _ratio("Standalone, 250 tasks / 25 tasks", took["large"], took["small"], 10)


class _Checkout:
    def __init__(self, home: Fleet) -> None:
        self._home = home
        self._bin = copy_peer(home.world) / "bin"
        if tasks_axi := shutil.which("tasks-axi"):
            (home.world.bin / "tasks-axi").symlink_to(tasks_axi)

    def _prepare(self, owed: bool) -> None:
        """Wait for the network worker, drain, acknowledge, and then queue what the row names."""
        self._home.quiet()
        agent = self._home.world.agent
        if ack := re.search(r"--ack-through \d+ --recovery-generation \S+", agent.run(self._drain).err):
            agent.run(self._drain, *ack[0].split())
        for task in self._home.ids[:3] if owed else ():
            append = '. "$0"; fm_wake_append signal "$1.status" "signal: $1.status"'
            agent.run(shutil.which("bash"), "-c", append, self._bin / "fm-wake-lib.sh", task)

    @property
    def _drain(self) -> Path:
        return self._bin / "fm-wake-drain.sh"

    def start(self, ours: bool, owed: bool, wakes: str = "auto") -> Sample:
        self._prepare(owed)
        world = self._home.world
        world.call(world.commands / "fmstart", *(["install", "--pages", "0"] if ours else ["uninstall"]))
        sample = self._home.digest(self._bin / "fm-session-start.sh", FM_SESSION_START_WAKES=wakes)
        assert ("\nfleet: " in sample.out) == ours
        asked = "WAKE_DRAIN_REQUIRED:" if wakes == "preview" else "WAKE_ACK_REQUIRED:"
        assert (f"\n{asked}" in sample.out) == owed, sample.out
        return sample

    def drain_alone(self) -> Sample:
        self._prepare(owed=True)
        return self._home.time([self._drain])


def checkout(programs: Path, rounds: int) -> Iterator[Row]:
    # Claude Code sets this for its hooks. It spares firstmate's scripts two walks up the process tree.
    yield from _in_checkout(programs, rounds, "claude", {"CLAUDECODE": "1"})


def codex(programs: Path, rounds: int) -> Iterator[Row]:
    yield from _in_checkout(programs, rounds, "codex", {})


def _in_checkout(programs: Path, rounds: int, harness: str, env: dict[str, str]) -> Iterator[Row]:
    where = f"Checkout under {harness}"
    if not peer_source():
        yield Row(where, "skipped: FM_PEER_CHECKOUT names no checkout", "", None)
        return
    with fleet(programs, 25) as home:
        home.world.harness = harness
        home.world.env |= env
        peer = _Checkout(home)
        peer.start(ours=False, owed=False)  # A checkout's first start also runs its migrations.
        took = medians(
            rounds,
            shell=lambda: peer.start(ours=False, owed=False),
            ours=lambda: peer.start(ours=True, owed=False),
            shell_owed=lambda: peer.start(ours=False, owed=True),
            preview=lambda: peer.start(ours=True, owed=True, wakes="preview"),
            drain=peer.drain_alone,
            auto=lambda: peer.start(ours=True, owed=True),
        )
    yield _speedup(f"{where}, 25 tasks, nothing owed: the shell / fmstart", took["ours"], took["shell"], 8)
    yield _speedup(
        "Wakes owed, `preview` (the drain is left to the agent)", took["preview"], took["shell_owed"], 8
    )
    yield _ratio("Wakes owed, `auto` / the drain alone", took["auto"], took["drain"], 1.2)


def hung(programs: Path, _rounds: int) -> Iterator[Row]:
    bound = Settings().endpoint_timeout

    def wedged(tasks: int, healthy: int) -> float:
        with fleet(programs, tasks) as home:
            home.world.script("herdr", """echo '{"result":{"pane":{"pane_id":"w1:p1"}}}'""")
            for number in range(healthy):
                home.world.task(f"other{number}", backend="herdr", window="default:w1:p1")
            home.tmux.wedge()
            sample = home.time([home.world.commands / "fm-session-start"], FM_SESSION_START_MAX_BYTES="0")
        assert f"{healthy} alive, 0 dead, {tasks} error" in sample.out and "\nNEXT STEP\n" in sample.out
        return sample.seconds

    yield _ratio("250 tasks, every read hung / the bound", wedged(250, 0), bound, 1.3)
    extra = wedged(100, 1) - bound
    yield Row("100 hung tasks and a healthy one", f"the bound + {extra:.2f} s", "at most + 2 s", extra <= 2)


def memory(programs: Path, _rounds: int) -> Iterator[Row]:
    with fleet(programs, 250) as home:
        routine = b"working: one more routine line of progress\n" * 23_000
        events = b"needs-decision [key=k]: which?\nresolved [key=k]: that\nnote: noted\n" * 170
        for task, megabytes in zip(home.ids, (1000, 60), strict=False):
            with open(home.world.state / f"{task}.status", "wb") as log:
                log.write(b"blocked [key=first]: still open\n")
                for _ in range(megabytes):
                    log.write(routine + events)
        sample = home.digest()
    assert f"\n{home.ids[1]} [key=first] blocked: still open\n" in sample.out
    peak = sample.peak_bytes / 1e6
    case = "Largest process: 250 tasks, a 1 GB log, a 60 MB log folded"
    yield Row(case, f"{peak:.1f} MB, in {sample.seconds:.2f} s", "at most 50 MB", peak <= 50)


def thousand(programs: Path, _rounds: int) -> Iterator[Row]:
    with fleet(programs, 1000, dead_every=10) as home:
        sample = home.digest()
    yield Row(
        "1,000 tasks, 100 of them dead", f"every verdict right, in {sample.seconds:.1f} s", "completes", True
    )


CASES = {case.__name__: case for case in (standalone, checkout, codex, hung, memory, thousand)}
