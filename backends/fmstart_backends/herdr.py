"""herdr. `pane get` gives the verdict; the tab's label and the pane's processes refine it."""

import os
import re
from contextlib import suppress
from typing import Literal

from fmstart_backends import Call, CallError, Reply, Screen, Target, Verdict, is_shell
from fmstart_backends.documents import at, parse, records, text_at
from fmstart_backends.programs import failure, find, is_operand, one_line

INSTALL = "brew install herdr (0.7.1 or later)"
VERSION_ARGS: tuple[str, ...] = ("--version",)
AT_ONCE = 64
# New in 0.7.2. An older herdr still gives verdicts, with a note that the label was not checked.
LISTING_WORDS = ("api", "snapshot")
LISTING_NEED = "refines"

_DOING: dict[str, Literal["working", "idle", "prompt"]] = {
    "working": "working",
    "idle": "idle",
    "done": "idle",
    "blocked": "prompt",
}


class _UnansweredError(Exception):
    """A follow-up call gave nothing usable."""


def command() -> str | None:
    return find("herdr")


def server(target: Target) -> str:
    return target.window.partition(":")[0]


def socket(target: Target) -> str:
    config = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    folder = "" if server(target) == "default" else f"sessions/{server(target)}"
    return os.path.join(config, "herdr", folder, "herdr.sock")


def listing(target: Target, call: Call) -> Reply | None:
    if not is_operand(session := server(target)):
        return None
    reply = call(["herdr", "api", "snapshot", "--session", session])
    return reply if at(_result(reply), "snapshot") else None


def probe(target: Target, call: Call, listing: Reply | None = None) -> Verdict:
    session, _, pane = target.window.partition(":")
    if not (is_operand(session) and is_operand(pane)):
        return Verdict("unknown", "the window is not <session>:<pane>")

    def ask(*args: str) -> Reply:
        # Without --session, an inherited HERDR_SOCKET_PATH would choose the server.
        return call(["herdr", *args, "--session", session])

    reply = ask("pane", "get", pane)
    facts = at(_result(reply), "pane")
    current = text_at(facts, "pane_id")
    if not is_operand(current):
        verdict = _no_pane(reply)
        if verdict.state == "dead" and (pane.startswith("fm-") or pane.isdigit()):
            return Verdict("unknown", "the address holds a name or an index, not a herdr pane id")
        if verdict.state == "dead" and not verdict.down:
            with suppress(CallError, _UnansweredError):
                if other := _successor(listing or ask("api", "snapshot"), target):
                    return Verdict(
                        "unknown", f"herdr has no pane {one_line(pane, 40)}, but {other}: was it moved?"
                    )
        return verdict

    notes = []
    if current != pane:
        # Only a move makes one id stand for another, so this id was not reissued.
        notes.append(f"the pane moved to {one_line(current, 40)}")
    else:
        try:
            label = _label(listing or ask("api", "snapshot"), pane)
            if label is not None and label != f"fm-{target.id}":
                why = f"its tab is labelled '{one_line(label, 80)}': renamed, or the pane id was reissued"
                return Verdict("unknown", why)
        except (CallError, _UnansweredError) as error:
            notes.append(f"label not checked: {one_line(str(error), 100)}")
    status, folder = text_at(facts, "agent_status"), text_at(facts, "foreground_cwd")
    verdict = Verdict("alive", doing=_DOING.get(status, ""), folder=folder)
    try:
        verdict = _with_processes(verdict, ask("pane", "process-info", "--pane", current))
    except (CallError, _UnansweredError) as error:
        notes.append(f"processes not checked: {one_line(str(error), 100)}")
    return verdict._replace(why="; ".join(notes))


def screen(target: Target, call: Call) -> Screen | None:
    session, _, pane = target.window.partition(":")
    reply = call(["herdr", "pane", "read", pane, "--source", "visible", "--session", session])
    return Screen(reply.stdout) if reply.status == 0 else None


