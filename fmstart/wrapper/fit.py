"""Fitting the text to its reader."""

from contextlib import suppress
from typing import NamedTuple

from fmstart.home import files
from fmstart.model import Digest
from fmstart.render import full, pages
from fmstart.render.compact import Compact
from fmstart.stages.start import Request
from fmstart.text import items
from fmstart.text.safe import clip, escape
from fmstart.wrapper import mailbox, saved

SMALLEST_BUDGET = 2_000


class Fitted(NamedTuple):
    text: str
    safe: bool = True
    """Every line that is shown only once is in the text or in the saved digest."""


def budget_of(request: Request) -> int:
    """In UTF-8 bytes; 0 for none."""
    options, caller = request.options, request.caller
    if options.format == "json":
        return 0
    if (asked := request.settings.max_bytes if options.max_bytes is None else options.max_bytes) is not None:
        return asked and max(asked, SMALLEST_BUDGET)
    if options.source is not None:
        return caller.harness.caps.hook
    return caller.harness.caps.tool if caller.under_harness else 0


def fit(digest: Digest, request: Request, budget: int, cancelled: bool) -> Fitted:
    has_pages = request.options.source is not None and not cancelled
    page_count = mailbox.installed_pages(request.layout, request.caller) if has_pages else 0
    fitted = _fit(digest, request, budget, page_count)
    if page_count:
        with suppress(OSError):
            mailbox.Mailbox(request.caller).sign_off()
    return fitted


def _fit(digest: Digest, request: Request, budget: int, page_count: int) -> Fitted:
    pieces = full.digest_items(digest)
    text = items.text_of(pieces)
    if not budget or len(text.encode()) <= budget:
        return Fitted(text)

    room = budget - (pages.PAGE_LINE_ROOM if page_count else 0)
    try:
        path = saved.save(request.layout, digest.mode != "read-only", text)
        where = path
    except OSError as error:
        cause = clip(escape(files.cause_of(error)), 100)
        path, where = "", f"not saved ({cause}); `fm-session-start --read-only --max-bytes 0` prints it"
    compact = Compact(digest, pieces, where, room)
    safe = not any(item.once for _, item in compact.left_out()) or (bool(path) and saved.keep_long(path))

    page_line = ""
    if page_count and (rest := pages.paginate(compact, page_count, budget)).texts:
        try:
            unclaimed = mailbox.Mailbox(request.caller).hand_over(rest.texts)
        except OSError:
            unclaimed = len(rest.texts)
        page_line = pages.first_page_line(rest, unclaimed)
    return Fitted("\n".join(compact.lines(page_line)) + "\n", safe)
