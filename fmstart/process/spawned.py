"""Calling a function in a new interpreter. The new one may fork, which a process with threads must not."""

import os
import pickle
import signal
import sys
import tempfile
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from fmstart.process import command
from fmstart.process.deadline import Deadline
from fmstart.process.fork import describe_exit

T = TypeVar("T")

_WATCH_EVERY = 0.1


class SpawnError(Exception):
    """No value came back."""


def call(function: Callable[..., T], arguments: tuple[Any, ...], env: Mapping[str, str], seconds: float) -> T:
    """`function` must be importable, and keep a bound shorter than `seconds`. If we exit, it gets SIGTERM."""
    with tempfile.TemporaryDirectory(prefix="fmstart-") as folder:
        path = os.path.join(folder, "exchange")
        with open(path, "wb") as file:
            pickle.dump((function, arguments, os.getpid()), file)
        argv = [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()", path]
        outcome = command.run(argv, env, Deadline(seconds), merge=True, in_job=False)
        if outcome.failure:
            raise SpawnError(f"fmstart's process {outcome.failure.describe(seconds)}")
        if outcome.status:
            last = outcome.stdout.decode(errors="replace").strip().rpartition("\n")[2]
            raise SpawnError(f"fmstart's process {describe_exit(outcome.status)}: {last}".removesuffix(": "))
        with open(path, "rb") as result:
            value: T = pickle.load(result)
    return value


def _serve() -> None:
    with open(sys.argv[1], "r+b") as file:
        function, arguments, caller = pickle.load(file)

        def end_if_orphaned(_number: int, _frame: object) -> None:
            if os.getppid() != caller:
                signal.setitimer(signal.ITIMER_REAL, 0)
                signal.raise_signal(signal.SIGTERM)

        signal.signal(signal.SIGALRM, end_if_orphaned)
        signal.setitimer(signal.ITIMER_REAL, _WATCH_EVERY, _WATCH_EVERY)
        try:
            value = function(*arguments)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        file.seek(0)
        pickle.dump(value, file)
