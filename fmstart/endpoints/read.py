"""What runs in a process of its own: one task's read, or the opening that a server's reads share."""

import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from os.path import basename
from typing import NamedTuple, NoReturn, cast

from fmstart.endpoints.borrowed import LIBRARY, Borrowed, NotKnownError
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
    """Its CLI ran and said something. A verdict can also be reached without a call."""
    hung: bool = False
    """A call hit the bound, even if an earlier one had already given the verdict."""
    remedy: str = ""
    screen: Screen | None = None
    lacked_listing: bool = False
    """It asked for the server's listing, and got no fit one."""


class Opening(NamedTuple):
    """What all the reads of one server have in common."""

    at_once: int | None = None
    listing: Reply | None = None
    failed: Reading | None = None
    unfit: Reply | None = None
    """What was said in place of a listing."""
    screens: Mapping[str, Screen] = {}
    """By task, from a backend that reads many panes in one call."""


class Order(NamedTuple):
    """One task's read."""

    target: Target
    shared: Opening | None
    """None when the task is alone on its server, and may list the server itself."""
    follow_ups: bool
    screen_by: Deadline | None
    """None when its pane is not wanted."""


class _TroubleError(CallError):
    def __init__(self, trouble: Kind, why: str) -> None:
        super().__init__(why)
        self.trouble = trouble


class _Calls:
    """The `call` that a backend is given."""

    def __init__(
        self, name: str, deadline: Deadline, env: dict[str, str], order: Order | None = None
    ) -> None:
        self._deadline = deadline
        self._env = env
        self._shared = order and order.shared
        self._follow_ups = not order or order.follow_ups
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

    def _shared_reply(self, shared: Opening) -> Reply:
        """A listing for each task would overload the server, most of all when the shared one has failed."""
        self.lacked_listing = not shared.listing
        if reply := shared.listing or shared.unfit:
            self.replied = True
            return reply
        if failed := shared.failed:
            raise _TroubleError(failed.trouble or "died", failed.verdict.why)
        raise _TroubleError("skipped", "the server's listing has not come")


def _find(name: str, layout: Layout) -> Backend | None:
    found = registry.built_in(name) or registry.plugin(name)
    return found or (Borrowed(name, layout) if Borrowed.is_offered(layout) else None)


def open_server(
    name: str,
    layout: Layout,
    target: Target,
    quiet: Sequence[Target],
    deadline: Deadline,
    env: dict[str, str],
) -> Opening:
    """`quiet` are the tasks whose panes are wanted."""
    backend = _find(name, layout)
    stated = getattr(backend, "AT_ONCE", None)
    opening = Opening(stated if type(stated) is int and stated > 0 else None)
    if not hasattr(registry.built_in(name), "listing"):  # A plug-in's `listing` could mean anything.
        return opening
    calls = _Calls(name, deadline, env)
    try:
        listing = cast(Listing, backend).listing(target, calls)
    except CallError as error:
        return opening._replace(failed=_failed(error))
    if not listing:
        return opening._replace(unfit=calls.last)
    screens = {}
    if read_many := getattr(backend, "screens", None):
        with suppress(CallError):
            screens.update(
                read_many(quiet, _Calls(name, deadline.part(0.25, _MOST_FOR_A_SCREEN), env), listing)
            )
    return opening._replace(listing=listing, screens=screens)


def read(name: str, layout: Layout, order: Order, deadline: Deadline, env: dict[str, str]) -> Reading:
    target, shared = order.target, order.shared
    if not (backend := _find(name, layout)):
        return _no_such_backend(target, "nor a plug-in")
    calls = _Calls(name, deadline, env, order)
    try:
        verdict = reading.read(backend, target, calls, shared.listing if shared else None)
    except CallError as error:
        return _failed(error)._replace(lacked_listing=calls.lacked_listing)
    except NotKnownError:
        return _no_such_backend(target, f"nor a plug-in, nor known to bin/{LIBRARY}")
    screen = None
    if order.screen_by and verdict.state == "alive" and not verdict.shell_only and not calls.hung:
        seconds = deadline.share(0.5, min(order.screen_by.left, _MOST_FOR_A_SCREEN))
        with suppress(CallError), _interrupted_after(seconds):
            screen = reading.read_screen(backend, target, _Calls(name, Deadline(seconds), env, order))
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


def _no_such_backend(target: Target, nor: str) -> Reading:
    verdict = Verdict("error", f"no such backend: not one of {', '.join(registry.NAMES)}, {nor}")
    remedy = f"correct backend= in state/{target.id}.meta, or install the plug-in beside fmstart"
    return Reading(verdict, "missing", remedy=remedy)


def _trouble(name: str, failure: Failure) -> _TroubleError:
    why: dict[Kind, str] = {
        "timeout": f"{name} did not answer in time",
        "missing": f"{name} is not installed or not on PATH",
        "limited": failure.cause,
        "unstartable": f"{name} could not be started: {failure.cause}",
    }
    return _TroubleError(failure.kind, why.get(failure.kind, f"{name} {failure.cause}"))
