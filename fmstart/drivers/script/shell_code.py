"""Reaching the shell code of a checkout's digest script, past the line that hands over to fmstart."""

import os
import signal
from collections.abc import Mapping, Sequence

from fmstart.home import files
from fmstart.home.fallback import PAST, past_the_hand_over
from fmstart.home.layout import DIGEST_SCRIPT, Layout
from fmstart.process import table
from fmstart.process.fork import IGNORED_BY_PYTHON


def become(layout: Layout, arguments: Sequence[str], env: Mapping[str, str]) -> None:
    """Replace this process with it. Raises OSError."""
    argv = [layout.script(DIGEST_SCRIPT), *arguments]
    for number in IGNORED_BY_PYTHON:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    kept = {name: value for name, value in env.items() if name != "FM_SCRIPT_DIR"}
    os.execve(argv[0], argv, past_the_hand_over(kept))


def is_running(env: Mapping[str, str]) -> bool:
    """Whether the shell code is what called us. Running it again would never end."""
    pid = files.whole_number(env.get(PAST, ""))
    return bool(pid and table.identify(pid))
