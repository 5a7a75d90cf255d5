"""The rows that need no checkout. Each case measures both sides of its ratios in the same run."""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.fleet import Sample, fleet, medians
from benchmarks.rows import Row, ratio
from fmstart.home.files import MIB
from fmstart.home.layout import CONTEXT_FILES
from fmstart.home.settings import Settings
from tests.support.world import age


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
    yield ratio("Standalone, 25 tasks / the floor", took["small"], took["floor"], 2)
    yield ratio("Standalone, 250 tasks / 25 tasks", took["large"], took["small"], 10)


def panes(programs: Path, rounds: int) -> Iterator[Row]:
    screen = Path(__file__).parents[1] / "tests/endpoints/screens/claude-idle-after-errors.txt"
    for tasks in (25, 250):
        with fleet(programs, tasks, agent=("sh", "-c", 'cat "$0"; exec sleep 100000', str(screen))) as home:

            def start(hours_quiet: int) -> Sample:
                for task in home.ids:
                    age(home.world.state / f"{task}.status", hours_quiet)
                sample = home.time([home.world.commands / "fm-session-start", "--format", "json"])
                endpoints = [task["endpoint"] for task in json.loads(sample.out)["tasks"]]
                assert sum(bool(each["pane_lines"]) for each in endpoints) == len(endpoints) * hours_quiet
                return sample

            took = medians(rounds * 2, none=partial(start, 0), every=partial(start, 1))
        yield ratio(f"{tasks} tasks: every pane read / none", took["every"], took["none"], 1.3)


def pages(programs: Path, rounds: int) -> Iterator[Row]:
    with fleet(programs, 25) as home:
        home.fill_context()

        def start(*flags: str) -> Sample:
            home.world.call(home.world.commands / "fmstart", "uninstall")
            home.world.call(home.world.commands / "fmstart", "install", "--harness", "claude", *flags)
            sample = home.open_session()
            assert ("PAGE 2 of" in sample.out) == (not flags), sample.out
            return sample

        took = medians(rounds * 2, "processor_seconds", none=lambda: start("--pages", "0"), default=start)
    yield ratio("Standalone, processor time: the default pages / none", took["default"], took["none"], 1.5)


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

    yield ratio("250 tasks, every read hung / the bound", wedged(250, 0), bound, 1.3)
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


def context(programs: Path, _rounds: int) -> Iterator[Row]:
    with fleet(programs, 1) as home:
        for number, name in enumerate(CONTEXT_FILES):
            line = ("x\n", "ab\n")[number % 2]
            home.world.write(f"data/{name}", line * (MIB // len(line)))
        for form in (["--max-bytes", "0"], ["--max-bytes", "10000"], ["--format", "json"]):
            sample = home.time([home.world.commands / "fm-session-start", *form])
            assert "STAGE FAILED" not in sample.out and "TRUNCATED -" not in sample.out
            assert len(sample.out) > 5 * MIB or "omitted: 1 file, data/learnings.md" in sample.out
            peak, seconds = sample.peak_bytes / 1e6, sample.processor_seconds
            case = f"Five 1 MiB context files of 2-byte lines, `{' '.join(form)}`"
            measured = f"{peak:.0f} MB, {seconds:.2f} s of processor time"
            yield Row(case, measured, "under 100 MB and 2 s", peak < 100 and seconds < 2)


def thousand(programs: Path, _rounds: int) -> Iterator[Row]:
    with fleet(programs, 1000, dead_every=10) as home:
        sample = home.digest()
    yield Row(
        "1,000 tasks, 100 of them dead", f"every verdict right, in {sample.seconds:.1f} s", "completes", True
    )


CASES = {case.__name__: case for case in (standalone, panes, pages, hung, memory, context, thousand)}
