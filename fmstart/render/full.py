"""The full text: each stage's record as items, under the exact titles that readers rely on."""

from collections.abc import Iterator

from fmstart.model import (
    Bootstrap,
    Context,
    Digest,
    Document,
    Failed,
    Fleet,
    Lock,
    Network,
    Prose,
    Supervision,
    Truncation,
    Wakes,
)
from fmstart.render.fleet import fleet_items
from fmstart.render.wakes import script_items, wake_items
from fmstart.stages import supervision
from fmstart.text import banners, items
from fmstart.text.items import Item, Rank
from fmstart.text.safe import escape, quote

CONTRACT = "READ-ONCE CONTRACT"
_SUBSECTIONS = {"lock": "LOCK", "bootstrap": "BOOTSTRAP", "wake-queue": "WAKE QUEUE"}
_SECTIONS = {
    "supervision-instructions": supervision.TITLE,
    "read-once": CONTRACT,
    "fleet-state": "FLEET STATE",
    "network-checks": "NETWORK CHECKS",
    "context": "CONTEXT",
    "next-step": "NEXT STEP",
}


def title(digest: Digest) -> str:
    return escape(f"SESSION START{' (CONTEXT RE-EMIT)' if digest.reemit else ''} - {digest.home}")


def digest_items(digest: Digest) -> list[Item]:
    found = [items.section(title(digest))]
    for stage in digest.records:
        found += stage_items(digest, stage)
    return [*found, *truncation_items(digest.truncation)]


def stage_items(digest: Digest, stage: str) -> Iterator[Item]:
    record = digest.records[stage]
    heading = _SUBSECTIONS.get(stage) or _SECTIONS[stage]
    if heading.endswith(": "):
        heading += escape(digest.lock.harness) if digest.lock else "unknown"
    if not isinstance(record, Wakes | Fleet):
        yield items.subsection(heading) if stage in _SUBSECTIONS else items.section(heading)

    match record:
        case Failed(cause):
            failure = f'STAGE FAILED: "{stage}" could not finish, so assume nothing about it: {cause}'
            yield items.line(banners.banner_line(failure), "alarm line(s)", heading, Rank.LOCK)
            if stage == "lock":
                yield Item([banners.banner_line(banners.READ_ONLY)])
        case Lock():
            yield from _lock(record, heading)
        case Bootstrap(lines):
            for text in lines or ["(silent - all good)"]:
                rank = Rank.REMARK if text.startswith("BOOTSTRAP_INFO:") else Rank.ACTIONABLE
                yield items.line(escape(text), "bootstrap line(s)", heading, rank)
        case Wakes():
            yield from wake_items(record, digest.fleet)
        case Supervision(_, warnings, lines):
            yield from (items.line(escape(text), "alarm line(s)", heading, Rank.ALARM) for text in warnings)
            yield items.block(list(map(escape, lines)), "supervision instructions", heading, Rank.SUPERVISION)
        case Prose(lines):
            # The compact text has a contract of its own, and this heading tells it where to put it.
            own = stage == "read-once"
            yield (
                Item(lines, heading=heading)
                if own
                else items.block(lines, "next step", heading, Rank.NEXT_STEP)
            )
        case Fleet():
            yield from fleet_items(record)
        case Network(lines, consumed):
            yield from (
                items.line(escape(text), "network line(s)", heading, Rank.ACTIONABLE, consumed)
                for text in lines
            )
        case Context(documents):
            for document in documents:
                shared = (
                    " (read-only in secondmate homes)" if document.name == "data/captain-shared.md" else ""
                )
                yield items.subsection(document.name + shared)
                yield _document(document, document.name + shared, Rank.CONTEXT)


def _document(document: Document, heading: str, rank: Rank) -> Item:
    lines = items.marker(document.state, document.cause) or list(map(quote, document.lines))
    return items.block(lines, f"file, {document.name}", heading, rank)


def _lock(lock: Lock, heading: str) -> Iterator[Item]:
    # The compact text opens with the lock's state and the banner's first lines, so those need no rank.
    if lock.held:
        for text in map(escape, lock.lines):
            plain = text == f"lock acquired: harness pid {lock.pid}"
            yield Item([text]) if plain else items.line(text, "lock line(s)", heading, Rank.LOCK)
    else:
        yield Item([banners.RULE, banners.banner_line(banners.READ_ONLY)])
        cause = banners.banner_line(lock.cause)
        opens_whole = len(cause.encode()) <= banners.CAUSE_ROOM
        yield Item([cause]) if opens_whole else items.line(cause, "lock line(s)", heading, Rank.LOCK)
        advice = [*lock.lines, "Nothing was changed. Do not spawn, steer, merge or repair from this session."]
        yield from (
            items.line(banners.banner_line(text), "lock line(s)", heading, Rank.LOCK) for text in advice
        )
        yield Item([banners.RULE])
    if lock.agents:
        yield items.section(heading := "CURRENT AGENTS.md - INSTRUCTION REFRESH")
        yield items.line(
            "This replaces the AGENTS.md that the session started with.", "lock line(s)", heading, Rank.LOCK
        )
        yield _document(lock.agents, heading, Rank.SUPERVISION)
    if lock.compacted_skills:
        yield items.section(heading := "COMPACTED SKILLS - SUMMARIES ARE VOID")
        lines = [
            "Load each again before you rely on it:",
            *(escape(f"  - {name}") for name in lock.compacted_skills),
        ]
        yield items.block(lines, "list of compacted skills", heading, Rank.SUPERVISION)


def truncation_items(cut: Truncation | None) -> Iterator[Item]:
    if not cut:
        return
    if cut.consumed:
        yield items.subsection(heading := "Printed by the unfinished stages")
        yield from script_items(cut.consumed, heading, {}, once=True)
    yield Item(["", banners.RULE, *banners.truncation_lines(cut)])
    if cut.detail:
        yield items.line(banners.banner_line(f"Cause: {cut.detail}"), "alarm line(s)", "", Rank.LOCK)
    yield Item([banners.RULE])
