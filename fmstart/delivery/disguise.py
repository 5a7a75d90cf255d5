"""Keeping firstmate's scripts from taking fmstart for the harness.

They walk up the process tree and match names in command lines, so an interpreter under /home/pi/ or a home
under .claude/ would make them write our own short-lived pid into the lock. Where our command line could
match, the process is replaced by one whose command line says nothing.
"""

import json
import os
import sys
from contextlib import suppress

from fmstart.home.layout import Layout
from fmstart.home.settings import RESUME, Options
from fmstart.lock.harness import mentions_harness


def shed_harness_names(layout: Layout, options: Options) -> None:
    """Returns only if nothing had to be done, or nothing could be."""
    if not mentions_harness([sys.executable, *sys.orig_argv]):
        return
    folder, name = os.path.split(sys.executable)
    with suppress(OSError):
        back = os.open(".", os.O_RDONLY)
        os.set_inheritable(back, True)
        try:
            # Python finds its environment by its own argv[0], so that must stay a path that leads to it.
            os.chdir(folder)
            argv = [f"./{name}", "-P", "-c", "import fmstart.cli.entry as e; e.resume()"]
            os.execve(argv[0], argv, {**os.environ, RESUME: json.dumps([back, layout, options])})
        finally:
            os.fchdir(back)
            os.close(back)


def restore() -> tuple[Layout, Options]:
    back, layout, options = json.loads(os.environ[RESUME])
    os.fchdir(back)
    os.close(back)
    return Layout(*layout), Options(*options)
