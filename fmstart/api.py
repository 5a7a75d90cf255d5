"""Collecting a digest from Python."""

import os
import pickle
import sys
import tempfile
from collections.abc import Sequence

from fmstart.home import files
from fmstart.model import Digest
from fmstart.process import command, teardown
from fmstart.process.deadline import Deadline
from fmstart.process.fork import describe_exit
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
    seconds = request.settings.timeout + _SPARE
    with tempfile.TemporaryDirectory(prefix="fmstart-") as folder:
        path = os.path.join(folder, "exchange")
        with open(path, "wb") as file:
            pickle.dump((request._replace(env={}), tuple(sections), os.getpid()), file)
        argv = [sys.executable, "-P", "-c", "import fmstart.api; fmstart.api._serve()", path]
        outcome = command.run(argv, request.env, Deadline(seconds), merge=True)
        if outcome.failure:
            raise CollectError(f"fmstart's process {outcome.failure.describe(seconds)}")
        if outcome.status:
            last = files.decode(outcome.stdout).strip().rpartition("\n")[2]
            raise CollectError(
                f"fmstart's process {describe_exit(outcome.status)}: {last}".removesuffix(": ")
            )
        with open(path, "rb") as result:
            digest: Digest = pickle.load(result)
    return digest


class _WhileTheCallerLives(Watcher):
    def __init__(self, caller: int) -> None:
        self._caller = caller

    def still_wanted(self) -> bool:
        return os.getppid() == self._caller


def _serve() -> None:
    with open(sys.argv[1], "r+b") as file:
        request, sections, caller = pickle.load(file)
        run = Run(request._replace(env=dict(os.environ)), Latch(CANCELLING), sections)
        digest = run.collect(_WhileTheCallerLives(caller))
        file.seek(0)
        pickle.dump(digest, file)
