"""`fm-session-start --snapshot`."""

import os
import sys

from fmstart import api
from fmstart.delivery.collect import Run, Watcher
from fmstart.delivery.deliver import read_or_end
from fmstart.delivery.output import Output, emit
from fmstart.digest import as_json, reproducible, terminal
from fmstart.home.settings import Options
from fmstart.process.signals import CANCELLING, Latch


def main(options: Options) -> int:
    if sys.getfilesystemencoding() != "utf-8":
        # The locale would decide how a task's file name is spelled.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    request = read_or_end(lambda: reproducible.enter(options, os.environ), options)
    latch = Latch(CANCELLING)
    digest = Run(request, latch).collect(Watcher())

    if options.format == "json":
        text = as_json.dumps(api.to_json(digest))
    else:
        text = api.render(digest, max_bytes=request.options.max_bytes or 0, color=options.color)
    output = Output()
    output.write(text)
    output.flush(latch)
    if options.timings:
        stages = sum(timing.seconds for timing in digest.timings if timing.kind == "stage")
        emit(2, terminal.timings_text(digest.timings, stages))
    return os.EX_OK
