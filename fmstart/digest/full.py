"""The full text: each section's items, under the exact titles that readers rely on."""

from collections.abc import Iterator

from fmstart.digest.sections import SECTIONS
from fmstart.digest.text import banners, items
from fmstart.digest.text.items import Item, Rank
from fmstart.digest.text.safe import escape
from fmstart.digest.text.scripts import script_items
from fmstart.model import Digest, Failed, Truncation
from fmstart.process.fork import describe_error


def title(digest: Digest) -> str:
    return escape(f"SESSION START{' (CONTEXT RE-EMIT)' if digest.reemit else ''} - {digest.home}")


def digest_items(digest: Digest) -> list[Item]:
    found = [items.section(title(digest))]
    for stage in digest.records:
        found += stage_items(digest, stage)
    return [*found, *truncation_items(digest.truncation)]


def stage_items(digest: Digest, stage: str) -> list[Item]:
    own = _own_items(digest, stage)
    if not (printed := digest.printed.get(stage)):
        return own
    from fmstart.digest.weave import weave  # Off the fast path.

    return weave(own, list(printed), digest)


def _own_items(digest: Digest, stage: str) -> list[Item]:
    """A record that cannot be shown is marked as failed in the digest, so that its spools are kept."""
    section, record = SECTIONS[stage], digest.records[stage]
    heading = section.title.replace("{harness}", escape(digest.lock.harness) if digest.lock else "unknown")
    head = items.subsection(heading) if section.nested else items.section(heading)
    if not isinstance(record, Failed):
        try:
            return [head, *section.items(record, heading, digest)]
        except Exception as error:
            digest.records[stage] = record = Failed(describe_error(error))
    failure = f'STAGE FAILED: "{stage}" could not finish, so assume nothing about it: {record.cause}'
    alarm = items.line(banners.banner_line(failure), "alarm line(s)", heading, Rank.LOCK)
    return [head, alarm, *([Item([banners.banner_line(banners.READ_ONLY)])] if stage == "lock" else [])]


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
