"""Saving the full text for a reader that was given the compact one."""

import os
from binascii import crc32
from collections.abc import Iterator
from contextlib import suppress

from fmstart.home import store
from fmstart.home.layout import Layout
from fmstart.home.store import Store
from fmstart.process.deadline import within

KEPT = 10
KEPT_DAYS = 30
_KEEP = ".keep"
"""Added to a digest's name, names an empty file that keeps it for KEPT_DAYS."""
_LONGEST_PATH = 300
"""Bytes. The path must fit whole into the smallest budget."""


def _folders(layout: Layout, locked: bool) -> Iterator[str]:
    if locked:
        with suppress(OSError):
            yield Store.of(layout.state).ensure("digests")
    yield Store.temporary().ensure(f"digests-{crc32(os.fsencode(layout.home)):08x}")


def save(layout: Layout, locked: bool, text: str) -> str:
    """Returns the path. Raises OSError."""
    name = f"{store.stamp()}-{store.token()}{store.TEXT_SUFFIX}"
    failure = OSError("no folder has a short enough path")
    for folder in _folders(layout, locked):
        path = os.path.join(folder, name)
        if path.isprintable() and len(path.encode()) <= _LONGEST_PATH:
            _prune(folder)
            try:
                store.write_atomic(path, text.encode())
                return path
            except OSError as error:
                failure = error
    raise failure


def keep_long(path: str) -> bool:
    """For a digest that holds lines which can be read nowhere else. False if that could not be noted."""
    try:
        within(lambda: store.write_atomic(path + _KEEP, b""))
    except OSError:
        return False
    return True


def _prune(folder: str) -> None:
    store.remove_stale_temporaries(folder)
    paths = [
        os.path.join(folder, name) for name in store.names_in(folder) if name.endswith(store.TEXT_SUFFIX)
    ]
    ordinary = sorted((path for path in paths if not os.path.exists(path + _KEEP)), key=store.age_of)
    expired = [path for path in paths if store.age_of(path) > KEPT_DAYS * 86400]
    for path in (*ordinary[KEPT - 1 :], *expired):
        store.remove(path)
        store.remove(path + _KEEP)
