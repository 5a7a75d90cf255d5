"""The console scripts. Each imports only what it needs: a person waits for the hooks before every session."""

import gc
import os
import signal
import sys
from importlib import import_module
from typing import NoReturn


def _require_posix() -> None:
    if os.name != "posix":
        print("fmstart does not run on native Windows. Run it inside WSL.", file=sys.stderr)
        sys.exit(2)


def _hook(module: str, function: str) -> NoReturn:
    _require_posix()
    # Held back until the wrapper can catch them, so that even an early signal ends in a banner.
    signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGTERM, signal.SIGINT, signal.SIGHUP))
    # Garbage collection would only slow the imports and copy the pages that forked reads share.
    gc.disable()
    # A closed standard descriptor would be reused for a pipe or a file. A closed stdout stays unwritable.
    while (spare := os.open(os.devnull, os.O_RDWR if sys.stdout else os.O_RDONLY)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    main = getattr(import_module(f"fmstart.{module}"), function)
    # Nothing is buffered, so the interpreter's own clean-up would only cost time.
    os._exit(main(sys.argv[1:]))


def session_start() -> NoReturn:
    _hook("cli.session_start", "main")


def resume() -> NoReturn:
    _hook("cli.session_start", "resume")


def run() -> NoReturn:
    _hook("cli.hook_commands", "run")


def nudge() -> NoReturn:
    _hook("cli.hook_commands", "nudge")


def cursor() -> NoReturn:
    _hook("cli.hook_commands", "run_wrapped")


def operator() -> None:
    _require_posix()
    from fmstart.cli.app import app

    app(prog_name="fmstart")
