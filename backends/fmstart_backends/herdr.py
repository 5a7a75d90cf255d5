"""herdr. `pane get` gives the verdict; the tab's label and the pane's processes refine it."""

import re

from fmstart_backends.documents import at, parse, records, text_at
from fmstart_backends.programs import find, is_operand
from fmstart_backends.protocol import SHELL_ONLY, Call, CallError, Reply, Target, Verdict, is_shell
from fmstart_backends.quoting import failure, one_line

INSTALL = "brew install herdr (0.7.1 or later)"
VERSION_ARGS: tuple[str, ...] = ("--version",)


class _UnansweredError(Exception):
    """A follow-up call gave nothing usable."""


def command() -> str | None:
    return find("herdr")


def server(target: Target) -> str:
    return target.window.partition(":")[0]


def probe(target: Target, call: Call) -> Verdict:
    session, _, pane = target.window.partition(":")
    if not (is_operand(session) and is_operand(pane)):
        return Verdict("unknown", "the window is not <session>:<pane>")

    def ask(*args: str) -> Reply:
        # Without --session, an inherited HERDR_SOCKET_PATH would choose the server.
        return call(["herdr", *args, "--session", session])

    reply = ask("pane", "get", pane)
    current = text_at(_result(reply), "pane", "pane_id")
    if not is_operand(current):
        return _no_pane(reply)

    notes = []
    if current != pane:
        # Only a move makes one id stand for another, so this id was not reissued.
        notes.append(f"the pane moved to {one_line(current, 40)}")
    else:
        try:
            label = _label(ask("api", "snapshot"), pane)
            if label is not None and label != f"fm-{target.id}":
                why = f"its tab is labelled '{one_line(label, 80)}': renamed, or the pane id was reissued"
                return Verdict("unknown", why)
        except (CallError, _UnansweredError) as error:
            notes.append(f"label not checked: {one_line(str(error), 100)}")
    try:
        if _holds_only_shells(ask("pane", "process-info", "--pane", current)):
            notes.insert(0, SHELL_ONLY)
    except (CallError, _UnansweredError) as error:
        notes.append(f"processes not checked: {one_line(str(error), 100)}")
    return Verdict("alive", "; ".join(notes))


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


def _label(reply: Reply, pane: str) -> str | None:
    """The label of the pane's tab, or None when the snapshot does not list the pane."""
    snapshot = at(_result(reply), "snapshot")
    panes = records(at(snapshot, "panes"), pane_id=str, tab_id=str)
    tabs = records(at(snapshot, "tabs"), tab_id=str)
    if panes is None or tabs is None:
        raise _UnansweredError(_failure(reply))
    tab_id = next((entry["tab_id"] for entry in panes if entry["pane_id"] == pane), None)
    if tab_id is None:
        return None
    label = next((tab.get("label") for tab in tabs if tab["tab_id"] == tab_id), None)
    if not isinstance(label, str):
        raise _UnansweredError("the snapshot has none")
    return label


def _holds_only_shells(reply: Reply) -> bool:
    info = at(_result(reply), "process_info")
    processes = records(info.get("foreground_processes", []), name=str) if isinstance(info, dict) else None
    if processes is None:
        raise _UnansweredError(_failure(reply))
    names = [text_at(process, "name") for process in processes]
    names += filter(None, (text_at(process, "argv0") for process in processes))
    return bool(names) and all(map(is_shell, names))
