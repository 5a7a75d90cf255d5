"""The text of a start that the checkout's own script ran: its blocks in its order, and our notes.

Our sections only lend their ranks and short forms, so that the text can be fitted to a budget. What a
section says ahead of its first subheading, and the script did not, is a note. A whole section of ours is
shown only where the script stopped before it.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from fmstart.digest import items
from fmstart.digest.items import Form, Item, Lean, Rank
from fmstart.digest.sections.fleet_state import FLEET_STATE, endpoint_lines
from fmstart.digest.sections.fleet_state.backlog import BACKLOG
from fmstart.digest.sections.instructions import NEXT_STEP, READ_ONCE
from fmstart.digest.sections.lock import LOCK
from fmstart.digest.sections.wake_queue import WAKE_QUEUE, script_items
from fmstart.digest.text import Styled, clip, escape, quote, size, style_of
from fmstart.model import Block, Digest, Prose, Wakes
from fmstart.model.sections import Level, heading_key

_MARKERS = ("ABSENT", "(present, empty)", "(none)")
_LINE_BY_LINE = ("lock", "bootstrap", "wake-queue", "network-checks")
"""The stages that open with what other scripts printed. Each such line stands alone, and is no file's."""
_ALWAYS_NOTED = ("lock", "bootstrap", "fleet-state", "next-step")
"""The notes of these stages are shown even if the script has no such stage."""
_MUST_READ = "what only the checkout's script prints"
_PASSAGE = "passage(s) of the checkout's script"

_Key = tuple[bool, str]
_Parts = dict[_Key, list[Item]]
"""A section's items, cut at its headings. Each part opens with its heading."""


def wake_lines(wakes: Wakes) -> list[str]:
    """What the script gets as the drain's output."""
    return items.lines_of(WAKE_QUEUE.items(wakes._replace(clear=False), "", Digest("", False)))


def script_text(digest: Digest, sections: Mapping[str, list[Item]], title: str) -> list[Item]:
    """`sections` has our own items for each stage. `title` has been printed already."""
    return list(_Text(digest, sections, title).items())


