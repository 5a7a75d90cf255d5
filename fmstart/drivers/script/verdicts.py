"""Finding each task's verdict in what a script printed, and putting the true one in its place.

Most scripts know only `alive` and `dead`, and a read that we did not catch gave the script's own verdict.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from fmstart.drivers.script.answers import EndpointRead
from fmstart.model import Block, Endpoint

_LABELLED = r"endpoint: (alive|dead|error) \("
_NEARBY = 3
"""A verdict that names no task comes within so many lines of its read."""


def has_any(blocks: Mapping[int, Block]) -> bool:
    return any(re.search(_LABELLED, line) for block in blocks.values() for line in block.lines)


def correct(
    blocks: Mapping[int, Block],
    reads: Sequence[EndpointRead],
    endpoints: Mapping[str, Endpoint],
    text_of: Callable[[str], str],
) -> None:
    """Changes the blocks, which are keyed by their first line's number. `text_of` gives a task's files."""
    names = {endpoint.window: task for task, endpoint in endpoints.items()} | {
        task: task for task in endpoints
    }
    unplaced: dict[str, EndpointRead] = {}
    to_come = list(reversed(reads))
    for number, block, at in _lines(blocks):
        if block.level == "section" and not at:
            unplaced.clear()
        while to_come and to_come[-1].line <= number:
            read = to_come.pop()
            unplaced[read.task] = read
        if not re.search(r"(?i)alive|dead|error", line := block.lines[at]):
            continue
        owner = block.title if block.level == "task" and block.title in endpoints else ""
        if not (bare := _without_quotations(line, text_of(owner)) if owner else line):
            continue
        named = [names[word] for word in _words(bare) if word in names]
        if owner and (not named or endpoints[owner].window in _words(bare)):
            named = [owner]
        nearby = (read.task for read in reversed(unplaced.values()) if number < read.line + _NEARBY)
        if not (task := next(iter(named or nearby), None)):
            continue
        bare = _without_quotations(bare, text_of(task))
        verdict = re.search(_LABELLED, bare)
        if not verdict and task in unplaced:
            verdict = re.search(rf"(?i)(?<![\w/-])({unplaced[task].told})(?![\w/-])", bare)
        if verdict:
            start, end = verdict.span(1)
            state = endpoints[task].state
            block.lines[at] = line[:start] + (state.upper() if line[start].isupper() else state) + line[end:]
            block.verdicts.append((task, block.lines[at]))
            unplaced.pop(task, None)


def _lines(blocks: Mapping[int, Block]) -> Iterator[tuple[int, Block, int]]:
    """Each line's number, block and place in it. A block that shows a file has no verdicts."""
    for first, block in blocks.items():
        if not block.title.startswith("data/"):
            yield from ((first + at, block, at) for at in range(len(block.lines)))


def _words(line: str) -> list[str]:
    return [word.strip(".:") for word in re.findall(r"[\w.:%@-]+", line)]


def _without_quotations(line: str, files_text: str) -> str:
    """Blanks out what the script has copied from the task's meta and status log."""
    for copied in files_text.split("\n"):
        if copied.startswith(line[:100]) and copied:
            return ""
        if len(copied) > len("unknown") and (start := line.find(copied[:100])) >= 0:
            line = line[:start] + " " * len(copied) + line[start + len(copied) :]
    return line
