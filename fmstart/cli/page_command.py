"""`fm-sessionstart-page N`: page N of the digest that is being made beside it, or nothing."""

import os
import signal
from contextlib import suppress

from fmstart import settings
from fmstart.home.files import whole_number
from fmstart.hooks import payload, routing
from fmstart.hooks.eligibility import eligible_home
from fmstart.hooks.page import wait_for_page
from fmstart.session.harness import ancestors, identify_caller
from fmstart.wrapper.output import emit


def main(argv: list[str]) -> int:
    # A page has nothing to clean up or to say when it is cancelled.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    if len(argv) != 1 or not (number := whole_number(argv[0])):
        emit(2, "usage: fm-sessionstart-page N\nA hook that `fmstart install --pages` registers.\n")
        return 2
    if eligible_home():
        source, from_cursor = payload.read()
        if source not in routing.NUDGED and not from_cursor:
            with suppress(OSError):
                emit(1, wait_for_page(number, identify_caller(ancestors()), settings.load().timeout))
    return os.EX_OK
