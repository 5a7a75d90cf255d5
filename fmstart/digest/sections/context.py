"""The home's curated memory, each file whole."""

import os
from collections.abc import Iterator

from fmstart.digest import items
from fmstart.digest.items import Item, Rank
from fmstart.digest.schedule import Schedule
from fmstart.digest.sections import Section
from fmstart.digest.text import quote_all, size
from fmstart.home import files
from fmstart.home.layout import CONTEXT_FILES
from fmstart.model import Context, Digest, Document
from fmstart.model.lines import lines_in

_REMARKS = {"data/captain-shared.md": " (shared, main-authoritative, read-only in secondmate homes)"}
_CAPTAINS = ("data/captain.md", "data/captain-shared.md")
_HOLDS = {"data/projects.md": "each project's mode in "}


def read_document(name: str, path: str) -> Document:
    content = files.read(path, files.MIB)
    text = content.text.lstrip("\r\n").rstrip()
    text = text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
    return Document(name, content.state, content.cause, lines_in(text))


def document_item(document: Document, heading: str, rank: Rank) -> Item:
    lines = items.marker(document.state, document.cause) or quote_all(document.lines)
    return items.block(lines, f"file, {document.name}", heading, rank)


def _collect(schedule: Schedule) -> Context:
    data = schedule.request.layout.data
    return Context([read_document(f"data/{name}", os.path.join(data, name)) for name in CONTEXT_FILES])


def _items(record: Context, _title: str, _digest: Digest) -> Iterator[Item]:
    for document in record.files:
        heading = document.name + _REMARKS.get(document.name, "")
        yield items.subsection(heading)
        captains = document.name in _CAPTAINS
        rank = Rank.CAPTAINS_FILE if captains else Rank.CONTEXT
        item = document_item(
            document, heading, Rank.SMALL_FILE if size(document.lines) <= items.SMALL else rank
        )
        holds = "the captain's rules in " if captains else _HOLDS.get(document.name, "")
        yield item._replace(order=(-captains,), must_read=holds + document.name if document.lines else "")


CONTEXT = Section("context", key="context", title="CONTEXT", nested=False, collect=_collect, items=_items)
