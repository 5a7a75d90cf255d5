"""`<home>/.env`."""

import os
import re

from fmstart.home import files
from fmstart.home.layout import Layout

_LIMIT = files.MIB
# The value is only looked ahead at, so that a quote that is never closed hides no later assignment.
_ASSIGNMENT = r"""(?mx) ^ [ \t]*+ (?:export[ \t]++)? ([^=\n]*+) = [ \t]*+
    (?= " ((?:[^"\\]++|\\[\s\S])*+) " | ' ([^']*+) ' | ` ([^`]*+) ` | ["'`]? ((?:.*\\\n)*+.*) )"""


def load(layout: Layout) -> files.Content:
    # A virtual environment can have that name too.
    path = os.path.join(layout.home, ".env")
    return files.Content("absent") if os.path.isdir(path) else files.read(path, _LIMIT)


def read(layout: Layout) -> list[tuple[str, str]]:
    """Its assignments, in order. A value can run over several lines, in quotes or after a backslash."""
    text = "\n".join(files.iter_lines(load(layout).text))
    return [
        (name.strip(), double or single or ticked or bare.expandtabs(1).partition(" #")[0].strip())
        for name, double, single, ticked, bare in (re.findall(_ASSIGNMENT, text) if text else ())
    ]
