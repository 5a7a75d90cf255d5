import subprocess
import sys
from pathlib import Path

import pytest

from tests.soak.lane import COUNTS
from tests.soak.locks import contest
from tests.soak.plan import LOCKS, rounds
from tests.support.world import COMMANDS


def test_a_short_round_counts_nothing(real):
    real("tmux")
    command = [sys.executable, "-m", "tests.soak", "--starts", "24", "--homes", "2", "--verbose"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.splitlines()[-len(COUNTS) :] == [f"{count}: 0" for count in COUNTS]


def test_the_seed_fixes_the_plan():
    assert list(rounds(1, 50)) == list(rounds(1, 100))[: len(list(rounds(1, 50)))] != list(rounds(2, 50))


@pytest.mark.parametrize("checkout", [False, True])
@pytest.mark.parametrize("fault", LOCKS)
def test_each_lock_fault_leaves_one_owner(system_programs, fault, checkout):
    if not (outcome := contest(system_programs, COMMANDS, fault, checkout)):
        pytest.skip("no PID namespaces")
    assert (outcome.owners, outcome.whole) == (1, True), outcome.digests
