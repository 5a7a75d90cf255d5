"""Orca. The endpoint is the meta's `terminal` handle; `window` is only an alias."""

import os
import sys

from fmstart_backends import Call, CallError, Reply, Target, Verdict
from fmstart_backends.documents import at, parse, records, text_at
from fmstart_backends.programs import failure, find, is_operand, is_program, one_line

INSTALL = "install the Orca app and its CLI (orca on macOS, orca-ide on Linux)"
VERSION_ARGS: tuple[str, ...] = ("--version",)
# The app takes 32 connections from all its clients together. Past that, it seems to be closed.
AT_ONCE = 16
LISTING_WORDS = ("terminal", "list")
LISTING_NEED = "rare"

_LIST = (*LISTING_WORDS, "--limit", "1000", "--json")
_STALE = "its handle is stale"
_STATUSES = {
    "running": Verdict("alive"),
    "exited": Verdict("dead", "the terminal has exited"),
    "unknown": Verdict("unknown", "orca does not know the terminal's status"),
}
_RUNTIME_FAULTS = ("unauthorized", "runtime_timeout", "incompatible_runtime")


def command() -> str | None:
    if sys.platform != "linux":
        return find("orca")
    local = os.path.expanduser("~/.local/bin/orca-ide")
    if ide := find("orca-ide") or (local if is_program(local) else None):
        return ide
    plain = find("orca")
    return None if plain and _may_be_screen_reader(plain) else plain


def _may_be_screen_reader(path: str) -> bool:
    """GNOME's screen reader has the same name, and running it starts speech."""
    folders = {os.path.realpath(os.path.dirname(path)), os.path.dirname(os.path.realpath(path))}
    return bool(folders & {"/usr/bin", "/bin"})


def server(target: Target) -> str:
    return ""


def listing(target: Target, call: Call) -> Reply | None:
    """Called only after a read has met a stale handle, so the CLI is known not to be the screen reader."""
    reply = call([command() or "orca", *_LIST])
    return reply if _result(reply) else None


def probe(target: Target, call: Call, listing: Reply | None = None) -> Verdict:
    handle = target.meta.get("terminal", "")
    # Given no handle, orca would read whichever terminal is active.
    if not is_operand(handle):
        return Verdict("unknown", "no usable terminal handle recorded")
    program = command()
    if not program and (other := find("orca")):
        why = f"orca-ide is not installed, and {other} may be the GNOME screen reader, so it was not run"
        return Verdict("error", why, down=True)
    program = program or "orca"

    reply = call([program, "terminal", "read", "--terminal", handle, "--json"])
    if verdict := _STATUSES.get(text_at(_result(reply), "terminal", "status")):
        return verdict
    code = text_at(_error(reply), "code")
    if code in ("terminal_exited", "terminal_gone"):
        return Verdict("dead")
    if code == "terminal_handle_stale":
        try:
            reply = listing or call([program, *_LIST])
        except CallError as error:
            return Verdict("unknown", f"{_STALE}; terminals not listed: {one_line(str(error), 100)}")
        return _after_stale_handle(reply, handle, target.meta.get("orca_worktree_id", ""))
    if code == "runtime_unavailable":
        # Terminals outlive the app, in a daemon.
        return Verdict("unknown", "the Orca app is closed or not ready", down=True)
    return Verdict("error", _failure(reply), down=code in _RUNTIME_FAULTS)


def _result(reply: Reply) -> object:
    document = parse(reply.stdout) if reply.status == 0 else None
    return at(document, "result") if at(document, "ok") is True else None


def _error(reply: Reply) -> object:
    document = parse(reply.stdout) if reply.status == 1 else None
    return at(document, "error") if at(document, "ok") is False else None


def _failure(reply: Reply) -> str:
    error = _error(reply)
    if code := text_at(error, "code"):
        return one_line(f"orca said {code}: {text_at(error, 'message')}".removesuffix(": "))
    return failure("orca", reply)


def _after_stale_handle(reply: Reply, handle: str, worktree: str) -> Verdict:
    """Handles change when the app restarts, so only an empty worktree shows that the task is gone."""
    result = _result(reply)
    terminals = records(at(result, "terminals"), handle=str, worktreeId=str, connected=bool)
    if terminals is None:
        return Verdict("unknown", f"{_STALE}; terminals not listed: {one_line(_failure(reply), 100)}")

    connected = [terminal for terminal in terminals if terminal["connected"]]
    if any(terminal["handle"] == handle for terminal in connected):
        return Verdict("alive")
    if not worktree:
        return Verdict("unknown", f"{_STALE}, and no worktree id is recorded")
    if any(terminal["worktreeId"] == worktree for terminal in connected):
        return Verdict("unknown", f"{_STALE}, but its worktree has a connected terminal")
    if at(result, "truncated") is not False or at(result, "hostScope", "omittedHostIds"):
        return Verdict("unknown", f"{_STALE}, and the list of terminals is incomplete")
    return Verdict("dead", f"{_STALE}, and its worktree has no connected terminal")
