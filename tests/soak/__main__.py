"""Run many starts with random faults, and count what must never happen."""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from tests.soak.lane import COUNTS, Lane
from tests.soak.plan import rounds
from tests.support.installs import copy_install, public_python
from tests.support.world import COMMANDS, link_system_programs

CALM_EVERY = 10


def run_lane(programs, commands, index, plans):
    lane = Lane(programs, commands, checkout=bool(index % 2))
    try:
        lane.open()
        for count, plan in enumerate(plans, 1):
            lane.play(plan)
            if count % CALM_EVERY == 0 or count == len(plans):
                lane.calm(plan.number)
    finally:
        lane.world.close()
    return lane.failures, lane.landed


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument(
        "--starts", type=int, default=500, help="disturbed starts; undisturbed ones come on top"
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--homes", type=int, default=4, help="run side by side; every second one is a checkout"
    )
    parser.add_argument("--verbose", action="store_true", help="print the digest of each failure")
    options = parser.parse_args()
    if not shutil.which("tmux"):
        parser.error("tmux is not installed")
    if not os.geteuid() and not public_python():
        parser.error("root needs a Python 3.11+ that every user can run")

    began = time.monotonic()
    plans = list(rounds(options.seed, options.starts))
    with tempfile.TemporaryDirectory(prefix="fmt-soak-", dir="/tmp") as name:
        (folder := Path(name)).chmod(0o755)
        programs = link_system_programs(folder / "programs")
        # Limits do not apply to root, so root's starts run as other users, from a copy that they can read.
        commands = COMMANDS if os.geteuid() else copy_install(folder / "install", public_python())
        shares = [plans[index :: options.homes] for index in range(options.homes)]
        with ProcessPoolExecutor(options.homes) as pool:
            results = list(pool.map(partial(run_lane, programs, commands), range(options.homes), shares))

    starts = sum(plan.starts for plan in plans)
    print(f"{starts} starts, seed {options.seed}, {time.monotonic() - began:.0f} s\n\nFaults that landed:")
    landed = sum((counts for _, counts in results), Counter())
    for what in sorted(landed, key=lambda what: (what.startswith("("), what)):
        print(f"{landed[what]:6}  {what}")
    print()
    failures = sorted((failure for found, _ in results for failure in found), key=lambda failure: failure[1])
    for count, number, what, digest in failures:
        print(f"FAILED seed {options.seed} start {number}: {count}: {what}")
        if options.verbose:
            print(next((plan for plan in reversed(plans) if plan.number <= number), ""), digest, sep="\n")
    for count in COUNTS:
        print(f"{count}: {sum(failure[0] == count for failure in failures)}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
