"""Usage: killed.py N ARGUMENT... Runs `fmstart`, which is killed just before its Nth change to the disk."""

import os
import signal
import sys

from fmstart.cli.entry import operator

CHANGES = {"os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.chmod", "os.truncate"}
left, pid, wrote = int(sys.argv.pop(1)), os.getpid(), False


def count(event, args):
    global left, wrote
    writes = event in CHANGES or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR))
    # A fork runs git, which may change the index.
    if os.getpid() == pid and (writes or (wrote and event == "os.fork")):
        wrote = bool(writes)
        left -= 1
        if not left:
            os.kill(pid, signal.SIGKILL)


sys.dont_write_bytecode = True
sys.addaudithook(count)
operator()
