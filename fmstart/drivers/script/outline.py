"""What a shell script does, as a set of names: all that is left once its comments and prose are taken out.

This is no shell parser. Where it misreads a script it finds names that nobody knows, which is the safe side.
"""

import re
from typing import Literal, NamedTuple

from fmstart.model.engine import heading_key

Kind = Literal["stage", "section", "script", "file", "notice", "text", "variable", "word"]
KINDS: tuple[Kind, ...] = ("stage", "section", "script", "file", "notice", "text", "variable", "word")
"""The most telling first."""


class Part(NamedTuple):
    kind: Kind
    name: str


_SUBSTITUTION = r"\$\((?:[^()]++|\((?:[^()]++|\([^()]*+\))*+\))*+\)"
_NOT_CODE = (
    r"""(?s)\\.|\#(?<![^\s;]\#)[^\n]*+(?:\n[ \t]*+\#[^\n]*+)*+|'([^']*+)'"""
    rf"""|"((?:[^"\\$]++|\\.|{_SUBSTITUTION}|\$)*+)\""""
    r"""|<<(?<!<<<)-?[ ]*(['"\\]?)(\w+)['"]?([^\n]*+)(.*?)\n\t*\4(?=\n|$)"""
)
_NOTICE = r"(?m)^(?:\\n)*([A-Z][A-Z_ -]{3,}):"
_PROSE = "\0"
_EXPANSION = r"\$(?:\w+|\{[^}]*\})"
_FOLDERS = {"SCRIPT_DIR": "bin/", "STATE": "state/", "DATA": "data/", "CONFIG": "config/"}
_ROOTS = ("FM_HOME", "FM_ROOT")


def outline(script: str) -> set[Part]:
    quoted: list[str] = []
    parts: set[Part] = set()
    code = _code_of(script.replace("\\\n", " "), quoted, parts)
    stage = ""
    # At the margin, a line of prose is printed at every start.
    for name, text in re.findall(r"\n(?:[ \t]*stage ([\w-]+)|((?:printf|echo|cat) *\0))", code):
        stage = name or stage
        parts.add(Part("text", stage) if text else Part("stage", stage))

    everything = " ".join([code, *quoted])
    parts |= {
        _path(*found) for found in set(re.findall(r"\$\{?(\w+)\}?/((?:[\w.*/-]|\$\{\w+\}|\$)+)", everything))
    }
    defined = set(re.findall(r"\b(\w++)(?:\+?=|\(\)| in )", code))
    defined.update(" ".join(re.findall(r"(?:local|read) ([^\n;|]*)", code)).split())
    # A variable of firstmate's is a setting, or a message to another script, wherever it is set.
    variables = {*re.findall(r"\$\{?([A-Za-z]\w*)", everything)} - defined
    variables.update(re.findall(r"FM_\w+", everything))
    parts |= {Part("variable", name) for name in variables}

    code = re.sub(r"\$[\w{][^\s;|&()]*|(?:stage|echo) [^\n;|&>$()]*", " ", code)
    words = set(re.findall(r"[\w./~-]+", code)) - defined - variables
    return parts | {Part("word", word) for word in words if word.strip("0123456789./-")}


def _code_of(text: str, quoted: list[str], parts: set[Part]) -> str:
    """The text less its comments, with a mark for each piece of prose.

    Strings that expand something are added to `quoted`, and headings and notices to `parts`.
    """

    def replace(found: re.Match[str]) -> str:
        single, double, literal, _, rest, document = found.groups()
        if not (inside := single or double or document):
            return " " if found[0][0] in "#\\" else ""
        commands = _code_of(rest, quoted, parts) if rest else ""
        if not single and not literal and "$" in inside:
            if "$(" in inside:
                calls = re.findall(_SUBSTITUTION, inside)
                commands += "".join(f";{_code_of(call[1:], quoted, parts)};" for call in calls)
                inside = re.sub(_SUBSTITUTION, "", inside)
            quoted.append(inside)
        if text.endswith("section ", 0, found.start()):
            if title := heading_key("section", re.sub(_EXPANSION, "", inside)):
                parts.add(Part("section", title))
            return commands
        if " " not in inside and "\\" not in inside and "%" not in inside and not document:
            return inside + commands
        parts.update(Part("notice", name) for name in re.findall(_NOTICE, inside))
        return (_PROSE if " " in inside.strip() else " ") + commands

    return re.sub(_NOT_CODE, replace, text)


def _path(folder: str, rest: str) -> Part:
    path = ("" if folder in _ROOTS else _FOLDERS.get(folder, "*/")) + re.sub(_EXPANSION, "*", rest)
    return Part("script", path[4:]) if path.startswith("bin/") else Part("file", path.rstrip("."))
