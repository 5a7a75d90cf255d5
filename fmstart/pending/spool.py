"""Spools: output that cannot be asked for twice, kept on disk until it has reached the reader."""

import os
from collections.abc import Iterable
from contextlib import suppress

from fmstart.home import files, store
from fmstart.process.command import OUTPUT_LIMIT, output_lines

# A spool's topic is the stage of the digest that prints it. It is removed once that stage has been delivered.
BOOTSTRAP, WAKES, NETWORK = "bootstrap", "wake-queue", "network-checks"
SCRIPT_OUTPUT = "next-step"
"""The last stage, so that all that a checkout's own script printed is kept until the digest is whole."""

UNDELIVERED = "undelivered"
"""Owns the results of detached work that no digest has claimed yet. They lie directly in the store."""


def spool_name(owner: str, topic: str, origin: str) -> str:
    return f"{owner}.{topic}.{origin}{store.TEXT_SUFFIX}"


def origin_of(path: str) -> str:
    return os.path.basename(path).split(".")[2]


def read_lines(path: str) -> list[str]:
    with files.open_regular(path) as file:
        return output_lines(file.read(OUTPUT_LIMIT))


def write_lines(path: str, lines: Iterable[str]) -> None:
    store.write_atomic(path, "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace"))


class Spools:
    """The spools that one owner has in a folder. Renaming one to a new owner is what claims it, once."""

    def __init__(self, folder: str, owner: str) -> None:
        self._folder = folder
        self._owner = owner

    def new(self, topic: str, label: str) -> str:
        return os.path.join(self._folder, spool_name(self._owner, topic, f"{self._owner}-{label}"))

    def paths(self, topic: str = "") -> list[str]:
        """Oldest first."""
        prefix = f"{self._owner}.{topic}." if topic else f"{self._owner}."
        return [
            os.path.join(self._folder, name)
            for name in store.names_in(self._folder)
            if name.startswith(prefix) and name.endswith(store.TEXT_SUFFIX) and name.count(".") == 4
        ]

    def inherited(self, topic: str) -> list[str]:
        return [path for path in self.paths(topic) if not origin_of(path).startswith(self._owner)]

    def adopt(self, paths: Iterable[str]) -> None:
        for path in paths:
            rest = os.path.basename(path).partition(".")[2]
            with suppress(FileNotFoundError):
                os.rename(path, os.path.join(self._folder, f"{self._owner}.{rest}"))
