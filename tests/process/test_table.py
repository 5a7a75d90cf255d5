import os

import psutil

from fmstart.process import table


def test_pid_0_is_left_out_of_the_table(monkeypatch):
    """macOS lists it, and to getpgid and getsid it means the caller."""
    real = psutil.Process.__init__
    monkeypatch.setattr(psutil, "pids", lambda: [0, os.getpid()])
    monkeypatch.setattr(psutil.Process, "__init__", lambda self, pid: real(self, pid or 1))
    assert list(table.snapshot()) == [os.getpid()]


def test_a_snapshot_can_pass_over_the_sessions_that_were_there_before(world):
    before = world.shell()
    elsewhere = table.other_sessions()
    after = world.shell()
    found = table.snapshot(elsewhere)
    assert (before.pid in found, after.pid in found, os.getpid() in found) == (False, True, True)
