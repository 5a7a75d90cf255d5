"""What a checkout's digest script printed: cut at its headings, and sorted into the digest's stages."""

from collections import Counter
from collections.abc import Callable

from fmstart.model import Block
from fmstart.model.sections import heading_key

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
"""The stages, by the heading that opens each."""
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


def lists_tasks(block: Block) -> bool:
    return block.level == "task" or key(block) in _TASK_LISTS


def blocks(lines: list[str]) -> list[Block]:
    return list(numbered_blocks(lines, lambda _: "").values())


def numbered_blocks(lines: list[str], copied: Callable[[Block], str]) -> dict[int, Block]:
    """By the number of their first line. Only the blank lines that end a block are dropped.

    `copied` gives the text of the file that a block shows. What is in there is no heading, however it looks.
    """
    numbered = {0: (current := Block("", "", [], []))}
    among_tasks, at = False, 0
    passed: Counter[str] = Counter()
    while at < len(lines):
        block, size = _heading(lines[at : at + 3], among_tasks)
        heading = "\n".join(lines[at : at + size])
        if block and passed[heading] >= copied(current).count(heading):
            at += size
            numbered[at] = current = block
            among_tasks = lists_tasks(block)
            passed.clear()
        else:
            passed[heading] += 1
            current.lines.append(lines[at])
            at += 1
    for block in numbered.values():
        while block.lines and not block.lines[-1].strip():
            block.lines.pop()
    return {number: block for number, block in numbered.items() if block.level or block.lines}


def _heading(lines: list[str], among_tasks: bool) -> tuple[Block | None, int]:
    """The block that these lines open, and how many of them its heading takes."""
    first, second, third = [*lines, "", ""][:3]
    if first == third == _RULE and second.strip():
        return Block("section", second, [], []), 3
    if second == _SUBRULE and first.strip():
        return Block("subsection", first, [], []), 2
    if among_tasks and first.startswith("--- ") and first.endswith(" ---"):
        return Block("task", first[4:-4], [], []), 1
    return None, 0


def by_stage(printed: list[Block]) -> dict[str, list[Block]]:
    """In the script's order. A block that opens no new stage stays with the one before it."""
    stages: dict[str, list[Block]] = {(stage := FIRST_STAGE): []}
    for block in printed:
        if block.level != "task" and (opened := _STAGES.get(key(block), stage)) not in stages:
            stages[stage := opened] = []
        stages[stage].append(block)
    return stages


def may_hold_verdicts(block: Block) -> bool:
    """Not a file, nor what another of the checkout's scripts printed."""
    name = key(block)
    return block.level == "task" or name == "FLEET STATE" or not (name in _STAGES or name.startswith("data/"))


def shown_once(lines: list[str]) -> list[str]:
    """What another start may not print again. That includes every block that we do not know."""
    kept = [block for block in blocks(lines) if block.level != "task" and key(block) not in _PRINTED_AGAIN]
    return [line for block in kept if block.lines for line in (f"[{block.title or 'top'}]", *block.lines)]
