"""One session start, from the fork to the completion record."""

import os
import time
from contextlib import suppress
from functools import partial

from fmstart.delivery import fit
from fmstart.delivery.collect import Run
from fmstart.delivery.live import Live
from fmstart.delivery.mailbox import Mailbox
from fmstart.delivery.output import Output, emit
from fmstart.digest import full, terminal
from fmstart.digest.text import items
from fmstart.digest.text.budget import Budget
from fmstart.drivers.checkout.scripts import SWEEPERS
from fmstart.drivers.request import Request
from fmstart.home import files
from fmstart.home.layout import Layout
from fmstart.lock import marks
from fmstart.model import Bootstrap, Digest
from fmstart.process.patience import within
from fmstart.process.signals import CANCELLING, Latch


def deliver(request: Request) -> None:
    began = time.monotonic()
    options, env = request.options, request.env
    latch = Latch(CANCELLING)
    budget = fit.budget_of(request)
    plain = options.format == "text"
    streaming = plain and not budget
    for_a_person = not request.caller.under_harness and os.isatty(1) and env.get("TERM") != "dumb"
    coloured = plain and (options.color or (for_a_person and not env.get("NO_COLOR")))
    output = Output()
    hooks = Mailbox(request.caller) if options.source is not None and request.caller.run else None
    live = Live(output, hooks, streaming=streaming, coloured=coloured)

    run = Run(request._replace(progress=for_a_person and os.isatty(2)), latch)
    live.stream([items.section(full.title(run.digest))])
    digest = run.collect(live)

    safe = True
    if streaming:
        live.stream(list(full.truncation_items(digest.truncation)))
    elif not output.failed:
        lines, safe = _whole_reply(digest, request, budget, None if latch.caught else hooks)
        live.say(lines)
    if hooks:
        hooks.close()
    delivered = output.flush(latch)
    with suppress(TimeoutError):
        within(partial(run.close, delivered and safe))

    if delivered and not digest.truncation and (failure := _record(request.layout, digest)):
        # Where stdout is one object, or has no room left, only stderr can take it.
        if plain and (not budget or output.written + len(failure.encode()) <= budget.size):
            output.write(failure)
            output.flush(latch)
        else:
            emit(2, failure)
    if options.timings:
        emit(2, terminal.timings_text(digest.timings, time.monotonic() - began))


def _whole_reply(
    digest: Digest, request: Request, budget: Budget | None, hooks: Mailbox | None
) -> fit.Fitted:
    if request.options.format == "text":
        return fit.fit(digest, request, budget, hooks)
    from fmstart.digest import as_json

    if request.options.format == "json":
        return fit.Fitted([as_json.dumps(as_json.document(digest)).rstrip()])
    fitted = fit.fit(digest, request, budget, hooks)
    return fitted._replace(lines=[as_json.hook_reply(request.options.format, fitted.text).rstrip()])


def _record(layout: Layout, digest: Digest) -> str:
    """Record completion, then the baseline. Returns a line for the reader if either failed."""
    if digest.mode != "full" or not (lock := digest.lock) or not lock.pid:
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
