"""zellij. A recreated session hands out the same pane ids, so the tab's name has to match too."""

from fmstart_backends import labels
from fmstart_backends.documents import parse, records, text_at
from fmstart_backends.programs import find, is_operand
from fmstart_backends.protocol import SHELL_ONLY, Call, Reply, Target, Verdict, is_shell
from fmstart_backends.quoting import one_line, unrecognised

INSTALL = "brew install zellij, or cargo install --locked zellij (0.44 or later)"
VERSION_ARGS: tuple[str, ...] = ("--version",)


def command() -> str | None:
    return find("zellij")


def server(target: Target) -> str:
    return target.window.partition(":")[0]


def probe(target: Target, call: Call) -> Verdict:
    session, _, number = target.window.partition(":")
    if not (is_operand(session) and number.isascii() and number.isdigit() and len(number) <= 10):
        return Verdict("unknown", "the window is not <session>:<pane number>")

    argv = ["zellij", "--session", session, "action", "list-panes", "--json"]
    reply = call(argv)
    if reply == (0, "", ""):
        # 0.44 now and then exits before its answer arrives.
        reply = call(argv)
    panes = records(parse(reply.stdout), id=int, is_plugin=bool) if reply.status == 0 else None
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
    return Verdict("alive", SHELL_ONLY if _is_idle_shell(text_at(pane, "pane_command")) else "")


def _is_idle_shell(command_line: str) -> bool:
    """A shell that was given a script or a command may be running the agent."""
    words = command_line.split()
    return bool(words) and is_shell(words[0]) and all(word.startswith("-") for word in words[1:])


def _no_listing(reply: Reply, session: str) -> Verdict:
    said = one_line(reply.stderr, len(session) + 200)
    # With several other sessions, "not found" comes with status 0.
    not_found = reply.status in (0, 1) and said.startswith(one_line(f"Session '{session}' not found.", 200))
    if not_found or (reply.status == 1 and said == "There is no active session!"):
        # The client takes a socket that it cannot open for an absent one.
        return Verdict("dead", "the zellij session is not running", down=True, refused=True)
    if reply.status == 2 and "'list-panes' wasn't" in said:
        return Verdict("error", "zellij is too old: 0.44 or later is needed", down=True)
    return unrecognised("zellij", reply)._replace(down=said.startswith("Error occurred: PermissionDenied"))
