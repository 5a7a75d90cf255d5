"""The full text: each section's items, under the exact titles that readers rely on."""

from collections.abc import Iterator

from fmstart.digest import items
from fmstart.digest.items import Item, Rank
from fmstart.digest.sections import SECTIONS
from fmstart.digest.sections.wake_queue import script_items
from fmstart.digest.text import escape
from fmstart.model import Digest, Failed, Truncation
from fmstart.process.fork import describe_error


def title(digest: Digest) -> str:
    return escape(f"SESSION START{' (CONTEXT RE-EMIT)' if digest.reemit else ''} - {digest.home}")


def digest_items(digest: Digest) -> list[Item]:
    stages = [item for stage in digest.records for item in stage_items(digest, stage, short_forms=True)]
    return [items.section(title(digest)), *stages, *closing_items(digest)]


def stage_items(digest: Digest, stage: str, short_forms: bool = False) -> list[Item]:
    """What can be shown as soon as that stage has finished."""
    return [] if _is_scripts(digest) else _own_items(digest, stage, short_forms)


def closing_items(digest: Digest) -> list[Item]:
    """What can be shown only at the end. A script's text is, since its order is not that of our stages."""
    text: list[Item] = []
    if _is_scripts(digest):
        from fmstart.digest.script_text import script_text  # Off the native path.

        text = script_text(
            digest, {stage: _own_items(digest, stage) for stage in digest.records}, title(digest)
        )
    return [*text, *_truncation_items(digest.truncation)]


def _is_scripts(digest: Digest) -> bool:
    return bool(digest.lock and digest.lock.engine and digest.lock.engine.name == "script")


def _own_items(digest: Digest, stage: str, short_forms: bool = True) -> list[Item]:
    """A record that cannot be shown is marked as failed in the digest, so that its spools are kept."""
    section, record = SECTIONS[stage], digest.records[stage]
    heading = section.title.replace("{harness}", escape(digest.lock.harness) if digest.lock else "unknown")
    head = items.subsection(heading) if section.nested else items.section(heading)
    items_of = section.items if short_forms else section.full_items or section.items
    if not isinstance(record, Failed):
        try:
            return [head, *items_of(record, heading, digest)]
        except Exception as error:
            digest.records[stage] = record = Failed(describe_error(error))
    failure = f'STAGE FAILED: "{stage}" could not finish, so assume nothing about it: {record.cause}'
    alarm = items.line(items.banner_line(failure), "alarm line(s)", heading, Rank.LOCK)
    return [head, alarm, *([Item([items.banner_line(items.READ_ONLY)])] if stage == "lock" else [])]


def _truncation_items(cut: Truncation | None) -> Iterator[Item]:
    if not cut:
        return
    if cut.consumed:
        yield items.subsection(heading := "Printed by the unfinished stages")
        yield from script_items(cut.consumed, heading, {}, once=True)
    yield Item(["", items.RULE, *items.truncation_lines(cut)])
    if cut.detail:
        yield items.line(items.banner_line(f"Cause: {cut.detail}"), "alarm line(s)", "", Rank.LOCK)
    yield Item([items.RULE])
