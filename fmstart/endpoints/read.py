"""What runs in a process of its own: one task's read, or the preflight that a server's reads share."""

import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from os.path import basename
from typing import NamedTuple, NoReturn, cast

from fmstart.home.files import decode
from fmstart.home.layout import Layout
from fmstart.process import command
from fmstart.process.command import Failure, Kind
from fmstart.process.deadline import Deadline
from fmstart.process.fork import describe_exit
from fmstart_backends import Backend, CallError, Listing, Reply, Screen, Target, Verdict, reading, registry

_MOST_FOR_A_SCREEN = 2.0
"""Seconds."""


class Reading(NamedTuple):
    verdict: Verdict
    trouble: Kind | None = None
    """Why the backend gave no answer."""
    replied: bool = False
    """The backend's CLI ran and said something. A verdict can also be reached without a call."""
    hung: bool = False
    """A call hit the bound, even if an earlier one had already given the verdict."""
    remedy: str = ""
    screen: Screen | None = None
    lacked_listing: bool = False
    """The read needed the server's listing, and got no usable one."""


class Preflight(NamedTuple):
    """What is found out once for all the reads of one server."""

    at_once: int | None = None
    listing: Reply | None = None
    failed: Reading | None = None
    bad_listing: Reply | None = None
    """The reply to the listing call, when that reply was no listing."""
    screens: Mapping[str, Screen] = {}
    """By task, from a backend that reads many panes in one call."""


class ReadPlan(NamedTuple):
    """One task's read."""

    target: Target
    shared: Preflight | None
    """None when the task is alone on its server, and may list the server itself."""
    follow_ups: bool
    screen_deadline: Deadline | None
    """None when the task's pane is not to be read."""


class NoSuchBackendError(BaseException):
    """The text names the places that were tried. An Exception would pass for a fault of the probe."""


class _TroubleError(CallError):
    def __init__(self, trouble: Kind, why: str) -> None:
        super().__init__(why)
        self.trouble = trouble


class _Calls:
    """The `call` that a backend is given."""

    def __init__(
        self, name: str, deadline: Deadline, env: dict[str, str], plan: ReadPlan | None = None
    ) -> None:
        self._deadline = deadline
        self._env = env
        self._shared = plan and plan.shared
        self._follow_ups = not plan or plan.follow_ups
        self._listing_words: tuple[str, str] = getattr(registry.built_in(name), "LISTING_WORDS", ("", ""))
        self.replied = self.hung = self.lacked_listing = False
        self.last: Reply | None = None

    def __call__(self, argv: Sequence[str], env: Mapping[str, str] | None = None) -> Reply:
        if self._shared and self._listing_words in pairwise(argv):
            return self._shared_reply(self._shared)
        if self.replied and not self._follow_ups:
            raise _TroubleError("skipped", f"{basename(argv[0])} is not answering follow-up calls")
        outcome = command.run(argv, {**self._env, **env} if env else self._env, self._deadline)
        if not outcome.failure and outcome.status >= 0:
            self.replied = True
            self.last = Reply(outcome.status, decode(outcome.stdout), decode(outcome.stderr))
            return self.last
        error = _trouble(basename(argv[0]), outcome.failure or Failure("died", describe_exit(outcome.status)))
        self.hung |= error.trouble == "timeout"
        raise error

    def _shared_reply(self, shared: Preflight) -> Reply:
        """A listing for each task would overload the server, most of all when the shared one has failed."""
        self.lacked_listing = not shared.listing
        if reply := shared.listing or shared.bad_listing:
            self.replied = True
            return reply
        if failed := shared.failed:
            raise _TroubleError(failed.trouble or "died", failed.verdict.why)
        raise _TroubleError("skipped", "the server's listing has not come")


def _backend_named(name: str, layout: Layout) -> Backend:
    if backend := registry.built_in(name) or registry.plugin(name):
        return backend
    from fmstart.endpoints.borrowed import Borrowed  # Few homes need it.

    return Borrowed(name, layout)


def run_preflight(
    name: str,
    layout: Layout,
    target: Target,
    quiet: Sequence[Target],
    deadline: Deadline,
    env: dict[str, str],
) -> Preflight:
    """`quiet` are the tasks whose panes are wanted."""
    backend = _backend_named(name, layout)
    stated = getattr(backend, "AT_ONCE", None)
    preflight = Preflight(stated if type(stated) is int and stated > 0 else None)
    if not hasattr(registry.built_in(name), "listing"):  # A plug-in's `listing` could mean anything.
        return preflight
    calls = _Calls(name, deadline, env)
    try:
        listing = cast(Listing, backend).listing(target, calls)
    except CallError as error:
        return preflight._replace(failed=_failed(error))
    if not listing:
        return preflight._replace(bad_listing=calls.last)
    screens = {}
    if read_many := getattr(backend, "screens", None):
        with suppress(CallError):
            screens.update(
                read_many(quiet, _Calls(name, deadline.part(0.25, _MOST_FOR_A_SCREEN), env), listing)
            )
    return preflight._replace(listing=listing, screens=screens)


def read(name: str, layout: Layout, plan: ReadPlan, deadline: Deadline, env: dict[str, str]) -> Reading:
    target, shared = plan.target, plan.shared
    backend = _backend_named(name, layout)
    calls = _Calls(name, deadline, env, plan)
    try:
        verdict = reading.read(backend, target, calls, shared.listing if shared else None)
    except CallError as error:
        return _failed(error)._replace(lacked_listing=calls.lacked_listing)
    except NoSuchBackendError as tried:
        verdict = Verdict("error", f"no such backend: not one of {', '.join(registry.NAMES)}, {tried}")
        remedy = f"correct backend= in state/{target.id}.meta, or install the plug-in beside fmstart"
        return Reading(verdict, "missing", remedy=remedy)
    screen = None
    if plan.screen_deadline and verdict.state == "alive" and not verdict.shell_only and not calls.hung:
        seconds = deadline.share(0.5, min(plan.screen_deadline.left, _MOST_FOR_A_SCREEN))
        with suppress(CallError), _interrupted_after(seconds):
            screen = reading.read_screen(backend, target, _Calls(name, Deadline(seconds), env, plan))
    return Reading(verdict, None, calls.replied, calls.hung, "", screen, calls.lacked_listing)


@contextmanager
def _interrupted_after(seconds: float) -> Iterator[None]:
    """A plug-in can also hang outside `call`, which would lose the verdict that the read already has."""

    def interrupt(*_: object) -> NoReturn:
        raise CallError("out of time")

    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds + 0.05)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _failed(error: CallError) -> Reading:
    return Reading(Verdict("error", str(error)), error.trouble if isinstance(error, _TroubleError) else None)


def _trouble(name: str, failure: Failure) -> _TroubleError:
    why: dict[Kind, str] = {
        "timeout": f"{name} did not answer in time",
        "missing": f"{name} is not installed or not on PATH",
        "limited": failure.cause,
        "unstartable": f"{name} could not be started: {failure.cause}",
    }
    return _TroubleError(failure.kind, why.get(failure.kind, f"{name} {failure.cause}"))
