"""The home's curated memory, each file whole."""

import os

from fmstart.home import files
from fmstart.model import Context, Document
from fmstart.stages.start import Start

NAMES = ("projects.md", "secondmates.md", "captain.md", "captain-shared.md", "learnings.md")


def read_document(name: str, path: str) -> Document:
    content = files.read(path, files.MIB)
    return Document(
        name, content.state, content.cause, files.split_lines(content.text.lstrip("\r\n").rstrip())
    )


def run(start: Start) -> Context:
    return Context([read_document(f"data/{name}", os.path.join(start.layout.data, name)) for name in NAMES])
