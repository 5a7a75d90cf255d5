"""One session start, from the fork to the completion record."""

import os
import time

from fmstart.home import files
from fmstart.model import Digest
from fmstart.process.signals import CANCELLING, Latch
from fmstart.render import full, terminal
from fmstart.session import holder, marks
from fmstart.stages.start import Request
from fmstart.text import items
from fmstart.wrapper import fit
from fmstart.wrapper.collect import Run
from fmstart.wrapper.live import Live
from fmstart.wrapper.output import Output, emit


def deliver(request: Request) -> None:
    began = time.monotonic()
    layout, options = request.layout, request.options
    latch = Latch(CANCELLING)
    budget = fit.budget_of(request)
    plain = options.format == "text"
    streaming = plain and not budget
    for_a_person = not request.caller.under_harness and os.isatty(1) and os.environ.get("TERM") != "dumb"
    output = Output()
    live = Live(
        output, streaming=streaming, coloured=plain and for_a_person and not os.environ.get("NO_COLOR")
    )
    # Before the lock, so that it is the file that the session started with.
    starting = options.source == "startup" and not options.reemit
    agents_hash = marks.file_hash(marks.agents_path(layout)) if starting else ""

    run = Run(request._replace(progress=for_a_person and os.isatty(2)), latch)
    live.stream([items.section(full.title(run.digest))])
    digest = run.collect(live)

    safe = True
    if streaming:
        live.stream(list(full.truncation_items(digest.truncation)))
    elif not output.failed:
        text, safe = _whole_reply(digest, request, budget, cancelled=bool(latch.caught))
        live.say(text)
    delivered = output.flush(latch)
    run.close(delivered and safe)

    if delivered and not digest.truncation and (failure := _record(request, digest, agents_hash)):
        # Where stdout is one object, or has no room left, only stderr can take it.
        if plain and (not budget or output.written + len(failure.encode()) <= budget):
            output.write(failure)
            output.flush(latch)
        else:
            emit(2, failure)
    if options.timings:
        emit(2, terminal.timings_text(digest.timings, time.monotonic() - began))


def _whole_reply(digest: Digest, request: Request, budget: int, cancelled: bool) -> fit.Fitted:
    if request.options.format == "text":
        return fit.fit(digest, request, budget, cancelled)
    from fmstart.render import as_json

    if request.options.format == "json":
        return fit.Fitted(as_json.dumps(as_json.document(digest)))
    fitted = fit.fit(digest, request, budget, cancelled)
    return fitted._replace(text=as_json.cursor_reply(fitted.text))


def _record(request: Request, digest: Digest, agents_hash: str) -> str:
    """Record completion, then the baseline. Returns a line for the reader if either failed."""
    layout, pid = request.layout, digest.lock and digest.lock.pid
    if digest.mode != "full" or not pid:
        return ""
    what = "COMPLETION"
    try:
        if holder.lock_pid(layout) != pid:
            raise OSError("the lock has changed hands")
        marks.record_completion(layout, pid)
        what = "AGENTS_BASELINE"
        if agents_hash:
            marks.record_baseline(layout, pid, agents_hash)
    except OSError as error:
        return f"\nSESSION_START_{what}: not recorded - {files.cause_of(error)}\n"
    return ""
