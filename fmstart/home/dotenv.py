"""`<home>/.env`."""

import os
import re

from fmstart.home import files
from fmstart.home.layout import Layout

LIMIT = files.MIB
# The value is only looked ahead at, so that a quote that is never closed hides no later assignment.
_ASSIGNMENT = r"""(?mx) ^ [ \t]*+ (?:export[ \t]++)? ([^=\n]*+) = [ \t]*+
    (?= " ((?:[^"\\]++|\\[\s\S])*+) " | ' ([^']*+) ' | ["']? (.*) )"""


def path_of(layout: Layout) -> str:
    return os.path.join(layout.home, ".env")


def read(layout: Layout) -> list[tuple[str, str]]:
    """Its assignments, in order. A quoted value can run over several lines."""
    text = "\n".join(files.iter_lines(files.read(path_of(layout), LIMIT).text))
    return [
        (name.strip(), double or single or bare.expandtabs(1).partition(" #")[0].strip())
        for name, double, single, bare in (re.findall(_ASSIGNMENT, text) if text else ())
    ]
