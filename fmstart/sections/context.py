"""The home's curated memory, each file whole."""

import os
from collections.abc import Iterator

from fmstart.home import files
from fmstart.model import Context, Digest, Document
from fmstart.schedule import Schedule
from fmstart.sections.section import Section
from fmstart.text import items
from fmstart.text.items import Item, Rank
from fmstart.text.safe import quote

NAMES = ("projects.md", "secondmates.md", "captain.md", "captain-shared.md", "learnings.md")
_REMARKS = {"data/captain-shared.md": " (read-only in secondmate homes)"}


def read_document(name: str, path: str) -> Document:
    content = files.read(path, files.MIB)
    return Document(
        name, content.state, content.cause, files.split_lines(content.text.lstrip("\r\n").rstrip())
    )


def document_item(document: Document, heading: str, rank: Rank) -> Item:
    lines = items.marker(document.state, document.cause) or list(map(quote, document.lines))
    return items.block(lines, f"file, {document.name}", heading, rank)


def _collect(schedule: Schedule) -> Context:
    data = schedule.request.layout.data
    return Context([read_document(f"data/{name}", os.path.join(data, name)) for name in NAMES])


def _items(record: Context, _title: str, _digest: Digest) -> Iterator[Item]:
    for document in record.files:
        heading = document.name + _REMARKS.get(document.name, "")
        yield items.subsection(heading)
        yield document_item(document, heading, Rank.CONTEXT)


SECTION = Section("context", key="context", title="CONTEXT", nested=False, collect=_collect, items=_items)
