"""Imports point one way, and a few rules of the design that the source itself shows."""

import ast
import re
from pathlib import Path

PROJECT = Path(__file__).parents[1]
SOURCE = sorted((PROJECT / "fmstart").rglob("*.py"))
# Each imports only from those after it.
LAYERS = """
    pytest_plugin testing cli status api delivery install digest drivers endpoints lock pending process
    home harnesses model
""".split()  # noqa: SIM905


def imported_layers(path):
    names = set()
    for node in ast.walk(ast.parse(path.read_text())):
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
    modules = list((PROJECT / "backends").rglob("*.py"))
    assert modules
    assert [path.name for path in modules if imported_layers(path)] == []


def test_nothing_writes_to_the_environment():
    writing = re.compile(
        r"os\.environ(\[[^]]*\] *=[^=]|\.(pop|update|clear|setdefault)\b)|os\.(put|unset)env"
    )
    assert [path.name for path in SOURCE if writing.search(path.read_text())] == []
