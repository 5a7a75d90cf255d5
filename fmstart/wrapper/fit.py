"""Fitting the text to its reader."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

from fmstart.home import files
from fmstart.model import Digest
from fmstart.process.fork import describe_error
from fmstart.process.patience import within
from fmstart.render import full, pages
from fmstart.render.compact import Compact
from fmstart.request import Request
from fmstart.text import items
from fmstart.text.banners import banner_line
from fmstart.text.items import Item
from fmstart.text.safe import clip, escape
from fmstart.wrapper import mailbox, saved
from fmstart.wrapper.mailbox import Mailbox

SMALLEST_BUDGET = 2_000


class Fitted(NamedTuple):
    lines: list[str]
    safe: bool = True
    """Every line that is shown only once is in the text or in the saved digest."""

    @property
    def text(self) -> str:
        return "".join(f"{line}\n" for line in self.lines)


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


def fit(digest: Digest, request: Request, budget: int, hooks: Mailbox | None) -> Fitted:
    """`hooks` is None for a start that can have no pages."""
    pieces = full.digest_items(digest)
    try:
        fitted = _fit(digest, pieces, request, budget, hooks)
    except Exception as error:
        # A harness that cuts the text shows at least its start, so the warning goes there.
        fault = f"The digest could not be shortened, so your client may cut it: {describe_error(error)}"
        fitted = Fitted([banner_line(fault), *items.lines_of(pieces)], safe=False)
    return fitted


def _fit(digest: Digest, pieces: list[Item], request: Request, budget: int, hooks: Mailbox | None) -> Fitted:
    text = items.text_of(pieces)
    if not budget or len(text.encode()) <= budget:
        return Fitted(items.lines_of(pieces))

    page_count = 0
    with suppress(TimeoutError):
        page_count = within(partial(mailbox.installed_pages, request.layout, request.caller)) if hooks else 0
    room = budget - (pages.PAGE_LINE_ROOM if page_count else 0)
    try:
        path = within(partial(saved.save, request.layout, digest.mode != "read-only", text))
        where = path
    except OSError as error:
        cause = clip(escape(files.cause_of(error)), 100)
        path, where = "", f"not saved ({cause}); `fm-session-start --read-only --max-bytes 0` prints it"
    compact = Compact(digest, pieces, where, room)
    safe = not any(item.once for _, item in compact.left_out()) or (bool(path) and saved.keep_long(path))

    page_line = ""
    if hooks and page_count and (rest := pages.paginate(compact, page_count, budget)).texts:
        page_line = pages.first_page_line(rest, hooks.hand_over(rest.texts))
    return Fitted(compact.lines(page_line), safe)
