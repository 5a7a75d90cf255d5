"""Imports point one way, and a few rules of the design that the source itself shows."""

import ast
import re
from collections import Counter
from functools import cache
from pathlib import Path

from fmstart.digest.sections import SECTIONS
from fmstart.harnesses import HARNESSES

PROJECT = Path(__file__).parents[1]
SOURCE = sorted((PROJECT / "fmstart").rglob("*.py"))
BACKENDS = sorted((PROJECT / "backends").rglob("*.py"))
# Each imports only from those after it.
LAYERS = """
    pytest_plugin testing cli status api delivery install digest drivers endpoints lock pending process
    home harnesses model
""".split()  # noqa: SIM905


@cache
def nodes(path):
    return list(ast.walk(ast.parse(path.read_text())))


def places_of(strings):
    """Each (file, string) for a literal that is exactly one of `strings`."""
    return [
        (path.relative_to(PROJECT / "fmstart").as_posix(), node.value)
        for path in SOURCE
        for node in nodes(path)
        if isinstance(node, ast.Constant) and node.value in strings
    ]


def imported_layers(path):
    names = set()
    for node in nodes(path):
        if isinstance(node, ast.ImportFrom):
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
    return {name.split(".")[1] for name in names if name.startswith("fmstart.")} - {"__version__"}


def test_each_package_imports_only_from_those_below_it():
    upward = []
    for path in SOURCE:
        if (layer := path.relative_to(PROJECT / "fmstart").parts[0].removesuffix(".py")) != "__init__":
            upward += [
                (path.name, name) for name in imported_layers(path) - set(LAYERS[LAYERS.index(layer) :])
            ]
    assert upward == []


def test_backends_import_nothing_from_fmstart():
    assert BACKENDS
    assert [path.name for path in BACKENDS if imported_layers(path)] == []


def test_nothing_writes_to_the_environment():
    writing = re.compile(
        r"os\.environ(\[[^]]*\] *=[^=]|\.(pop|update|clear|setdefault)\b)|os\.(put|unset)env"
    )
    assert [path.name for path in SOURCE if writing.search(path.read_text())] == []


def test_no_two_classes_share_a_name():
    classes = (node for path in SOURCE + BACKENDS for node in nodes(path) if isinstance(node, ast.ClassDef))
    counts = Counter(node.name.lstrip("_") for node in classes)
    assert [name for name, count in counts.items() if count > 1] == []


def test_a_sections_title_stands_once():
    titles = [section.title for section in SECTIONS.values() if "{" not in section.title]
    # The first lists the sections' Python names. The second reads the headings of a checkout's own script.
    others = "digest/sections/__init__.py", "drivers/script/transcript.py"
    assert sorted(title for file, title in places_of(titles) if file not in others) == sorted(titles)


def test_only_harnesses_knows_a_harness_by_name():
    places = places_of({harness.name for harness in HARNESSES})
    allowed = {("testing/__init__.py", "claude")}  # A documented default, not a branch.
    assert {place for place in places if not place[0].startswith("harnesses/")} <= allowed
    records = re.compile(r"fmstart\.harnesses import .*\b_[A-Z]")
    assert [path.name for path in SOURCE if records.search(path.read_text())] == []


def test_process_has_no_word_of_fleets():
    words = re.compile(
        r"(?i)(?<![a-z])(?<!fmstart\.)"
        r"(?:fleet|firstmate|secondmate|captain|digest|task|harness|agent|home|checkout|backlog|FM_)"
    )
    paths = [path for path in SOURCE if path.parent.name == "process"]
    assert paths and [(path.name, word) for path in paths for word in words.findall(path.read_text())] == []


def test_a_group_that_repeats_possessively_is_atomic():
    """Before 3.11.5, as in Debian 12, Python keeps what a failed last turn of `(?:...)*+` had consumed."""
    pieces = r"\\.|\[\^?\]?(?:\\.|[^]\\])*\]|(\(\?>|\()|(\))((?:[*+?]|\{[\d,]+\})\+)?"
    faulty = []
    for path in SOURCE + BACKENDS:
        for node in nodes(path):
            parts = node.values if isinstance(node, ast.JoinedStr) else [node]
            values = (getattr(part, "value", None) for part in parts)
            text, groups = "".join(value for value in values if isinstance(value, str)), []
            for opening, closing, possessive in re.findall(pieces, text):
                groups += [opening] if opening else []
                if closing and groups and groups.pop() != "(?>" and possessive:
                    faulty.append(f"{path.name}:{node.lineno}")
    assert faulty == []
