"""What a checkout's digest script printed: cut at its headings, and sorted into the digest's stages."""

from collections.abc import Callable

from fmstart.model import Block
from fmstart.model.engine import heading_key

TOPIC = "next-step"
"""The last stage's, so that the spool stays until the whole digest has been delivered."""
FIRST_STAGE = "lock"
_TASK_LISTS = ("Work under way", "Orphan status logs")
_RULE, _SUBRULE = "=" * 80, "-" * 80
_STAGES = {
    "BOOTSTRAP": "bootstrap",
    "WAKE QUEUE": "wake-queue",
    "SUPERVISION OPERATING INSTRUCTIONS": "supervision-instructions",
    "READ-ONCE CONTRACT": "read-once",
    "FLEET STATE": "fleet-state",
    "NETWORK CHECKS": "network-checks",
    "CONTEXT": "context",
    "NEXT STEP": "next-step",
}
"""By the heading that opens each."""
_SHOWN_ONCE = {"BOOTSTRAP", "WAKE QUEUE", "NETWORK CHECKS"}
_PRINTED_AGAIN = {
    *(_STAGES.keys() - _SHOWN_ONCE),
    *_TASK_LISTS,
    *("SESSION START", "LOCK", "HOME ROLE", "CURRENT AGENTS.md", "AFK", "Public commitments"),
    *(f"data/{name}.md" for name in ("backlog", "projects", "secondmates", "captain", "captain-shared")),
    "data/learnings.md",
}


def key(block: Block) -> str:
    return heading_key(block.level, block.title)


def blocks(lines: list[str], copied: Callable[[Block], str] = lambda _: "") -> list[Block]:
    """Every line is in a block or in its heading, but for the blank ones that end a block.

    `copied` gives the text of the file that a block shows. What is in there is no heading, however it looks.
    """
    found = [Block("", "", [])]
    lists_tasks, at = False, 0
    while at < len(lines):
        block, size = _heading(lines[at : at + 3], lists_tasks)
        if block and "\n".join(lines[at : at + size]) not in copied(found[-1]):
            found.append(block)
            lists_tasks = block.level == "task" or key(block) in _TASK_LISTS
            at += size
        else:
            found[-1].lines.append(lines[at])
            at += 1
    for block in found:
        while block.lines and not block.lines[-1].strip():
            block.lines.pop()
    return found if found[0].lines else found[1:]


def _heading(lines: list[str], lists_tasks: bool) -> tuple[Block | None, int]:
    """The block that these lines open, and how many of them its heading takes."""
    first, second, third = [*lines, "", ""][:3]
    if first == third == _RULE and second.strip():
        return Block("section", second, []), 3
    if second == _SUBRULE and first.strip():
        return Block("subsection", first, []), 2
    if lists_tasks and first.startswith("--- ") and first.endswith(" ---"):
        return Block("task", first[4:-4], []), 1
    return None, 0


def by_stage(found: list[Block]) -> dict[str, list[Block]]:
    """In the script's order. A block that opens no new stage stays with the one before it."""
    stages: dict[str, list[Block]] = {(stage := FIRST_STAGE): []}
    for block in found:
        if block.level != "task" and (opened := _STAGES.get(key(block), stage)) not in stages:
            stages[stage := opened] = []
        stages[stage].append(block)
    return stages


def awaits_verdict(block: Block) -> bool:
    """Whether a script that has printed this much is reading an endpoint. Some print a line a task."""
    if block.level == "task":
        return not any(line.startswith(("endpoint: ", "status tail")) for line in block.lines)
    return key(block) == _TASK_LISTS[0]


def shown_once(lines: list[str]) -> list[str]:
    """What another start may not print again. That includes every block that we do not know."""
    kept = [block for block in blocks(lines) if block.level != "task" and key(block) not in _PRINTED_AGAIN]
    return [line for block in kept if block.lines for line in (f"[{block.title or 'top'}]", *block.lines)]
