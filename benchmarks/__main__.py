import argparse
import os
import platform
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks import cases, checkout, remote, tmux_load
from tests.support.world import link_system_programs

CASES = checkout.CASES | cases.CASES | tmux_load.CASES | remote.CASES


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description="Exits 1 if a target is missed."
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; all by default")
    parser.add_argument(
        "--rounds", type=int, default=5, help="runs for a median; five times that when standalone"
    )
    args = parser.parse_args()
    if set(args.cases) - set(CASES) or args.rounds < 1:
        parser.error(f"give cases from {', '.join(CASES)}, and at least one round")
    if not shutil.which("tmux"):
        parser.error("the benchmarks need tmux on PATH")

    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}\n")
    print("| Case | Measured | Target | Met |\n|---|---|---|---|", flush=True)
    missed = False
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        programs = link_system_programs(Path(folder))
        for name in args.cases or CASES:
            for case, measured, target, met in CASES[name](programs, args.rounds):
                missed |= met is False
                word = {True: "yes", False: "MISSED", None: "not run"}[met]
                print(f"| {case} | {measured} | {target} | {word} |", flush=True)
    return int(missed)


sys.exit(main())
