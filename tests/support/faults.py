"""Faults that cannot be caused from outside, put in where the command meets the operating system.

`with_fault` runs the installed command after some code that may use the names below. That code changes
only the standard library, so it knows no more of fmstart than its files and the shape of its processes.

A fault that never fired fails its test: each statement and lambda of that code must have run, and each fault
below must have struck. A line that need not run says so, with `# may not run`.
"""

import ast
import builtins
import contextlib
import ctypes
import io
import os
import signal
import sys
import textwrap
import time

WRAPPER = os.getpid()
_ENTERED = set()
LEDGER = None
"""In the faulty process, a folder with an entry for each fault that is armed, and for each that has fired."""


def with_fault(world, code, *args, env=None, command="fm-session-start", shell=None):
    """Start the digest, with no budget, after running `code` in the same interpreter."""
    env = {"FM_SESSION_START_MAX_BYTES": "0", **(env or {})}
    return (shell or world.agent).start(sys.executable, faulty_script(world, code, command), *args, env=env)


def faulty_script(world, code, command="fm-session-start"):
    """A Python script that runs `code`, and then the command."""
    ledger = world.dir / f"ledger-{os.urandom(4).hex()}"
    ledger.mkdir()
    ledger.chmod(0o777)
    with open(__file__) as own:
        parts = [own.read(), f"LEDGER = {str(ledger)!r}", _watched(textwrap.dedent(code))]
    parts.append(f"import runpy\nrunpy.run_path({str(world.commands / command)!r}, run_name='__main__')\n")
    return world.write(world.dir / f"fm-session-start-{os.urandom(4).hex()}", "\n".join(parts))


def _watched(code):
    """The code, changed to note each of its statements and lambdas that runs."""
    tree, lines, arming = ast.parse(code), code.split("\n"), []

    def noting(node):
        line = lines[node.lineno - 1].strip()
        if not line.endswith("# may not run"):
            arming.append(f"arm({line!r})")
        return ast.parse(f"_enter('fired', {line!r})").body[0]

    for node in list(ast.walk(tree)):
        if isinstance(node, ast.Lambda):
            node.body = ast.BoolOp(ast.Or(), [noting(node.body).value, node.body])
        elif isinstance(node, ast.FunctionDef | ast.If):
            node.body = [each for statement in node.body for each in (noting(statement), statement)]
    return "\n".join([*arming, ast.unparse(tree)])


def _enter(event, what, mkdir=os.mkdir):
    # Once, since an audit hook sees this call too. A folder, since a fault may leave no descriptor free.
    if LEDGER and (event, what) not in _ENTERED:
        _ENTERED.add((event, what))
        with contextlib.suppress(OSError):
            mkdir(f"{LEDGER}/{event} {ascii(what.replace('/', '|'))[:200]}")


def arm(what, action=lambda: None):
    """Returns `action`, changed to note that the fault has fired."""
    _enter("armed", what)
    return lambda: _enter("fired", what) or action()


def never_fired(world):
    """What was armed, in any start of this world, and fired in none."""
    entries = {path.name for path in world.dir.glob("ledger-*/*")}
    return sorted(name for name in entries if name.replace("armed", "fired", 1) not in entries)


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

    action = arm(f"on_file({event}, {ending})", action)

    def audit(seen, args):
        if seen == event and str(args[event == "os.rename"]).endswith(ending):
            action()

    sys.addaudithook(audit)


def hung_mount(path):
    """Make Python's file calls on `path` and below it block. As on a real mount, only SIGKILL ends one."""

    strike = arm(f"hung_mount({path})", hang)

    def guarded(real):
        def call(*args, **options):
            if args and f"{args[0]}/".startswith(f"{path}/"):
                signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
                strike()
            return real(*args, **options)

        return call

    for name in ("access", "listdir", "lstat", "mkdir", "open", "readlink", "scandir", "stat", "unlink"):
        setattr(os, name, guarded(getattr(os, name)))
    builtins.open = io.open = guarded(io.open)


def before_report(stage, action):
    """Run `action` when the digest child has done a stage, and is about to tell the wrapper."""
    name, real = bytes([len(stage)]) + stage.encode(), os.write
    action = arm(f"before_report({stage})", action)

    def write(fd, data):
        if in_child() and name in bytes(data):
            os.write = real
            action()
        return real(fd, data)

    os.write = write


def instead_of_adopting(action=lambda: None):
    """Replace Linux's prctl, with which a process adopts orphans. With no action, it is as on macOS."""

    action = arm("instead_of_adopting", action)

    class Library(ctypes.CDLL):
        def prctl(self, *_):
            action()

    ctypes.CDLL = Library


def break_code_that_says(text):
    """Make each function of fmstart's that holds `text` raise ValueError, from when it is imported."""

    builtins.struck = arm(f"break_code_that_says({text})")

    def broken(*_, **__):
        # It runs with the globals of the function that it replaces, so only a builtin is within reach.
        struck()  # noqa: F821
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
