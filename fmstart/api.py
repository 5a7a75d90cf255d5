"""Collecting a digest from Python."""

import os
from collections.abc import Sequence

from fmstart.model import Digest
from fmstart.process import spawned, teardown
from fmstart.process.signals import CANCELLING, Latch
from fmstart.request import Request
from fmstart.sections import SECTIONS
from fmstart.wrapper.collect import Run, Watcher

_SPARE = 2 * (teardown.GRACE + teardown.KILL_FOR) + 20
"""Seconds past the digest's own bound, for starting Python and for the teardown."""


class CollectError(Exception):
    """No digest came back, not even a truncated one."""


def collect(request: Request, sections: Sequence[str] = tuple(SECTIONS)) -> Digest:
    """A read-only digest. Safe beside threads: the reads fork, so a new interpreter makes them."""
    request = request._replace(options=request.options._replace(read_only=True))
    arguments = request._replace(env={}), tuple(sections)
    try:
        return spawned.call(_collect, arguments, request.env, request.settings.timeout + _SPARE)
    except spawned.SpawnError as error:
        raise CollectError(str(error)) from None


def _collect(request: Request, sections: Sequence[str]) -> Digest:
    return Run(request._replace(env=dict(os.environ)), Latch(CANCELLING), sections).collect(Watcher())
