"""Marking the commands of a job, so that one is found even when it has no parent, group or session of ours.

The mark is a variable. macOS hides the environment of its own programs, bash among them, but not their
sockets, so the commands also inherit a socket whose name is the mark.
"""

import fcntl
import os
import socket
from collections.abc import MutableMapping
from contextlib import suppress

import psutil

from fmstart.process.scope import MARKER
from fmstart.process.table import GONE

_PREFIX = "fmstart-run="
_LOWEST_DESCRIPTOR = 20
"""Above those that shell scripts choose for themselves."""


def mark_commands(marker: str, env: MutableMapping[str, str]) -> None:
    """Mark each command that this process starts with `env`."""
    env[MARKER] = marker
    for folder in (env.get("TMPDIR") or "/tmp", "/tmp"):
        with suppress(OSError), socket.socket(socket.AF_UNIX) as named:
            named.bind(path := os.path.join(folder, _PREFIX + marker.replace("/", ",")))
            # The socket keeps its name without the file.
            os.unlink(path)
            fcntl.fcntl(named, fcntl.F_DUPFD, _LOWEST_DESCRIPTOR)
            return


def marker_of(pid: int) -> str:
    """Empty for a process that has none."""
    with suppress(*GONE):
        process = psutil.Process(pid)
        with suppress(psutil.AccessDenied):
            if env := process.environ():
                return env.get(MARKER, "")
        for connection in process.net_connections("unix"):
            if (name := os.path.basename(str(connection.laddr))).startswith(_PREFIX):
                return name.removeprefix(_PREFIX).replace(",", "/")
    return ""
