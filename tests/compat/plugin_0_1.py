"""A backend written against 0.1.0, with every public name, and its records built and unpacked by position."""

import os

from fmstart_backends import (
    SHELL_ONLY,
    Backend,
    BuiltIn,
    Call,
    CallError,
    Reply,
    State,
    Target,
    Verdict,
    is_shell,
)

TYPES = (Backend, BuiltIn, State)


def probe(target: Target, call: Call) -> Verdict:
    assert target[:6] == (target.id, target.window, target.meta, target.home, target.root, target.config)
    assert Target("id", "window", {}, "home", "root", "config").config == "config"
    status, stdout, stderr = reply = call(["oldmux", target.window], env={"OLDMUX_KIND": target.meta["kind"]})
    assert reply == Reply(status=status, stdout=stdout, stderr=stderr)
    match stdout.split():
        case ["paths", kind]:
            where = [os.path.basename(path) for path in (target.home, target.root, target.config)]
            return Verdict("alive", " ".join([target.id, kind, *where, stderr.strip(), str(status)]))
        case ["shell", _]:
            return Verdict("alive", SHELL_ONLY if is_shell("-bash") else "", False, False, ())
        case ["follow-up", _]:
            try:
                call(("no-such-program",))
            except CallError:
                return Verdict("unknown", "the follow-up failed")
        case ["refused", _]:
            return Verdict(state="dead", why="refused", down=True, refused=True, shell_pids=())
    return Verdict("dead")
