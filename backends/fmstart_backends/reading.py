"""The rules that hold for every backend, plug-ins included."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import cast, get_args

from fmstart_backends import (
    SHELL_ONLY,
    Backend,
    Call,
    CallError,
    Reply,
    Screen,
    ScreenReader,
    State,
    Target,
    Verdict,
)
from fmstart_backends.programs import one_line

# From 124 up, a status means a timeout, a command that could not be run, or a signal.
ORDINARY_FAILURES = range(1, 124)
_WHY_WIDTH = 300
_SCREEN_SIZE = 32_000
_STATES = get_args(State)


class _Settled(BaseException):
    """Ends a probe early. Not an Exception, so that a probe's own handlers let it pass."""


class _FirstCallWatch:
    """Wraps `call`. A first call that fails in silence means `dead`, as it does to firstmate."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._called = False
        self.verdict: Verdict | None = None

    def __call__(self, argv: Sequence[str], env: Mapping[str, str] | None = None) -> Reply:
        first, self._called = not self._called, True
        reply = self._call(argv, env)
        if first and reply.status in ORDINARY_FAILURES and not (reply.stdout or reply.stderr):
            program = str(argv[0]).rpartition("/")[2]
            self.verdict = Verdict("dead", f"{program} exited {reply.status} and printed nothing")
            raise _Settled
        return reply


def read(backend: Backend, target: Target, call: Call, listing: Reply | None = None) -> Verdict:
    """Probe one endpoint. Raises only a CallError that left the probe without a verdict."""
    watch = _FirstCallWatch(call)
    try:
        verdict = _checked(backend.probe(target, watch, *([listing] if listing else [])))
    except CallError:
        if not watch.verdict:
            raise
    except (Exception, SystemExit, _Settled) as error:
        cause = f"{type(error).__name__}: {error}".removesuffix(": ")
        verdict = Verdict("error", f"the backend raised {one_line(cause)}")
    return watch.verdict or verdict


def _checked(answer: object) -> Verdict:
    """A plug-in can return anything. The result holds only plain values, which are safe to pickle."""
    if not isinstance(answer, Verdict):
        return Verdict("error", f"the backend returned {type(answer).__name__}, not a Verdict")
    if not (
        type(answer.state) is str
        and answer.state in _STATES
        and isinstance(answer.why, str)
        and _are_pids(answer.shell_pids)
        and _are_pids(answer.pids)
        and type(answer.doing) is type(answer.folder) is str
        and answer.doing in ("", "working", "idle", "prompt")
    ):
        return Verdict("error", "the backend returned an invalid Verdict")
    why = one_line(answer.why, _WHY_WIDTH)
    if not why and answer.state in ("error", "unknown"):
        why = "the backend gave no reason"
    shell_only = answer.state == "alive" and bool(answer.shell_only)
    # A plug-in may also say so at the start of its note.
    first, _, rest = why.partition("; ")
    if answer.state == "alive" and first == SHELL_ONLY:
        shell_only, why = True, rest
    down, refused = bool(answer.down), bool(answer.refused)
    shell_pids, pids = (tuple(answer.shell_pids), tuple(answer.pids)) if answer.state == "alive" else ((), ())
    details = pids, answer.doing, answer.folder, bool(answer.exited)
    return Verdict(answer.state, why, down, refused, shell_pids, shell_only, *details)


def _are_pids(pids: object) -> bool:
    return isinstance(pids, tuple | list) and all(type(pid) is int and pid > 0 for pid in pids)


def read_screen(backend: Backend, target: Target, call: Call) -> Screen | None:
    """None for a backend that has no `screen`, and for any failure of one that has."""
    with suppress(Exception, SystemExit):
        answer = cast(ScreenReader, backend).screen(target, call)
        if isinstance(answer, Screen) and type(answer.text) is str:
            text = answer.text.rstrip()
            if len(text) > _SCREEN_SIZE:
                # Whole lines only: half a secret would not be recognised.
                text = text[-_SCREEN_SIZE:].partition("\n")[2]
            is_time = isinstance(answer.changed, int | float) and 0 < answer.changed < 2**33
            columns = answer.columns if type(answer.columns) is int else None
            return Screen(text, float(answer.changed or 0) if is_time else None, columns)
    return None
