"""Finding each task's verdict in what a script printed, and putting the true one in its place.

Most scripts know only `alive` and `dead`, and a read that we did not catch gave the script's own verdict.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from fmstart.drivers.script import transcript
from fmstart.drivers.script.answers import EndpointRead
from fmstart.model import Block, Endpoint

_LABELLED = r"endpoint[:=] ?(alive|dead|error)\b"
_FIELD = r"(?i)(?:\t|  |[|:=(\[,] ?|^\S+ )(alive|dead)(?![\w/-]| \w)"
"""A verdict that stands alone, in a list of tasks whose reads we did not catch."""
_NEARBY = 3
"""A verdict that names no task comes within so many lines of its read."""


def has_any(blocks: Mapping[int, Block]) -> bool:
    return any(
        re.search(_LABELLED, line) or (transcript.lists_tasks(block) and re.search(_FIELD, line))
        for block in blocks.values()
        for line in block.lines
    )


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
        may_be_total = not (to_come or block.level == "task" or _named_in(line, names))
        if may_be_total and (recounted := _recount(line, reads, endpoints, text_of)):
            block.lines[at] = recounted
            continue
        owner = block.title if block.level == "task" and block.title in endpoints else ""
        if not (bare := _without_quotations(line, text_of(owner)) if owner else line):
            continue
        # In a task's block, only another task's window shows that the line is not about this one.
        named = _named_in(line, windows if owner else names)
        if owner and (not named or owner in named):
            named = [owner]
        if not (tasks := named or _just_read(unplaced.values(), number, bare)):
            continue
        bare = _without_quotations(bare, text_of(task := tasks[0]))
        verdict = re.search(_LABELLED, bare)
        if not verdict and task in unplaced:
            verdict = re.search(_word(unplaced[task].told), bare)
        elif not verdict and named and not reads and transcript.lists_tasks(block):
            verdict = re.search(_FIELD, bare)
        if not verdict:
            continue
        # A word that stands for several tasks, as in `alive: a b`, is right for some of them.
        is_labelled = bool(named) and verdict.re.pattern == _LABELLED
        if is_labelled or len(tasks) == 1 or _named_in(bare[: verdict.start(1)], names) == [task]:
            block.lines[at] = _with_state(line, verdict.span(1), endpoints[task])
            block.verdicts.append((task, block.lines[at]))
            unplaced.pop(task, None)
    placed = {task for block in blocks.values() for task, _ in block.verdicts}
    # From the end, since a line that is added moves those after it.
    for read in reversed(reads):
        if read.task not in placed and endpoints[read.task].state != read.told:
            _mark_doubt(blocks, read, endpoints[read.task], names, text_of)
            placed.add(read.task)


def _recount(
    line: str, reads: Sequence[EndpointRead], endpoints: Mapping[str, Endpoint], text_of: Callable[[str], str]
) -> str:
    """The line without the doubtful tasks in its count of the living. Empty if it has no such count."""
    told_alive = {read.task for read in reads if read.told == "alive"}
    doubts = Counter(endpoints[task].state for task in sorted(told_alive))
    alive, number = doubts.pop("alive", 0), rf"(?<![\w/.-])({len(told_alive)})"
    count = rf"(?i)\balive[:=] *{number}\b|{number}(?:(?:/| of )\d+)?(?: [a-z()]+){{0,2}} alive\b"
    if not doubts or not (match := re.search(count, line)):
        return ""
    if any(match[0] not in _without_quotations(line, text_of(read.task)) for read in reads):
        return ""
    start, end = match.span(match.lastindex or 0)
    others = ", ".join(f"{many} {state}" for state, many in doubts.items())
    return f"{line[:start]}{alive}{line[end : match.end()]} (and {others}){line[match.end() :]}"


def _just_read(reads: Iterable[EndpointRead], number: int, line: str) -> list[str]:
    """The tasks that a line which names none could be about."""
    nearby = (read for read in reads if number < read.line + _NEARBY)
    return [read.task for read in nearby if re.search(_word(read.told), line)]


def _mark_doubt(
    blocks: Mapping[int, Block],
    read: EndpointRead,
    endpoint: Endpoint,
    names: Mapping[str, str],
    text_of: Callable[[str], str],
) -> None:
    """Where the task has no word of its own to correct: in its block, or beside the next use of its name."""
    name = rf"(?<![\w/.-]){re.escape(read.task)}(?![\w/-]|\.\w)(?:\W{{1,3}}{_word(read.told)})?"
    for first, block in blocks.items():
        if first + len(block.lines) < read.line or not transcript.may_hold_verdicts(block):
            continue
        start = max(0, read.line - first)
        if block.level == "task" and block.title == read.task:
            line = f"endpoint: {endpoint.state} (backend={endpoint.backend} window={endpoint.window})"
            block.lines.insert(start, line)
            block.verdicts.append((read.task, line))
            return
        for at, line in enumerate(block.lines[start:] if block.level != "task" else (), start):
            quotable = "\n".join(map(text_of, _named_in(line, names)))
            if match := re.search(name, _without_quotations(line, quotable)):
                marked = f"{line[: match.end()]} (endpoint: {endpoint.state}){line[match.end() :]}"
                block.lines[at] = new = _with_state(line, match.span(1), endpoint) if match[1] else marked
                block.verdicts[:] = [(task, new if old == line else old) for task, old in block.verdicts]
                return


def _with_state(line: str, span: tuple[int, int], endpoint: Endpoint) -> str:
    start, end = span
    return line[:start] + (endpoint.state.upper() if line[start].isupper() else endpoint.state) + line[end:]


def _word(verdict: str) -> str:
    return rf"(?<![\w/-])((?i:{verdict}))(?![\w/-])"


def _named_in(line: str, names: Mapping[str, str]) -> list[str]:
    """The tasks, in order. The key of a `key=value` pair names none."""
    words = (word.strip(".:") for word in re.findall(r"[\w.:%@-]++(?!=)", line))
    return list(dict.fromkeys(names[word] for word in words if word in names))


def _lines(blocks: Mapping[int, Block]) -> Iterator[tuple[int, Block, int]]:
    """Each line's number, block and place in it."""
    for first, block in blocks.items():
        if transcript.may_hold_verdicts(block):
            yield from ((first + at, block, at) for at in range(len(block.lines)))


def _without_quotations(line: str, files_text: str) -> str:
    """Blanks out what the script has copied from the task's meta and status log."""
    for copied in files_text.split("\n"):
        if copied.startswith(line[:100]) and copied:
            return ""
        if len(copied) > len("unknown") and (start := line.find(copied[:100])) >= 0:
            line = line[:start] + " " * len(copied) + line[start + len(copied) :]
    return line
