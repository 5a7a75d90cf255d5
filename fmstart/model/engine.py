"""Who ran a checkout's start, and what its own script printed if that did."""

from typing import Literal, NamedTuple

Level = Literal["", "section", "subsection", "task"]
"""The empty one is for lines under no heading."""


class Engine(NamedTuple):
    name: Literal["native", "script"]
    reason: str
    """Completes "native, because ..."."""
    skipped: str = ""
    """What the script would have done otherwise than the native driver did."""
    usual: bool = False
    """The native driver, on a script that it covers. The digest then says nothing of it."""

    @property
    def summary(self) -> str:
        return f"{self.name}, because {self.reason}" + (f"; SKIPPED: {self.skipped}" if self.skipped else "")


class Block(NamedTuple):
    """A heading that the script printed, with its lines up to the next."""

    level: Level
    title: str
    lines: list[str]
    verdicts: list[tuple[str, str]]
    """Those of its lines that give an endpoint's verdict, each after its task's id."""
    whole: bool = True
    """False for the one that the script was printing when it stopped."""


class ScriptOutput(NamedTuple):
    stages: dict[str, list[Block]]
    """In the script's order."""


_RENAMED = {
    "In-flight tasks": "Work under way",
    "Public commitments awaiting delivery": "Public commitments",
}


def heading_key(level: Level, title: str) -> str:
    """What stays of a heading when its explanation is reworded. An older title gives today's."""
    if level == "task":
        return title
    key = title.partition(" (")[0].partition(" - ")[0].strip()
    return _RENAMED.get(key, key)
