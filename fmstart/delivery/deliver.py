"""The wrapper: one session start, from its options to its last byte.

`collect` runs the digest child under the bound. Without a budget the text streams out as it comes. With one,
`fit` cuts it into a compact text and pages, and `mailbox` hands the pages to their hooks. Whatever goes
wrong, the reader gets a banner. What only a hook or a budget needs is imported only then.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeVar

from fmstart.delivery.budget import Budget, budget_of
from fmstart.delivery.collect import Run
from fmstart.delivery.output import Output, ProgressLine, emit, hook_reply
from fmstart.digest import full, items, terminal
from fmstart.digest.items import Item, banner_line, truncation_lines
from fmstart.digest.sections import SECTIONS
from fmstart.drivers.request import AskRemoteHomes, Request
from fmstart.home import files, settings
from fmstart.home.layout import Layout
from fmstart.home.settings import Options
from fmstart.lock import marks
from fmstart.lock.harness import ancestors
from fmstart.model import Bootstrap, Digest, Truncation
from fmstart.process.deadline import within
from fmstart.process.fork import describe_error
from fmstart.process.signals import CANCELLING, Latch

if TYPE_CHECKING:
    from fmstart.delivery.mailbox import Mailbox
    from fmstart.delivery.receipts import Outcome

T = TypeVar("T")


def read_or_end(read: Callable[[], T], options: Options) -> T:
    """For what has to be read before there is a digest child. If it hangs, the process ends with a banner."""
    bound = settings.load().timeout
    try:
        return within(read, bound)
    except TimeoutError as error:
        emit(1, _only_a_banner(options.home or "", options, "bound", str(error)))
        os._exit(os.EX_OK)


def start(layout: Layout, options: Options, ask_remote_homes: AskRemoteHomes) -> int:
    try:
        request = Request.of(layout, options)._replace(ask_remote_homes=ask_remote_homes)
        if options.source is None and not _called_by_a_hook(request):
            _deliver(request, None)
        else:
            # The caller decides, because Copilot also runs the hook that a checkout has for Claude Code.
            form = request.caller.harness.reply_form if options.format == "text" else options.format
            options = options._replace(source=options.source or "", format=form)
            _deliver_from_hook(request._replace(options=options))
    except Exception as error:
        # A harness drops the output of a hook that fails, so even our own fault ends in a banner and 0.
        emit(1, _only_a_banner(layout.home, options, "died", describe_error(error)))
    return os.EX_OK


def _called_by_a_hook(request: Request) -> bool:
    """Some checkouts' hooks, and those written by hand, pass no `--source`."""
    if not request.caller.under_harness:
        return False
    # Claude Code gives this variable to hooks, and not to the agent's commands.
    if (pages := request.caller.harness.pages) and pages.project_variable in request.env:
        return True
    scripts = (os.path.basename(word) for command in ancestors() for word in command.argv[:2])
    return any(script.startswith("fm-sessionstart-") and script.endswith(".sh") for script in scripts)


def _deliver_from_hook(request: Request) -> None:
    from fmstart.delivery import hook, receipts
    from fmstart.delivery.mailbox import Mailbox

    if adapted := read_or_end(partial(hook.adapt, request), request.options):
        began = time.time()
        digest, outcome = _deliver(adapted, Mailbox(adapted.caller) if adapted.caller.pids else None)
        with suppress(OSError):
            within(partial(receipts.leave, adapted, outcome, began, digest.mode != "read-only"))


def _deliver(request: Request, mailbox: "Mailbox | None") -> tuple[Digest, "Outcome"]:
    """`mailbox` leads to the page hooks, if this start can have any."""
    began, latch, budget = time.time(), Latch(CANCELLING), budget_of(request)
    printer = _Printer(request, budget, mailbox)
    run = Run(request._replace(progress=printer.shows_progress), latch)
    printer.stream([items.section(full.title(run.digest))])
    digest = run.collect(printer)

    nothing_lost = True
    outcome: Outcome = "whole"
    if printer.streaming:
        printer.stream(full.closing_items(digest))
    elif not printer.output.failed:
        from fmstart.delivery import fit

        lines, nothing_lost, outcome = fit.reply(digest, request, budget, None if latch.caught else mailbox)
        printer.say(lines)
    if printer.for_a_person and request.options.format == "text":
        printer.say(["", terminal.POINTER])
    if mailbox:
        mailbox.close(digest)
    delivered = printer.output.flush(latch)
    with suppress(TimeoutError):
        within(partial(run.close, delivered and nothing_lost))

    if not delivered:
        outcome = "unread"
    elif _is_over_cap(request, printer.output.written):
        outcome = "over-cap"
    elif digest.truncation:
        outcome = "truncated"
    if delivered and not digest.truncation and (failure := _record_completion(request.layout, digest)):
        has_room = not budget or printer.output.written + len(failure.encode()) <= budget.size
        if request.options.format == "text" and has_room:
            printer.output.write(failure)
            printer.output.flush(latch)
        else:
            emit(2, failure)
    if request.options.timings:
        emit(2, terminal.timings_text(digest.timings, time.time() - began))
    return digest, outcome


