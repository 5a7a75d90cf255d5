"""Fitting the text to its reader."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from fmstart.delivery import pages, registration, saved
from fmstart.delivery.budget import Budget
from fmstart.delivery.compact import Compact, whole_within
from fmstart.delivery.mailbox import Mailbox
from fmstart.delivery.receipts import Outcome
from fmstart.digest import full, items
from fmstart.digest.items import Item, banner_line
from fmstart.digest.text import clip, escape
from fmstart.drivers.request import Request
from fmstart.home import files
from fmstart.model import Digest
from fmstart.process.deadline import within
from fmstart.process.fork import describe_error


class Fitted(NamedTuple):
    lines: list[str]
    safe: bool = True
    """Every line that is shown only once is in the text or in the saved digest."""
    outcome: Outcome = "whole"

    @property
    def text(self) -> str:
        return "".join(f"{line}\n" for line in self.lines)


def fit(digest: Digest, request: Request, budget: Budget | None, hooks: Mailbox | None) -> Fitted:
    """`hooks` is None for a start that can have no pages."""
    pieces = full.digest_items(digest)
    try:
        return _fit(digest, pieces, request, budget, hooks) if budget else Fitted(items.lines_of(pieces))
    except Exception as error:
        # A harness that cuts the text shows at least its start, so the warning goes there.
        fault = f"The digest could not be shortened, so your client may cut it: {describe_error(error)}"
        return Fitted([banner_line(fault), *items.lines_of(pieces)], safe=False, outcome="over-cap")


def _fit(
    digest: Digest, pieces: list[Item], request: Request, budget: Budget, hooks: Mailbox | None
) -> Fitted:
    if whole := whole_within(budget, pieces):
        return Fitted(whole)

    try:
        path = within(partial(saved.save, request.layout, digest.mode != "read-only", items.text_of(pieces)))
        where = path
    except OSError as error:
        cause = clip(escape(files.cause_of(error)), 100)
        path, where = "", f"not saved ({cause}); `fm-session-start --read-only --max-bytes 0` prints it"

    installed: set[str] = set()
    with suppress(TimeoutError):
        installed = (
            within(partial(registration.pages, request.layout, request.caller.harness, request.env))
            if hooks
            else set()
        )
    compose = partial(Compact, digest, pieces, where)
    if hooks and (carriers := hooks.carriers(installed)):
        cap = request.caller.harness.caps.raised if carriers == [registration.REST] else budget.size
        compact, lines, outcome = _with_pages(compose, budget, hooks, carriers, cap)
    else:
        rest = request.caller.harness.rest
        note = pages.skipped_hook_line(rest.file) if rest and registration.REST in installed else ""
        compact = compose(budget.less(pages.PAGE_LINE_ROOM if note else 0))
        lines, outcome = compact.lines(note), "lost-pages" if note else "compact"
    safe = not any(item.once for _, item in compact.left_out()) or (bool(path) and saved.keep_long(path))
    return Fitted(lines, safe, outcome)


def _with_pages(
    compose: Callable[..., Compact], budget: Budget, hooks: Mailbox, carriers: list[str], cap: int
) -> tuple[Compact, list[str], Outcome]:
    """Sends the pages first, so that the compact text can say what became of them."""
    room = budget.less(pages.PAGE_LINE_ROOM)
    compact, rest = pages.divide(partial(compose, room), len(carriers), cap)
    if unclaimed := hooks.hand_over(dict(zip(carriers, rest.texts, strict=False))):
        compact = compose(room)
    page_line = pages.first_page_line(rest, unclaimed) if rest.texts else ""
    outcome: Outcome = "lost-pages" if unclaimed else "whole" if rest.whole else "few-pages"
    return compact, compact.lines(page_line, paged=bool(rest.texts) and outcome == "whole"), outcome
