"""The processor time that one digest costs the user's tmux server, with half the tasks dead."""

import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.fleet import fleet
from benchmarks.rows import Row

SMALL, LARGE = 70, 560
MOST = 1.5 * LARGE / SMALL
"""Linear growth, with room for noise. A listing for each dead task would give 64."""


def _seconds_used(pid: int) -> float:
    if sys.platform == "linux":
        # psutil counts in ticks of 10 ms there, which is more than a digest takes.
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9
    times = psutil.Process(pid).cpu_times()
    return times.user + times.system


def server_seconds(programs: Path, tasks: int, rounds: int) -> float:
    samples = []
    with fleet(programs, tasks, dead_every=2) as home:
        server = home.tmux.pid
        for _ in range(rounds):
            before = _seconds_used(server)
            home.digest()
            samples.append(_seconds_used(server) - before)
    return statistics.median(samples)


def tmux_load(programs: Path, rounds: int) -> Iterator[Row]:
    small, large = (server_seconds(programs, tasks, rounds) for tasks in (SMALL, LARGE))
    case = f"The tmux server's time, half the tasks dead: {LARGE} tasks / {SMALL}"
    measured = f"{1000 * large:.1f} ms / {1000 * small:.1f} ms = {large / small:.1f}"
    yield Row(case, measured, f"at most {MOST:g}", large / small <= MOST)


CASES = {"tmux_load": tmux_load}
