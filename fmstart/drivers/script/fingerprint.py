"""Telling whether a checkout's digest script is one that the native driver was compared with.

This is no shell parser. Where it misreads a file it keeps too much, and an unknown script is simply run.
"""

import re
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from fmstart.home import files
from fmstart.home.fallback import without_hand_over
from fmstart.home.layout import DIGEST_SCRIPT, Layout

KNOWN = {
    "f3bbd46700933ee4": "firstmate of August 2026",
    "faf247b9da7135ed": "HelloWorldSungin/firstmate",
    "e659387db4d4f65c": "prajwal-395/firstmate",
}
"""The trees on which `fmstart compare` found that native loses nothing. It prints the line for another."""

_SUBSTITUTION = r"\$\((?>[^()]++|\((?>[^()]++|\([^()]*+\))*+\))*+\)"
_TEXT_OR_COMMENT = (
    r"""(?s)(?P<text>\A\#![^\n]*+|\\.|'[^']*+'"""
    rf"""|"(?>[^"\\$]++|\\.|{_SUBSTITUTION}|\$)*+\""""
    r"""|<<(?<!<<<)-?[ ]*['"\\]?(?P<end>\w+)['"]?.*?\n\t*(?P=end)(?=\n|$))"""
    r"|[ \t]*+(?:(?<![^\s;])\#[^\n]*+)?\n(?>[ \t]*+(?:\#[^\n]*+)?\n)*+"
)
_FUNCTION = r"(?m)^(\w+)\(\) *\{(?:[^\n#]*\} *$|[^\n]*+(?>\n(?!\})[^\n]*+)*+\n\})"
_SOURCED = r"(?m)^[ \t]*(?:\.|source) .*/([\w.-]+\.sh)"
_OUR_LAUNCHER = "export FM_SCRIPT_DIR="


class ScriptCode(NamedTuple):
    code: str
    """The digest script without its comments. Empty if there is none."""
    fingerprint: str
    """The checksum of `code` and of the library code that it reaches."""
    functions: dict[str, str]
    """The code of each library function that it reaches."""
    unreadable: str = ""

    @property
    def known_as(self) -> str:
        """The name of the tree; empty for an unknown script."""
        return KNOWN.get(self.fingerprint, "")

    @property
    def is_digest(self) -> bool:
        """False when the file is missing, holds no code, or is fmstart's own launcher."""
        is_launcher = _OUR_LAUNCHER in self.code and "SESSION START DID NOT RUN" in self.code
        return bool(self.unreadable) or not (is_launcher or re.fullmatch(r"(#!.*)?\s*", self.code))

    def takes(self, flag: str) -> bool:
        """Whether the flag stands in a `case` pattern or a comparison."""
        return bool(re.search(rf"(?<![\w-]){re.escape(flag)}['\"]?(?:=\*)? *[|)\]]", self.code))

    def table_line(self, tree: str) -> str:
        """What to add to `KNOWN` so that this script gets the native engine."""
        return f'    "{self.fingerprint}": "{tree}",'


def of(layout: Layout) -> ScriptCode:
    script = files.read(layout.script(DIGEST_SCRIPT), files.MIB)
    if script.state == "unreadable":
        return ScriptCode("", "", {}, script.cause)
    code = _without_comments(without_hand_over(script.text.encode()).decode())
    defined: dict[str, str] = {}
    reached = [code, *_load_libraries(layout, code, defined, set())]
    functions: dict[str, str] = {}
    # The list grows as it is walked, until it holds every function that is named in it.
    for piece in reached:
        for name in sorted(defined.keys() & re.findall(r"\w+", piece) - functions.keys()):
            functions[name] = _without_comments(defined[name])
            reached.append(functions[name])
    return ScriptCode(code, checksum("\0".join(reached)), functions)


def checksum(code: str) -> str:
    return sha256(code.encode(errors="backslashreplace")).hexdigest()[:16]


def _load_libraries(layout: Layout, code: str, defined: dict[str, str], seen: set[str]) -> Iterator[str]:
    """Yields the code that sourcing each library runs, and adds its functions to `defined`."""

    def set_aside(function: re.Match[str]) -> str:
        defined[function[1]] = defined.get(function[1], "") + function[0]
        return ""

    for name in re.findall(_SOURCED, code):
        if name not in seen:
            seen.add(name)
            text = files.read(layout.script(name), files.MIB).text
            yield (top_level := _without_comments(re.sub(_FUNCTION, set_aside, text)))
            yield from _load_libraries(layout, top_level, defined, seen)


def _without_comments(text: str) -> str:
    """And without blank lines. Strings and here-documents stay as they are."""
    return re.sub(_TEXT_OR_COMMENT, lambda match: match["text"] or "\n", f"{text}\n").lstrip("\n")
