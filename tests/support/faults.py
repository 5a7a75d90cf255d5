"""Faults that cannot be caused from outside, put in where the command meets the operating system.

`with_fault` runs the installed command after some code that may use the names below. That code changes
only the standard library, so it knows no more of fmstart than its files and the shape of its processes.
"""

import builtins
import ctypes
import io
import os
import signal
import sys
import textwrap
import time

WRAPPER = os.getpid()


def with_fault(world, code, *args, env=None, command="fm-session-start", shell=None):
    """Start the digest, with no budget, after running `code` in the same interpreter."""
    env = {"FM_SESSION_START_MAX_BYTES": "0", **(env or {})}
    return (shell or world.agent).start(sys.executable, faulty_script(world, code, command), *args, env=env)


def faulty_script(world, code, command="fm-session-start"):
    """A Python script that runs `code`, and then the command."""
    with open(__file__) as own:
        parts = [own.read(), textwrap.dedent(code)]
    parts.append(f"import runpy\nrunpy.run_path({str(world.commands / command)!r}, run_name='__main__')\n")
    return world.write(world.dir / f"fm-session-start-{os.urandom(4).hex()}", "\n".join(parts))


def in_wrapper():
    return os.getpid() == WRAPPER


def in_child():
    return os.getppid() == WRAPPER and os.getsid(0) == os.getpid()


def until(condition):
    while not condition():
        time.sleep(0.01)


def note(path):
    """Write this process's pid to a file, for the test to wait for."""
    with open(path, "a") as file:
        print(os.getpid(), file=file)


def hang():
    time.sleep(1000)


def fail(error):
    raise error


def die(number=signal.SIGKILL):
    os.kill(os.getpid(), number)


def on_file(event, ending, action):
    """Run `action` before each `open`, or `os.rename`, of a path with that ending."""

    def audit(seen, args):
        if seen == event and str(args[event == "os.rename"]).endswith(ending):
            action()

    sys.addaudithook(audit)


def hung_mount(path):
    """Make Python's file calls on `path` and below it block. As on a real mount, only SIGKILL ends one."""

    def guarded(real):
        def call(*args, **options):
            if args and f"{args[0]}/".startswith(f"{path}/"):
                signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
                hang()
            return real(*args, **options)

        return call

    for name in ("access", "listdir", "lstat", "mkdir", "open", "readlink", "scandir", "stat", "unlink"):
        setattr(os, name, guarded(getattr(os, name)))
    builtins.open = io.open = guarded(io.open)


def before_report(stage, action):
    """Run `action` when the digest child has done a stage, and is about to tell the wrapper."""
    name, real = bytes([len(stage)]) + stage.encode(), os.write

    def write(fd, data):
        if in_child() and name in bytes(data):
            os.write = real
            action()
        return real(fd, data)

    os.write = write


def instead_of_adopting(action=lambda: None):
    """Replace Linux's prctl, with which a process adopts orphans. With no action, it is as on macOS."""

    class Library(ctypes.CDLL):
        def prctl(self, *_):
            action()

    ctypes.CDLL = Library


def break_code_that_says(text):
    """Make each function of fmstart's that holds `text` raise ValueError, from when it is imported."""

    def broken(*_, **__):
        raise ValueError("no luck")

    def changed(code):
        if code.co_name != "<module>" and any(isinstance(one, str) and text in one for one in code.co_consts):
            return broken.__code__.replace(co_freevars=code.co_freevars)
        return code.replace(
            co_consts=tuple(changed(c) if hasattr(c, "co_consts") else c for c in code.co_consts)
        )

    def run(code, *scopes, real=exec, **options):
        ours = scopes and str(scopes[0].get("__name__")).startswith("fmstart") and hasattr(code, "co_consts")
        return real(changed(code) if ours else code, *scopes, **options)

    builtins.exec = run
