"""Fitting a finished digest to its reader's budget and format."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

from fmstart.delivery import hook, pages, saved
from fmstart.delivery.budget import Budget
from fmstart.delivery.compact import Compact, whole_within
from fmstart.delivery.mailbox import Mailbox
from fmstart.delivery.output import hook_reply
from fmstart.delivery.receipts import Outcome
from fmstart.digest import full, items, terminal
from fmstart.digest.items import Item, banner_line
from fmstart.digest.text import clip, escape
from fmstart.drivers.request import Request
from fmstart.home import files
from fmstart.model import Digest
from fmstart.process.deadline import within
from fmstart.process.fork import describe_error


class Fitted(NamedTuple):
    lines: list[str]
    nothing_lost: bool = True
    """Every line that is shown only once is in the text or in the saved digest."""
    outcome: Outcome = "whole"

    @property
    def text(self) -> str:
        return "".join(f"{line}\n" for line in self.lines)


def reply(digest: Digest, request: Request, budget: Budget | None, mailbox: Mailbox | None) -> Fitted:
    """All of stdout, in the format that was asked for. `mailbox` is None where there can be no pages."""
    form, harness = request.options.format, request.caller.harness
    if form == "json":
        from fmstart.digest import as_json

        return Fitted([as_json.dumps(as_json.document(digest)).rstrip()])
    pieces = full.digest_items(digest)
    try:
        fitted = _fit(digest, pieces, request, budget, mailbox) if budget else Fitted(items.lines_of(pieces))
    except Exception as error:
        # A harness that cuts the text shows at least its start, so the warning goes there.
        fault = f"The digest could not be shortened, so your client may cut it: {describe_error(error)}"
        fitted = Fitted([banner_line(fault), *items.lines_of(pieces)], False, "over-cap")
    if form == "text":
        return fitted
    notice = terminal.notice(digest) if harness.shows_notice and form == request.caller.kind else ""
    return fitted._replace(lines=[hook_reply(form, fitted.text, notice).rstrip()])


def _fit(
    digest: Digest, pieces: list[Item], request: Request, budget: Budget, mailbox: Mailbox | None
) -> Fitted:
    if whole := whole_within(budget, pieces):
        return Fitted(whole)
    path, saved_as = _save(digest, pieces, request)
    installed: set[str] = set()
    if mailbox:
        with suppress(TimeoutError):
            installed = within(partial(hook.installed_pages, request))

    compose = partial(Compact, digest, pieces, saved_as)
    outcome: Outcome
    if mailbox and (carriers := mailbox.carriers(installed)):
        # The pages are sent first, so that the compact text can say what became of them.
        cap = request.caller.harness.caps.raised if carriers == [hook.REST] else budget.size
        room = budget.less(pages.PAGE_LINE_ROOM)
        compact, rest = pages.divide(partial(compose, room), len(carriers), cap)
        if unclaimed := mailbox.hand_over(dict(zip(carriers, rest.texts, strict=False)), digest):
            compact = compose(room)
        outcome = "lost-pages" if unclaimed else "whole" if rest.whole else "few-pages"
        page_line = pages.first_page_line(rest, unclaimed) if rest.texts else ""
        lines = compact.lines(page_line, paged=bool(rest.texts) and outcome == "whole")
    elif (target := request.caller.harness.rest) and hook.REST in installed:
        compact, outcome = compose(budget.less(pages.PAGE_LINE_ROOM)), "lost-pages"
        lines = compact.lines(pages.skipped_hook_line(target.file))
    else:
        compact, outcome = compose(budget), "compact"
        lines = compact.lines()
    only_in_the_file = any(item.once for _, item in compact.left_out())
    return Fitted(lines, not only_in_the_file or (bool(path) and saved.keep_long(path)), outcome)


def _save(digest: Digest, pieces: list[Item], request: Request) -> tuple[str, str]:
    """The full text's path, which is empty if saving failed, and what the reader is told in either case."""
    try:
        path = within(partial(saved.save, request.layout, digest.mode != "read-only", items.text_of(pieces)))
    except OSError as error:
        cause = clip(escape(files.cause_of(error)), 100)
        return "", f"not saved ({cause}); `fm-session-start --read-only --max-bytes 0` prints it"
    return path, path
