"""One task's endpoint read, as it runs in its own process."""

from collections.abc import Mapping, Sequence
from os.path import basename
from typing import NamedTuple

from fmstart.home.files import decode
from fmstart.process import command
from fmstart.process.deadline import Deadline
from fmstart.process.failure import Failure, Kind
from fmstart.process.fork import describe_exit
from fmstart_backends import reading, registry
from fmstart_backends.protocol import CallError, Reply, Target, Verdict


class Reading(NamedTuple):
    verdict: Verdict
    trouble: Kind | None = None
    """Why the backend gave no answer."""
    replied: bool = False
    """Its CLI ran and said something. A verdict can also be reached without a call."""
    hung: bool = False
    """A call hit the bound, even if an earlier one had already given the verdict."""


class _TroubleError(CallError):
    def __init__(self, trouble: Kind, why: str) -> None:
        super().__init__(why)
        self.trouble = trouble


def read(
    backend_name: str, target: Target, follow_ups: bool, deadline: Deadline, base_env: dict[str, str]
) -> Reading:
    replied = hung = False

    def call(argv: Sequence[str], env: Mapping[str, str] | None = None) -> Reply:
        nonlocal replied, hung
        if replied and not follow_ups:
            raise _TroubleError("skipped", f"{basename(argv[0])} is not answering follow-up calls")
        outcome = command.run(argv, {**base_env, **env} if env else base_env, deadline)
        if not outcome.failure and outcome.status >= 0:
            replied = True
            return Reply(outcome.status, decode(outcome.stdout), decode(outcome.stderr))
        error = _trouble(basename(argv[0]), outcome.failure or Failure("died", describe_exit(outcome.status)))
        hung |= error.trouble == "timeout"
        raise error

    backend = registry.built_in(backend_name) or registry.plugin(backend_name)
    if backend is None:
        known = ", ".join(registry.NAMES)
        return Reading(Verdict("error", f"no such backend: not one of {known}, nor a plug-in"), "missing")
    try:
        return Reading(reading.read(backend, target, call), replied=replied, hung=hung)
    except CallError as error:
        return Reading(
            Verdict("error", str(error)), error.trouble if isinstance(error, _TroubleError) else None
        )


def _trouble(name: str, failure: Failure) -> _TroubleError:
    why: dict[Kind, str] = {
        "timeout": f"{name} did not answer in time",
        "missing": f"{name} is not installed or not on PATH",
        "limited": failure.cause,
        "unstartable": f"{name} could not be started: {failure.cause}",
    }
    return _TroubleError(failure.kind, why.get(failure.kind, f"{name} {failure.cause}"))
