"""Finding each task's verdict in what a script printed, and putting the true one in its place.

Most scripts know only `alive` and `dead`, and a read that we did not catch gave the script's own verdict.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from fmstart.drivers.script import transcript
from fmstart.drivers.script.answers import EndpointRead
from fmstart.model import Block, Endpoint

_LABELLED = r"endpoint[:=] ?(alive|dead|error)\b"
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
    windows = {endpoint.window: task for task, endpoint in endpoints.items() if endpoint.window}
    names = windows | {task: task for task in endpoints}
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
        # In a task's block, only another task's window shows that the line is not about this one.
        among = windows if owner else names
        named = [among[word] for word in _words(line) if word in among]
        if owner and (not named or endpoints[owner].window in _words(line)):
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
    """Each line's number, block and place in it."""
    for first, block in blocks.items():
        if transcript.may_hold_verdicts(block):
            yield from ((first + at, block, at) for at in range(len(block.lines)))


def _words(line: str) -> list[str]:
    """Without the keys of `key=value` pairs."""
    return [word.strip(".:") for word in re.findall(r"[\w.:%@-]++(?!=)", line)]


def _without_quotations(line: str, files_text: str) -> str:
    """Blanks out what the script has copied from the task's meta and status log."""
    for copied in files_text.split("\n"):
        if copied.startswith(line[:100]) and copied:
            return ""
        if len(copied) > len("unknown") and (start := line.find(copied[:100])) >= 0:
            line = line[:start] + " " * len(copied) + line[start + len(copied) :]
    return line