class _Text:
    def __init__(self, digest: Digest, sections: Mapping[str, list[Item]], title: str) -> None:
        self._digest, self._title = digest, title
        self._sections = {stage: _cut_at_headings(own) for stage, own in sections.items()}
        self._parts = {key: part for parts in self._sections.values() for key, part in parts.items()}
        self._blocks = [block for blocks in digest.printed.values() for block in blocks]
        self._lines = {escape(line) for block in self._blocks for line in block.lines}
        self._tasks = {task.id: task for task in digest.fleet.tasks} if digest.fleet else {}
        self._section_title = ""
        self._task_blocks = {block.title: block for block in self._blocks if block.level == "task"}

    def items(self) -> Iterator[Item]:
        printed, cut = self._digest.printed, self._digest.truncation
        hosts = {stage: self._host(stage) for stage in self._sections}
        for stage, blocks in printed.items():
            for block in blocks:
                noted = [each for each, host in hosts.items() if host is block]
                yield from self._block(block, stage, noted)
        shown = {_key(block.level, block.title) for block in self._blocks if block.whole}
        for stage, parts in self._sections.items():
            opening, *rest = parts.items()
            is_unfinished = not printed or bool(cut and (stage not in printed or stage == cut.stage))
            if not hosts[stage]:
                yield from opening[1] if is_unfinished else self._notes(stage, placed=False)
            yield from (item for key, part in rest if is_unfinished and key not in shown for item in part)

    def _opening(self, stage: str) -> list[Item]:
        """Our items of the stage, from below its heading to its first subheading."""
        return next(iter(self._sections[stage].values()))[1:]

    def _host(self, stage: str) -> Block | None:
        """The block that gets the stage's notes."""
        blocks = self._digest.printed.get(stage, [])
        if stage == "lock":
            return next(
                (block for block in blocks if block.title == LOCK.title), blocks[0] if blocks else None
            )
        if stage == "wake-queue" and (wakes := self._digest.wakes) and wakes.via == "drain":
            # A fork may print what we gave it as the drain's output under a heading of its own.
            given = {line for item in self._opening(stage) if item.forms for line in item.lines}
            others = [block for block in self._blocks if block.level != "task" and given & {*block.lines}]
            blocks = [*others, *blocks]
        return blocks[0] if blocks else None

    def _notes(self, stage: str, placed: bool = True) -> Iterator[Item]:
        record = self._digest.records[stage]
        has_banner = stage == "lock" and any("READ-ONLY SESSION" in line for line in self._lines)
        for item in self._opening(stage):
            is_said = bool(item.lines) and all(line in self._lines or not line for line in item.lines)
            is_all_clear = stage != "lock" and [*map(style_of, item.lines)] == ["good"]
            is_prose = isinstance(record, Prose) and item.lines == record.lines
            is_empty = not (item.lines or item.lean)
            if is_said or is_all_clear or is_prose or is_empty or (has_banner and not item.forms):
                continue
            is_urgent = item.once or any(form.rank <= Rank.LOCK for form in item.forms)
            if placed or is_urgent or stage in _ALWAYS_NOTED:
                yield item
        if stage == "fleet-state":
            yield from self._doubts_not_shown()

    def _doubts_not_shown(self) -> Iterator[Item]:
        """For a script that has other words for a verdict, so that we could not correct it."""
        corrected = {task for block in self._blocks for task, _ in block.verdicts}
        for task in self._tasks.values() if not self._digest.truncation else ():
            state, window, note = task.endpoint.state, task.endpoint.window, task.endpoint.note
            if window and state in ("error", "unknown") and task.id not in corrected:
                text = f"endpoint note: {task.id} is {state}, whatever else is shown for it: {note}"
                yield items.line(
                    Styled(escape(text), "notice"), "finding(s)", FLEET_STATE.title, Rank.FINDING
                )

    def _block(self, block: Block, stage: str, noted: list[str]) -> Iterator[Item]:
        """`noted` are the stages whose notes follow it."""
        own = self._parts.get(_key(block.level, block.title), [])
        if block.level == "task" and own:
            yield self._task(block, own[0])
            return
        if block.level and block.title != self._title:
            yield _heading(block)
            self._section_title = _short(block.title) if block.level == "section" else self._section_title
        heading = _short(block.title) if block.title != self._title else ""
        if by_line := [each for each in noted if each in _LINE_BY_LINE]:
            yield from self._line_by_line(block, by_line, heading)
        elif block.verdicts:
            yield from self._one_line_tasks(block)
        elif any(map(str.strip, block.lines)):
            item = self._whole(block, stage if noted else "", own, heading)
            if block.title == BACKLOG:
                item = item._replace(lean=Lean(self._without_rows_of_tasks(block.lines)))
            yield item
        elif block.level == "section" and not own and heading:
            # The title may be all that the section has to say.
            yield items.reworded(items.block(items.NONE.lines, _PASSAGE, heading, Rank.SMALL_FILE), [])
        for each in noted:
            yield from self._notes(each)

    def _line_by_line(self, block: Block, stages: list[str], heading: str) -> Iterator[Item]:
        own: dict[str, deque[Item]] = defaultdict(deque)
        for item in (item for stage in stages for item in self._opening(stage) if len(item.lines) == 1):
            own[item.lines[0]].append(item)
        for line in map(escape, block.lines):
            if own[line]:
                yield own[line].popleft()
            elif "wake-queue" in stages or not line.strip("●━ "):
                yield from script_items([line], heading, {}, once=True)
            else:
                text = Styled(line, "banner" if line.startswith("●") else "")
                yield items.line(text, _PASSAGE, heading, Rank.ACTIONABLE, once=True)

    def _whole(self, block: Block, opens_stage: str, own: list[Item], heading: str) -> Item:
        """Shown whole or not at all."""
        is_prose = opens_stage in ("supervision-instructions", "read-once", "next-step")
        lines = list(map(escape, block.lines)) if is_prose else _set_off(block.lines)
        ranked = [item for item in own[1:] if item.forms]
        kind = f"section, {clip(escape(heading_key(block.level, block.title)), 60)}" if heading else _PASSAGE
        if opens_stage == "read-once":
            return items.block(lines, kind, READ_ONCE.title, Rank.CONTEXT)
        if opens_stage == "next-step" and size(lines) <= items.SMALL:
            return items.block(lines, kind, NEXT_STEP.title, Rank.NEXT_STEP)
        if ranked and opens_stage not in ("fleet-state", "next-step"):
            least = max(ranked, key=lambda item: item.forms[0].rank)
            item = items.block(lines, least.kind if len(ranked) == 1 else kind, heading, least.forms[0].rank)
            return item._replace(order=least.order, must_read=least.must_read)
        # Nothing is known of this block, so it ranks with the captain's files, and as printed only once.
        item = items.block(
            lines, kind, heading, Rank.SMALL_FILE if size(lines) <= items.SMALL else Rank.CAPTAINS_FILE
        )
        if block.level == "task" or (block.level == "subsection" and self._section_title):
            item = item._replace(heading=self._section_title, subheading=heading)
        return item._replace(once=not own, must_read=_MUST_READ)

    def _without_rows_of_tasks(self, lines: list[str]) -> list[str]:
        """tasks-axi lists a row as fields with commas. A task's short block may already give them all."""
        kept: list[str] = []
        for is_told, run in groupby(lines, self._is_told_by_task):
            rows = list(run)
            kept += [f"  ({len(rows)} row(s): see the tasks under way)"] if is_told else _set_off(rows)
        return kept

    def _is_told_by_task(self, row: str) -> bool:
        name = row.partition(",")[0].strip()
        task, block, own = self._tasks.get(name), self._task_blocks.get(name), self._parts.get((True, name))
        if not (task and task.title and block and own and self._task(block, own[0]).lean is own[0].lean):
            return False
        told = {name, "in_flight", task.meta.get("kind"), task.meta.get("project", "").rpartition("/")[2]}
        fields = row.strip().replace(task.title, "", 1).replace('"', "").split(",")
        return set(fields) <= {*told, "", "none", "-"}

    def _task(self, block: Block, own: Item) -> Item:
        name = _heading(block).lines
        task = self._tasks.get(block.title)
        meta = task.meta_lines if task else []
        verdicts = [line for _, line in block.verdicts]
        caption = next(
            (line for line in block.lines if line.startswith("status tail") and line not in meta), ""
        )
        lines, copied = [], []
        for line in block.lines:
            if line in verdicts or (task and line == endpoint_lines(task.endpoint)[0] and line not in meta):
                lines += self._verdict(block.title, line)
            elif line and line == caption:
                lines.append(Styled(escape(line), "dim"))
                caption = ""
            else:
                lines.append(quote(line))
                copied.append(line)
        # Our short block for a page can stand in only where the script shows what we would.
        orphans = self._digest.fleet.orphans if self._digest.fleet else []
        log = task or next((orphan for orphan in orphans if orphan.id == block.title), None)
        is_usual = log and copied == [*meta, *log.status_tail]
        return own._replace(lines=[*name, *lines], lean=own.lean if is_usual else Lean(lines, (name[-1],)))

    def _one_line_tasks(self, block: Block) -> Iterator[Item]:
        verdicts = deque(block.verdicts)
        for line in block.lines:
            task = verdicts.popleft()[0] if verdicts and verdicts[0][1] == line else ""
            if task in self._tasks:
                own, lines = self._parts[True, task][0], self._verdict(task, line)
                forms = own.forms[0], Form(own.forms[-1].rank, lines)
                yield own._replace(lines=lines, forms=forms, lean=None, opens=None)
            elif line.strip():
                yield items.line(quote(line), _PASSAGE, self._section_title, Rank.HEALTHY_DETAIL)
            else:
                yield Item([line])

    def _verdict(self, task: str, line: str) -> list[str]:
        """The script's line, with the cause of a doubt or a remark."""
        if task not in self._tasks:
            return [escape(line)]
        endpoint = self._tasks[task].endpoint
        ours, *notes = endpoint_lines(endpoint)
        plain = rf"endpoint: {endpoint.state} \(backend=\S* window={re.escape(endpoint.window)}\)"
        text = re.sub(plain, lambda _: ours, escape(line), count=1)
        if ours not in text and endpoint.note:
            notes = [Styled(escape(f"endpoint note: {endpoint.note}"), "notice")]
        return [Styled(text, style_of(ours)), *notes]


def _key(level: Level, title: str) -> _Key:
    return level == "task", heading_key(level, title)


def _cut_at_headings(own: Sequence[Item]) -> _Parts:
    parts: _Parts = {}
    part: list[Item] = []
    for item in own:
        if item.opens:
            part = parts[_key(*item.opens)] = []
        part.append(item)
    return parts


def _heading(block: Block) -> Item:
    if block.level == "task":
        return Item(["", Styled(f"--- {escape(block.title)} ---", "title")])
    return items.section(block.title) if block.level == "section" else items.subsection(escape(block.title))


def _set_off(lines: list[str]) -> list[str]:
    """The lines may come from any file, so they are marked where they could pass for the digest's own."""
    return lines if len(lines) == 1 and lines[0] in _MARKERS else list(map(quote, lines))


def _short(title: str) -> str:
    return clip(escape(title), items.LONGEST_HEADING)
