"""Reaching the shell code of a checkout's digest script, past the line that hands over to fmstart."""

import os
import re
import signal
from collections.abc import Mapping, Sequence

from fmstart.home import files
from fmstart.home.fallback import PAST, past_the_hand_over
from fmstart.home.layout import DIGEST_SCRIPT, Layout
from fmstart.process import table
from fmstart.process.fork import IGNORED_BY_PYTHON

HAND_OVER = r"(?m)^if .* # fmstart-hand-over.*\n?"
_SKIPPING_ONE_EXEC = 'exec() { unset -f exec; unset FM_SCRIPT_DIR; }; . "$0"'


def always_hands_over(layout: Layout) -> bool:
    """The line that 0.1.0 wrote has no way past it: it ends in an unconditional `exec` of fmstart."""
    line = re.search(HAND_OVER, files.read(layout.script(DIGEST_SCRIPT), files.MIB).text)
    return bool(line and PAST not in line[0])


def command(layout: Layout, arguments: Sequence[str]) -> list[str]:
    """To be run in `fallback.past_the_hand_over`'s environment."""
    path = layout.script(DIGEST_SCRIPT)
    if always_hands_over(layout):
        return ["/usr/bin/env", "bash", "-c", _SKIPPING_ONE_EXEC, path, *arguments]
    return [path, *arguments]


def become(layout: Layout, arguments: Sequence[str], env: Mapping[str, str]) -> None:
    """Replace this process with it. Raises OSError."""
    argv = command(layout, arguments)
    for number in IGNORED_BY_PYTHON:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    kept = {name: value for name, value in env.items() if name != "FM_SCRIPT_DIR"}
    os.execve(argv[0], argv, past_the_hand_over(kept))


def is_running(env: Mapping[str, str]) -> bool:
    """Whether the shell code is what called us. Running it again would never end."""
    pid = files.whole_number(env.get(PAST, ""))
    return bool(pid and table.identify(pid))
