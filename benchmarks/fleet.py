"""A fleet on a private real tmux server, and timed runs against it."""

import json
import os
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support.tmux import AGENT, Tmux
from tests.support.world import World

STOPWATCH = Path(__file__).with_name("stopwatch.py")
_WINDOWS_A_CALL = 50
_LONGEST_RUN = 1800


class Sample(NamedTuple):
    seconds: float
    processor_seconds: float
    peak_bytes: float
    out: str


class Fleet:
    def __init__(self, world: World, tasks: int, dead_every: int, agent: Sequence[str] = AGENT) -> None:
        self.world = world
        self.tmux = Tmux(world)
        self.ids = [f"t{number:04}" for number in range(1, tasks + 1)]
        self.dead = set(self.ids[dead_every - 1 :: dead_every]) if dead_every else set()
        self.tmux.window("main")
        live = [task for task in self.ids if task not in self.dead]
        trees = {task: world.dir / "trees" / task for task in self.ids}
        for tree in trees.values():
            tree.mkdir(parents=True)
        windows = [("new-window", "-d", "-n", f"fm-{task}", "-c", trees[task], *agent, ";") for task in live]
        for first in range(0, len(live), _WINDOWS_A_CALL):
            self.tmux(*(word for window in windows[first : first + _WINDOWS_A_CALL] for word in window))
        for task in self.ids:
            details = {
                "worktree": trees[task],
                "harness": "claude",
                "mode": "direct-PR",
                "yolo": "off",
            }
            world.task(task, *(f"working: step {step} of {task}" for step in range(8)), **details)
        world.write(
            "data/backlog.md", "## In flight\n" + "".join(f"- [ ] {t} - Work on {t}\n" for t in self.ids)
        )
        world.write("data/captain.md", "- Prefers small pull requests.\n" * 100)
        world.script("gh", "exit 0")
        self._resident = {process.pid for process in world.processes()}

    def fill_context(self) -> None:
        """28 KB in all, which takes several pages."""
        for name, lines in (("projects", 40), ("learnings", 210)):
            self.world.write(f"data/{name}.md", f"- A line of {name}. {'It goes on. ' * 7}\n" * lines)

    def quiet(self) -> None:
        """Wait until the detached work of the last run has ended, so that it cannot slow the next."""
        while others := [each for each in self.world.processes() if each.pid not in self._resident]:
            psutil.wait_procs(others, timeout=0.5)

    def time(self, *commands: Sequence[object], **env: str) -> Sample:
        """One after the other."""
        return self._time([[list(map(str, command))] for command in commands], os.devnull, env)

    def open_session(self, **env: str) -> Sample:
        """Every SessionStart hook in the home's Claude Code settings, side by side, as it runs them."""
        world, hooks = self.world, []
        for path in sorted(world.home.glob(".claude/settings*.json")):
            groups = json.loads(path.read_text()).get("hooks", {}).get("SessionStart", [])
            hooks += [["/bin/sh", "-c", hook["command"]] for group in groups for hook in group["hooks"]]
        session = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": os.urandom(4).hex()}
        payload = world.write(world.tmp / "payload.json", '{"source": "startup"}')
        return self._time([hooks], str(payload), {"CLAUDE_PROJECT_DIR": str(world.home), **session, **env})

    def _time(self, turns: list[list[list[str]]], stdin: str, env: dict[str, str]) -> Sample:
        self.quiet()
        result = self.world.tmp / "sample.json"
        # The stopwatch is the harness, so the checkout's scripts meet no more ancestors than in real use.
        if not (harness := self.world.dir / self.world.harness).exists():
            harness.symlink_to(os.path.realpath(sys.executable))
        start = self.world.agent.start(harness, STOPWATCH, result, stdin, json.dumps(turns), env=env)
        assert start.finish(_LONGEST_RUN).status == 0, start.err
        return Sample(*json.loads(result.read_text()))

    def digest(self, command: object = "", **env: str) -> Sample:
        """A locked start that prints the full text, which must be whole and have every verdict right."""
        command = command or self.world.commands / "fm-session-start"
        sample = self.time([command], FM_SESSION_START_MAX_BYTES="0", **env)
        assert "\nlock acquired" in sample.out and "\nNEXT STEP\n" in sample.out, sample.out
        for task in self.ids:
            state = "dead" if task in self.dead else "alive"
            assert f"\nendpoint: {state} (backend=tmux window=firstmate:fm-{task})\n" in sample.out, task
        return sample


@contextmanager
def fleet(programs: Path, tasks: int, dead_every: int = 0, agent: Sequence[str] = AGENT) -> Iterator[Fleet]:
    world = World(programs)
    try:
        yield Fleet(world, tasks, dead_every, agent)
    finally:
        world.close()


def medians(rounds: int, of: str = "seconds", **runs: Callable[[], Sample]) -> dict[str, float]:
    """The runs take turns, so that a change in the machine's load falls on all alike."""
    samples: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            samples[name].append(getattr(run(), of))
    return {name: statistics.median(seconds) for name, seconds in samples.items()}
