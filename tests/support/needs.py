"""What a test does on a machine that lacks a program."""

import os
import shutil


def need(program):
    """The program's path. Without it the test skips, or in CI fails."""
    if not (path := shutil.which(program)):
        import pytest  # The soak and the benchmarks use this module without it.

        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path
