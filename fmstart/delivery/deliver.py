"""One session start, from its options to its last byte.

`collect` runs the digest child under the bound. `fit` cuts the result to the reader's budget, as a compact
text and pages, and `mailbox` hands the pages to their hooks. Whatever goes wrong, the reader gets a banner.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal, TypeVar

from fmstart.delivery import fit, receipts, registration
from fmstart.delivery.budget import Budget, budget_of
from fmstart.delivery.collect import Run
from fmstart.delivery.hooks import routing
from fmstart.delivery.mailbox import Mailbox
from fmstart.delivery.output import Output, ProgressLine, emit
from fmstart.digest import full, items, terminal
from fmstart.digest.items import Item, banner_line, truncation_lines
from fmstart.digest.sections import SECTIONS
from fmstart.drivers.checkout.scripts import SWEEPERS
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
        if options.source is not None or _called_by_a_hook(request):
            request = _for_a_hook(request)
            options = request.options
            if not (wanted := read_or_end(partial(routing.with_payload, request), options)):
                return os.EX_OK
            request = wanted
        _deliver(request)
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


def _for_a_hook(request: Request) -> Request:
    """With the format that the harness wants, and a bound that ends before the harness gives up."""
    options, harness = request.options, request.caller.harness
    # By the caller, because Copilot also runs the hook that a checkout has for Claude Code.
    form = harness.reply_form if options.format == "text" else options.format
    options = options._replace(source=options.source or "", format=form)
    longest = read_or_end(partial(registration.longest_bound, request.layout, harness, request.env), options)
    bound = min(request.settings.timeout, longest or request.settings.timeout)
    return request._replace(options=options, settings=request.settings._replace(timeout=bound))


def _deliver(request: Request) -> None:
    began = time.time()
    options, env, caller = request.options, request.env, request.caller
    latch = Latch(CANCELLING)
    budget = budget_of(request)
    plain, from_hook = options.format == "text", options.source is not None
    streaming = plain and not budget
    for_a_person = not caller.under_harness and os.isatty(1)
    fancy = for_a_person and env.get("TERM") != "dumb"
    coloured = plain and (options.color or (fancy and not env.get("NO_COLOR")))
    output = Output()
    hooks = Mailbox(caller) if from_hook and caller.pids else None
    live = _Live(output, hooks, streaming=streaming, coloured=coloured)

    run = Run(request._replace(progress=fancy and os.isatty(2)), latch)
    live.stream([items.section(full.title(run.digest))])
    digest = run.collect(live)

    notice = terminal.notice(digest) if from_hook and caller.harness.shows_notice else ""
    if hooks:
        hooks.notice = notice
    reply = fit.Fitted([])
    if streaming:
        live.stream(full.closing_items(digest))
    elif not output.failed:
        reply = _whole_reply(digest, request, budget, None if latch.caught else hooks, notice)
        live.say(reply.lines)
    if for_a_person and plain:
        live.say(["", terminal.POINTER])
    if hooks:
        hooks.close()
    delivered = output.flush(latch)
    with suppress(TimeoutError):
        within(partial(run.close, delivered and reply.safe))

    if delivered and not digest.truncation and (failure := _record(request.layout, digest)):
        # Where stdout is one object, or has no room left, only stderr can take it.
        if plain and (not budget or output.written + len(failure.encode()) <= budget.size):
            output.write(failure)
            output.flush(latch)
        else:
            emit(2, failure)
    if from_hook:
        outcome = _outcome(request, digest, reply, output.written) if delivered else "unread"
        with suppress(OSError):
            within(partial(receipts.leave, request, outcome, began, digest.mode != "read-only"))
    if options.timings:
        emit(2, terminal.timings_text(digest.timings, time.time() - began))


def _outcome(request: Request, digest: Digest, reply: fit.Fitted, written: int) -> receipts.Outcome:
    caps = request.caller.harness.caps
    # Only the hook that install writes in a standalone home raises the cap.
    cap = caps.hook if request.layout.checkout else caps.raised or caps.hook
    if request.options.format == "text" and written > cap:
        return "over-cap"
    return "truncated" if digest.truncation else reply.outcome


class _Live(ProgressLine):
    """What the reader is shown while the digest is still being made."""

    def __init__(self, output: Output, hooks: Mailbox | None, *, streaming: bool, coloured: bool) -> None:
        super().__init__()
        self._output = output
        self._hooks = hooks
        self._streaming = streaming
        self._coloured = coloured

    def say(self, lines: list[str]) -> None:
        self.clear()
        self._output.write(
            "".join(f"{terminal.colour(line) if self._coloured else line}\n" for line in lines)
        )

    def stream(self, pieces: list[Item]) -> None:
        if self._streaming:
            self.say(items.lines_of(pieces))

    def finished(self, digest: Digest, stage: str) -> None:
        self.clear()
        if self._streaming:
            self.stream(full.stage_items(digest, stage))

    def still_wanted(self) -> bool:
        self._output.push()
        if self._hooks:
            self._hooks.answer_hooks()
        return super().still_wanted() and not self._output.failed


def _whole_reply(
    digest: Digest, request: Request, budget: Budget | None, hooks: Mailbox | None, notice: str
) -> fit.Fitted:
    if request.options.format == "text":
        return fit.fit(digest, request, budget, hooks)
    from fmstart.digest import as_json

    if request.options.format == "json":
        return fit.Fitted([as_json.dumps(as_json.document(digest)).rstrip()])
    fitted = fit.fit(digest, request, budget, hooks)
    if notice and request.options.format == request.caller.kind:
        reply = as_json.dumps(request.caller.harness.with_notice(notice, fitted.text.rstrip("\n")))
    else:
        reply = as_json.hook_reply(request.options.format, fitted.text)
    return fitted._replace(lines=[reply.rstrip()])


def _record(layout: Layout, digest: Digest) -> str:
    """Record completion, then the baseline. Returns a line for the reader if either failed."""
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
            if finding.kind == "script-cut-short" and finding.subject in SWEEPERS:
                return f"{finding.subject} did not finish, so the next start runs it again"
    return ""


def _only_a_banner(home: str, options: Options, reason: Literal["bound", "died"], cause: str) -> str:
    """For a start that ends before any stage."""
    status = 1 if reason == "died" else None
    cut = Truncation(reason, settings.load().timeout, status, cause, next(iter(SECTIONS)), list(SECTIONS), [])
    text = "\n".join([*truncation_lines(cut), banner_line(f"Cause: {cut.detail}"), ""])
    if options.format != "text":
        # With no descriptor to spare even the import fails, and then text is better than nothing.
        with suppress(Exception):
            from fmstart.digest import as_json

            nothing = Digest(home, options.reemit)
            nothing.truncation = cut
            if options.format == "json":
                return as_json.dumps(as_json.document(nothing))
            return as_json.hook_reply(options.format, text)
    return text
