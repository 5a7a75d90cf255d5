"""cmux, the macOS app. `tree --all` is the only call that sees every window."""

import os
from typing import NamedTuple

from fmstart_backends import Call, Reply, Target, Verdict, labels
from fmstart_backends.documents import at, parse, records, text_at
from fmstart_backends.programs import find, is_program, one_line, unrecognised

INSTALL = "install the cmux app for macOS (0.64 or later; the PyPI package is another program)"
VERSION_ARGS: tuple[str, ...] = ("--version",)
AT_ONCE = 8
LISTING_WORDS = ("tree", "--all")
LISTING_NEED = "suffices"

_BUNDLED = "/Applications/cmux.app/Contents/Resources/bin/cmux"
_PASSWORD = "CMUX_SOCKET_PASSWORD"
_NO_SOCKET = ("Socket not found at ", "No live cmux socket found")
_SHUT_OUT = (
    "only processes started inside cmux can connect",
    "Failed to write to socket",
    "Failed to connect to socket",
    "Authentication required",
    "Invalid password",
    "Password mode is enabled but no socket password",
)


class _Workspace(NamedTuple):
    id: str
    title: str
    surfaces: set[str]


def command() -> str | None:
    bundled = os.environ.get("FM_BACKEND_CMUX_BUNDLE_BIN") or _BUNDLED
    return find("cmux") or (os.path.abspath(bundled) if is_program(bundled) else None)


def server(target: Target) -> str:
    return ""


def listing(target: Target, call: Call) -> Reply | None:
    reply = _tree(target, call)
    return reply if reply.status == 0 and _workspaces(parse(reply.stdout)) is not None else None


def _tree(target: Target, call: Call) -> Reply:
    password = _stored_password(target)
    env = {"CMUX_QUIET": "1", **({_PASSWORD: password} if password else {})}
    return call([command() or "cmux", "tree", "--all", "--json", "--id-format", "uuids"], env)


def probe(target: Target, call: Call, listing: Reply | None = None) -> Verdict:
    workspace, _, surface = target.window.upper().partition(":")
    if not (workspace and surface):
        return Verdict("unknown", "the window is not <workspace>:<surface>")

    reply = listing or _tree(target, call)
    workspaces = _workspaces(parse(reply.stdout)) if reply.status == 0 else None
    if workspaces is None:
        return _no_tree(reply, [_stored_password(target), os.environ.get(_PASSWORD, "")])
    verdict = _judge(workspaces, workspace, surface, target)
    if verdict.state == "dead" and (surface.isdigit() or ":" in surface or surface.startswith("FM-")):
        return Verdict("unknown", "the address holds an index or a name, not cmux's ids")
    return verdict


def _stored_password(target: Target) -> str:
    lines = labels.read_start(os.path.join(target.config, "cmux-socket-password")).split("\n")
    return next((line.removesuffix("\r") for line in lines if line.strip()), "")


def _workspaces(tree: object) -> list[_Workspace] | None:
    """Every workspace of every window, or None if any part of the tree is malformed."""
    windows = records(at(tree, "windows"))
    if windows is None:
        return None
    workspaces = []
    for window in windows:
        entries = records(window.get("workspaces"), id=str, title=str)
        if entries is None:
            return None
        for entry in entries:
            surfaces = _surfaces(entry)
            if surfaces is None or not entry["id"]:
                return None
            workspaces.append(_Workspace(text_at(entry, "id").upper(), text_at(entry, "title"), surfaces))
    return workspaces


def _surfaces(workspace: dict[str, object]) -> set[str] | None:
    panes = records(workspace.get("panes"))
    if panes is None:
        return None
    ids = []
    for pane in panes:
        listed, surfaces = pane.get("surface_ids", []), records(pane.get("surfaces", []), id=str)
        if surfaces is None or not isinstance(listed, list):
            return None
        ids += [*listed, *(entry["id"] for entry in surfaces)]
    is_valid = all(each and isinstance(each, str) for each in ids)
    return {str(each).upper() for each in ids} if is_valid else None


def _judge(workspaces: list[_Workspace], recorded: str, surface: str, target: Target) -> Verdict:
    # UUIDs are not reissued, so the surface is the task's own under any title.
    if any(surface in workspace.surfaces for workspace in workspaces):
        return Verdict("alive")
    title = labels.tagged(target)
    if own := next((workspace for workspace in workspaces if workspace.id == recorded), None):
        if own.title == title and own.surfaces:
            return Verdict("alive")
        return Verdict("unknown", "its workspace is there, but not its surface")
    titled = sum(workspace.title == title for workspace in workspaces)
    if titled == 1:
        return Verdict("alive", "found by title; its workspace has a new id")
    if titled:
        return Verdict("unknown", f"its workspace id is gone, and {titled} workspaces have its title")
    if any(labels.has_any_tag(workspace.title, target) for workspace in workspaces):
        return Verdict("dead", "a workspace has this task id under another tag; has the checkout moved?")
    return Verdict("dead")


def _no_tree(reply: Reply, passwords: list[str]) -> Verdict:
    said = reply.stderr if reply.status == 1 else ""
    # Hidden before the text is shortened, which could leave half a password unmatched.
    safe = Reply(reply.status, _hide(reply.stdout, passwords), _hide(reply.stderr, passwords))
    refused = "Failed to connect to socket" in said and "Connection refused" in said
    if refused or any(text in said for text in _NO_SOCKET):
        # The app may well be running, with its socket turned off.
        return Verdict("unknown", one_line(safe.stderr.removeprefix("Error: ")), down=True)
    if reply.status == 2 and "unknown resource scope" in reply.stderr:
        return Verdict("error", "this cmux is cmux-tui, not the app's CLI", down=True)
    return unrecognised("cmux", safe)._replace(down=any(text in said for text in _SHUT_OUT))


def _hide(text: str, passwords: list[str]) -> str:
    # The longer first, since it may contain the other.
    for password in sorted(filter(None, map(str.strip, passwords)), key=len, reverse=True):
        text = text.replace(password, "***")
    return text
