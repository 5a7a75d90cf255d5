"""Whether this session holds the fleet lock, and what a compaction has cost it."""

from collections.abc import Iterator

from fmstart.digest import items
from fmstart.digest.items import Item, Rank
from fmstart.digest.schedule import Schedule
from fmstart.digest.sections import Section
from fmstart.digest.sections.context import document_item, read_document
from fmstart.digest.text import Styled, escape, quote
from fmstart.harnesses import named
from fmstart.home import files
from fmstart.lock import advice, marks, shared_server
from fmstart.lock.mutex import find_stuck
from fmstart.model import Digest, Document, Lock

_KIND = "lock line(s)"


def _collect(schedule: Schedule) -> Lock:
    layout, options, caller = schedule.request.layout, schedule.request.options, schedule.request.caller
    # Before the lock, so that it is the file that the session started with.
    starting = options.source == "startup" and not options.reemit
    agents_hash = marks.file_hash(marks.agents_path(layout)) if starting else ""

    claim = schedule.lock()
    other, mutexes = claim.holder, find_stuck(layout)
    lines = [*claim.lines, *(advice.about(other) if other else ()), *map(advice.stuck_line, mutexes)]
    if claim.pid and caller.server and not shared_server.possible_clients(caller):
        lines.append(advice.shared(caller.server, claim.pid))
    agents, skills = _outdated_agents(schedule), _compacted_skills(schedule)
    return Lock(
        claim.held,
        claim.pid,
        claim.harness,
        claim.cause,
        lines,
        other,
        agents,
        skills,
        agents_hash,
        schedule.driver.role(),
        claim.engine,
        claim.confirmed,
    )


def _outdated_agents(schedule: Schedule) -> Document | None:
    request, claim = schedule.request, schedule.claim
    kept = named(claim.harness).keeps_instructions and request.options.source == "compact"
    if kept and marks.agents_drifted(request.layout, claim.pid or request.caller.lock_pid):
        return read_document("AGENTS.md", marks.agents_path(request.layout))
    return None


def _compacted_skills(schedule: Schedule) -> list[str] | None:
    request = schedule.request
    if not named(schedule.claim.harness).summarises_skills or request.options.source != "compact":
        return None
    names = files.split_lines(files.read(request.layout.in_state(".compact-skills")).text)
    return [name.strip() for name in names if name.strip()] or None


def _items(record: Lock, title: str, _digest: Digest) -> Iterator[Item]:
    # The compact text opens with the lock's state and the banner's first lines, so those need no rank.
    if record.held:
        for index, text in enumerate(map(escape, record.lines)):
            usual = record.confirmed and index == 0
            yield Item([Styled(text, "good")]) if usual else items.line(text, _KIND, title, Rank.LOCK)
    else:
        yield from _read_only(record, title)
    if record.engine and not record.engine.usual:
        yield items.line(
            Styled(escape(f"ENGINE: {record.engine.summary}"), "notice"), _KIND, title, Rank.LOCK
        )
    if record.agents:
        yield items.section(title := "CURRENT AGENTS.md - INSTRUCTION REFRESH")
        yield items.line(
            "This replaces the AGENTS.md that the session started with.", _KIND, title, Rank.LOCK
        )
        yield document_item(record.agents, title, Rank.SUPERVISION)._replace(
            must_read="the current AGENTS.md"
        )
    if record.compacted_skills:
        yield items.section(title := "COMPACTED SKILLS - SUMMARIES ARE VOID")
        names = [escape(f"  - {name}") for name in record.compacted_skills]
        lines = ["Load each again before you rely on it:", *names]
        yield items.block(lines, "list of compacted skills", title, Rank.SUPERVISION)
    if record.role:
        yield items.subsection(title := "HOME ROLE")
        yield from (items.line(quote(text), "role line(s)", title, Rank.ALARM) for text in record.role)


def _read_only(record: Lock, title: str) -> Iterator[Item]:
    yield Item([items.RULE, items.banner_line(items.READ_ONLY)])
    cause = items.banner_line(record.cause)
    opens_whole = len(cause.encode()) <= items.CAUSE_ROOM
    yield Item([cause]) if opens_whole else items.line(cause, _KIND, title, Rank.LOCK)
    for text in (
        *record.lines,
        "Nothing was changed. Do not spawn, steer, merge or repair from this session.",
    ):
        yield items.line(items.banner_line(text), _KIND, title, Rank.LOCK)
    yield Item([items.RULE])


LOCK = Section("lock", key="lock", title="LOCK", nested=True, collect=_collect, items=_items)
