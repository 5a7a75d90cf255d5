"""A user whom limits apply to, and whose processes nobody else's are counted with."""

import contextlib
import os
import random
import subprocess
from types import SimpleNamespace

import psutil


def own_user(world):
    """Give the world's files to an unused id, and return it for `world.shell`. None unless we are root."""
    if os.geteuid():
        return None
    number = random.SystemRandom().randrange(40_000, 60_000)
    subprocess.run(
        ["chown", "-hR", f"{number}:{number}", world.home, world.tmp, world.env["HOME"]], check=True
    )
    return SimpleNamespace(pw_uid=number, pw_gid=number)


def processes_of(harness):
    """What counts towards the limit on processes of the harness's user."""
    uid, count = psutil.Process(harness.pid).uids().real, 0
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error):
            if (process := psutil.Process(pid)).uids().real == uid:
                count += process.num_threads() if psutil.LINUX else 1
    return count
