"""What runs in a process of its own: one task's read, or the opening that a server's reads share."""

from collections.abc import Mapping, Sequence
from os.path import basename
from typing import NamedTuple, cast

from fmstart.endpoints.borrowed import LIBRARY, Borrowed, NotKnownError
from fmstart.home.files import decode
from fmstart.home.layout import Layout
from fmstart.process import command
from fmstart.process.deadline import Deadline
from fmstart.process.failure import Failure, Kind
from fmstart.process.fork import describe_exit
from fmstart_backends import reading, registry
from fmstart_backends.protocol import Backend, CallError, Listing, Reply, Target, Verdict


class Reading(NamedTuple):
    verdict: Verdict
    trouble: Kind | None = None
    """Why the backend gave no answer."""
    replied: bool = False
    """Its CLI ran and said something. A verdict can also be reached without a call."""
    hung: bool = False
    """A call hit the bound, even if an earlier one had already given the verdict."""
    remedy: str = ""


class Opening(NamedTuple):
    """What all the reads of one server have in common."""

    at_once: int | None = None
    listing: Reply | None = None
    failed: Reading | None = None


class _TroubleError(CallError):
    def __init__(self, trouble: Kind, why: str) -> None:
        super().__init__(why)
        self.trouble = trouble


class _Calls:
    """The `call` that a backend is given."""

    def __init__(self, deadline: Deadline, env: dict[str, str], follow_ups: bool = True) -> None:
        self._deadline = deadline
        self._env = env
        self._follow_ups = follow_ups
        self.replied = self.hung = False

    def __call__(self, argv: Sequence[str], env: Mapping[str, str] | None = None) -> Reply:
        if self.replied and not self._follow_ups:
            raise _TroubleError("skipped", f"{basename(argv[0])} is not answering follow-up calls")
        outcome = command.run(argv, {**self._env, **env} if env else self._env, self._deadline)
        if not outcome.failure and outcome.status >= 0:
            self.replied = True
            return Reply(outcome.status, decode(outcome.stdout), decode(outcome.stderr))
        error = _trouble(basename(argv[0]), outcome.failure or Failure("died", describe_exit(outcome.status)))
        self.hung |= error.trouble == "timeout"
        raise error


def _find(name: str, layout: Layout) -> Backend | None:
    found = registry.built_in(name) or registry.plugin(name)
    return found or (Borrowed(name, layout) if Borrowed.is_offered(layout) else None)


def open_server(
    name: str, layout: Layout, target: Target, deadline: Deadline, env: dict[str, str]
) -> Opening:
    backend = _find(name, layout)
    stated = getattr(backend, "AT_ONCE", None)
    opening = Opening(stated if type(stated) is int and stated > 0 else None)
    if not registry.lists(name):
        return opening
    try:
        return opening._replace(listing=cast(Listing, backend).listing(target, _Calls(deadline, env)))
    except CallError as error:
        return opening._replace(failed=_failed(error))


def read(
    name: str,
    layout: Layout,
    target: Target,
    listing: Reply | None,
    follow_ups: bool,
    deadline: Deadline,
    env: dict[str, str],
) -> Reading:
    if not (backend := _find(name, layout)):
        return _no_such_backend(target, "nor a plug-in")
    calls = _Calls(deadline, env, follow_ups)
    try:
        verdict = reading.read(backend, target, calls, listing)
    except CallError as error:
        return _failed(error)
    except NotKnownError:
        return _no_such_backend(target, f"nor a plug-in, nor known to bin/{LIBRARY}")
    return Reading(verdict, replied=calls.replied, hung=calls.hung)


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
