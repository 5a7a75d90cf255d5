"""zellij. A recreated session hands out the same pane ids, so the tab's name has to match too."""

import os
import re
import stat
import sys
import time
from contextlib import suppress

from fmstart_backends import Call, Reply, Screen, Target, Verdict, is_shell, labels
from fmstart_backends.documents import parse, records, text_at
from fmstart_backends.programs import find, is_operand, one_line, unrecognised

INSTALL = "brew install zellij, or cargo install --locked zellij (0.44 or later)"
VERSION_ARGS: tuple[str, ...] = ("--version",)
# Clients of one session disturb each other, and each listing makes the server run `ps` once a pane.
AT_ONCE = 2
LISTING_WORDS = ("action", "list-panes")
LISTING_NEED = "suffices"

_PAUSES = (0, 0, 0.02, 0.04, 0.08, 0.16, 0.2, 0.2)
"""Seconds before each new try. Beside a busy client one call in four fails, often several in a row."""
_RETRIES_WITHOUT_A_SOCKET = 2


def command() -> str | None:
    return find("zellij")


def server(target: Target) -> str:
    return target.window.partition(":")[0]


def listing(target: Target, call: Call) -> Reply | None:
    if not is_operand(session := server(target)):
        return None
    reply = _act(session, call, "list-panes", "--json")
    # An empty reply has been retried already.
    is_fit = _panes(reply) is not None or reply == (0, "", "") or _no_listing(reply, session).down
    return reply if is_fit else None


def screen(target: Target, call: Call) -> Screen | None:
    session, _, number = target.window.partition(":")
    reply = _act(session, call, "dump-screen", "--pane-id", number)
    # "Not found" can come with status 0, and a list of sessions.
    has_failed = reply.status != 0 or _not_found(reply, session)
    if has_failed or not (panes := _panes(_act(session, call, "list-panes", "--json"))):
        return None
    # A dump joins wrapped rows without the space between them, which would disguise a secret.
    own = (pane for pane in panes if pane["id"] == int(number) and not pane["is_plugin"])
    width = next(own, dict[str, object]()).get("pane_content_columns")
    return Screen(re.sub(rf"(?m)^(.{{{width}}}).+", r"\1...", reply.stdout) if width else reply.stdout)


def _act(session: str, call: Call, *action: str) -> Reply:
    argv = ["zellij", "--session", session, "action", *action]
    reply = call(argv)
    for retries, pause in enumerate(_PAUSES):
        # While another client acts on the session, ours may miss it, or exit before the answer arrives.
        missed = _not_found(reply, session) and (
            retries < _RETRIES_WITHOUT_A_SOCKET or _existing_socket(session)
        )
        if not missed and reply != (0, "", ""):
            break
        time.sleep(pause)
        reply = call(argv)
    return reply


def _panes(reply: Reply) -> list[dict[str, object]] | None:
    return records(parse(reply.stdout), id=int, is_plugin=bool) if reply.status == 0 else None


def probe(target: Target, call: Call, listing: Reply | None = None) -> Verdict:
    session, _, number = target.window.partition(":")
    if not (is_operand(session) and number.isascii() and number.isdigit() and len(number) <= 10):
        return Verdict("unknown", "the window is not <session>:<pane number>")

    reply = listing or _act(session, call, "list-panes", "--json")
    panes = _panes(reply)
    if panes is None:
        return _no_listing(reply, session)

    # Plug-in panes are numbered apart from terminals.
    own = [pane for pane in panes if pane["id"] == int(number) and not pane["is_plugin"]]
    if not own:
        return Verdict("dead")
    if len(own) > 1 or not records(own, exited=bool, tab_name=str):
        return unrecognised("zellij", reply)
    return _judge(own[0], panes, target)


def _judge(pane: dict[str, object], panes: list[dict[str, object]], target: Target) -> Verdict:
    tab = text_at(pane, "tab_name")
    shown = one_line(tab, 100)
    if tab == f"fm-{target.id}":
        # The old, untagged name does not say which home a tab belongs to.
        if any(other.get("tab_name") == tab and other.get("tab_id") != pane.get("tab_id") for other in panes):
            return Verdict("unknown", f"several tabs are named {shown}")
    elif tab != labels.tagged(target):
        if labels.has_any_tag(tab, target):
            return Verdict("unknown", f"its tab is {shown}: another home's, or the checkout has moved")
        if labels.names_a_task(tab):
            return Verdict("dead", f"its pane id now belongs to {shown}")
        return Verdict("unknown", f"its tab is named '{shown}': renamed, or the pane id was reissued")
    if pane["exited"]:
        return Verdict("dead", "the pane has exited")
    return Verdict("alive", shell_only=_is_idle_shell(text_at(pane, "pane_command")))


def _is_idle_shell(command_line: str) -> bool:
    """A shell that was given a script or a command may be running the agent."""
    words = command_line.split()
    return bool(words) and is_shell(words[0]) and all(word.startswith("-") for word in words[1:])


def _not_found(reply: Reply, session: str) -> bool:
    """What the client says of any session that it could not connect to, running or not."""
    said = one_line(reply.stderr, len(session) + 200)
    # With several other sessions, "not found" comes with status 0.
    by_name = reply.status in (0, 1) and said.startswith(one_line(f"Session '{session}' not found.", 200))
    return by_name or (reply.status == 1 and said == "There is no active session!")


def socket(target: Target) -> str:
    return os.path.join(_socket_folder(), "contract_version_1", server(target))


def _socket_folder() -> str:
    runtime = os.environ.get("XDG_RUNTIME_DIR") if sys.platform == "linux" else None
    return os.environ.get("ZELLIJ_SOCKET_DIR") or (
        os.path.join(runtime, "zellij")
        if runtime
        else os.path.join(os.environ.get("TMPDIR") or "/tmp", f"zellij-{os.getuid()}")
    )


def _existing_socket(session: str) -> str:
    """The session's socket, or a folder that may hide it. The client deletes one that nothing listens on."""
    folder = _socket_folder()
    try:
        # There is a folder for each version of the protocol.
        for version in os.listdir(folder):
            with suppress(FileNotFoundError, NotADirectoryError):
                if stat.S_ISSOCK(os.stat(path := os.path.join(folder, version, session)).st_mode):
                    return path
    except PermissionError:
        return folder
    except OSError:
        pass
    return ""


def _no_listing(reply: Reply, session: str) -> Verdict:
    if _not_found(reply, session):
        if socket := _existing_socket(session):
            why = f"{one_line(socket)} exists but cannot be reached: a sandbox, or another version of zellij?"
            return Verdict("error", f"the session's socket {why}", down=True)
        return Verdict("dead", "the zellij session is not running", down=True, refused=True)
    said = one_line(reply.stderr)
    if reply.status == 2 and "'list-panes' wasn't" in said:
        return Verdict("error", "zellij is too old: 0.44 or later is needed", down=True)
    return unrecognised("zellij", reply)._replace(down=said.startswith("Error occurred: PermissionDenied"))