def _result(reply: Reply) -> object:
    document = parse(reply.stdout) if reply.status == 0 else None
    return at(document, "result") if at(document, "error") is None else None


def _error_code(reply: Reply) -> str:
    if reply.status != 1 or reply.stdout.strip():
        return ""
    # Before 0.8.0, a failure to connect was printed as a raw Rust error.
    if raw := re.fullmatch(r"Error: Os \{[^{}\n]*\bkind: (\w+)[^{}\n]*\}", reply.stderr.strip()[:1000]):
        return raw[1]
    return text_at(parse(reply.stderr), "error", "code")


def _failure(reply: Reply) -> str:
    if code := _error_code(reply):
        message = text_at(parse(reply.stderr), "error", "message")
        return one_line(f"herdr said {code}: {message}".removesuffix(": "))
    return failure("herdr", reply)


def _no_pane(reply: Reply) -> Verdict:
    code = _error_code(reply)
    if code == "pane_not_found":
        return Verdict("dead")
    if code in ("server_not_running", "ConnectionRefused", "NotFound"):
        return Verdict("dead", "the herdr server is not running", down=True, refused=code != "NotFound")
    down = code in ("PermissionDenied", "protocol_mismatch", "server_unavailable")
    return Verdict("error", _failure(reply), down=down)


def _panes_and_tabs(reply: Reply) -> tuple[list[dict[str, object]], list[dict[str, object]]]:
    snapshot = at(_result(reply), "snapshot")
    panes = records(at(snapshot, "panes"), pane_id=str, tab_id=str)
    tabs = records(at(snapshot, "tabs"), tab_id=str)
    if panes is None or tabs is None:
        raise _UnansweredError(_failure(reply))
    return panes, tabs


def _successor(reply: Reply, target: Target) -> str:
    """Describes a pane that may be the task's. A moved pane's old id is forgotten when the server changes."""
    panes, tabs = _panes_and_tabs(reply)
    labelled = [tab["tab_id"] for tab in tabs if tab.get("label") == f"fm-{target.id}"]
    worktree = target.meta.get("worktree", "")
    spellings = (worktree.rstrip("/"), os.path.realpath(worktree)) if os.path.isabs(worktree) else ()
    inside = tuple(f"{path}/" for path in spellings)
    for pane in panes:
        name = one_line(text_at(pane, "pane_id"), 40)
        if pane["tab_id"] in labelled:
            return f"{name} is in a tab labelled fm-{target.id}"
        if any(
            (cwd := text_at(pane, key)) and f"{cwd}/".startswith(inside) for key in ("cwd", "foreground_cwd")
        ):
            return f"{name} is in the task's worktree"
    return ""


def _label(reply: Reply, pane: str) -> str | None:
    """The label of the pane's tab, or None when the snapshot does not list the pane."""
    panes, tabs = _panes_and_tabs(reply)
    tab_id = next((entry["tab_id"] for entry in panes if entry["pane_id"] == pane), None)
    if tab_id is None:
        return None
    label = next((tab.get("label") for tab in tabs if tab["tab_id"] == tab_id), None)
    if not isinstance(label, str):
        raise _UnansweredError("the snapshot has none")
    return label


def _with_processes(verdict: Verdict, reply: Reply) -> Verdict:
    info = at(_result(reply), "process_info")
    processes = records(info.get("foreground_processes", []), name=str) if isinstance(info, dict) else None
    if processes is None:
        raise _UnansweredError(_failure(reply))
    names = [text_at(process, "name") for process in processes]
    for process in processes:
        argv = process.get("argv")
        titles = [process.get("argv0"), *(argv[:1] if isinstance(argv, list) else ())]
        names += [title for title in titles if title and isinstance(title, str)]
    root = at(info, "shell_pid")
    pids = (root,) if type(root) is int and root > 0 else ()
    return verdict._replace(shell_only=bool(names) and all(map(is_shell, names)), pids=pids)