def _is_over_cap(request: Request, written: int) -> bool:
    caps = request.caller.harness.caps
    # Only the hook that install writes in a standalone home raises the cap.
    cap = caps.hook if request.layout.checkout else caps.raised or caps.hook
    return request.options.format == "text" and written > cap


class _Printer(ProgressLine):
    """What the reader is shown, also while the digest is still being made."""

    def __init__(self, request: Request, budget: Budget | None, mailbox: "Mailbox | None") -> None:
        super().__init__()
        options, env = request.options, request.env
        self.output = Output()
        self.streaming = options.format == "text" and not budget
        self.for_a_person = not request.caller.under_harness and os.isatty(1)
        fancy = self.for_a_person and env.get("TERM") != "dumb"
        self.shows_progress = fancy and os.isatty(2)
        self._coloured = options.format == "text" and (options.color or (fancy and not env.get("NO_COLOR")))
        self._mailbox = mailbox

    def say(self, lines: list[str]) -> None:
        self.clear()
        self.output.write_lines(map(terminal.colour, lines) if self._coloured else lines)

    def stream(self, pieces: list[Item]) -> None:
        if self.streaming:
            self.say(items.lines_of(pieces))

    def finished(self, digest: Digest, stage: str) -> None:
        self.clear()
        if self.streaming:
            self.stream(full.stage_items(digest, stage))

    def still_wanted(self) -> bool:
        self.output.push()
        if self._mailbox:
            self._mailbox.answer_hooks()
        return super().still_wanted() and not self.output.failed


def _record_completion(layout: Layout, digest: Digest) -> str:
    """Record that the start ran, then AGENTS.md's hash. Returns a line for the reader if either failed."""
    # A checkout's own script keeps these records itself.
    if digest.mode != "full" or not (lock := digest.lock) or not lock.pid or digest.printed:
        return ""
    what, unfinished = "COMPLETION", _unfinished_sweep(digest)
    try:
        if not unfinished:
            within(partial(marks.record_completion, layout, lock.pid))
        what = "AGENTS_BASELINE"
        if lock.agents_hash:
            within(partial(marks.record_baseline, layout, lock.pid, lock.agents_hash))
    except OSError as error:
        return f"\nSESSION_START_{what}: not recorded - {files.cause_of(error)}\n"
    return f"\nSESSION_START_COMPLETION: not recorded - {unfinished}\n" if unfinished else ""


def _unfinished_sweep(digest: Digest) -> str:
    for record in digest.records.values():
        for finding in record.lines if isinstance(record, Bootstrap) else ():
            if finding.kind == "script-cut-short":
                from fmstart.drivers.checkout.scripts import SWEEPERS  # Only a checkout gets here.

                if finding.subject in SWEEPERS:
                    return f"{finding.subject} did not finish, so the next start runs it again"
    return ""


def _only_a_banner(home: str, options: Options, reason: Literal["bound", "died"], cause: str) -> str:
    """For a start that ends before any stage."""
    status = 1 if reason == "died" else None
    cut = Truncation(reason, settings.load().timeout, status, cause, next(iter(SECTIONS)), list(SECTIONS), [])
    text = "\n".join([*truncation_lines(cut), banner_line(f"Cause: {cut.detail}"), ""])
    if options.format != "json":
        return hook_reply(options.format, text)
    # With no descriptor to spare even the import fails, and then text is better than nothing.
    with suppress(Exception):
        from fmstart.digest import as_json

        nothing = Digest(home, options.reemit)
        nothing.truncation = cut
        return as_json.dumps(as_json.document(nothing))
    return text
