"""tmux. Names are compared here, because `-t` also accepts prefixes, globs and indexes."""

from typing import NamedTuple

from fmstart_backends.programs import find
from fmstart_backends.protocol import Call, Reply, Target, Verdict, is_shell
from fmstart_backends.quoting import one_line, unrecognised

INSTALL = "brew install tmux, or apt install tmux"
VERSION_ARGS: tuple[str, ...] = ("-V",)

# The window name is last because it can hold tabs.
FORMAT = (
    "#{pane_id}\t#{pane_dead}\t#{pane_pid}\t#{pane_tty}\t#{pane_current_command}\t"
    "#{session_name}\t#{window_name}"
)
# Without -u, a C locale turns every tab into an underscore.
_LIST_PANES = ("tmux", "-u", "list-panes")
_PLAIN = frozenset("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-")


class _Pane(NamedTuple):
    dead: bool
    pid: int
    command: str
    session: str
    window: str


def command() -> str | None:
    return find("tmux")


def server(target: Target) -> str:
    return ""


def probe(target: Target, call: Call) -> Verdict:
    session, _, window = target.window.partition(":")
    if not (session and window):
        return Verdict("unknown", "the window is not <session>:<window>")

    # Asking for one window is cheaper, but a dot or a trailing semicolon would change the question.
    if _PLAIN.issuperset(session + window):
        reply = call([*_LIST_PANES, "-t", f"={session}:={window}", "-F", FORMAT])
        panes = [pane for pane in map(_parse, _lines(reply)) if pane]
        if live := [pane for pane in _named(panes, session, window) if not pane.dead]:
            return _alive(live)
        # Two windows of one name also give "can't find".
        if not panes and not reply.stderr.startswith("can't find "):
            return _no_listing(reply)
    return _search(call([*_LIST_PANES, "-a", "-F", FORMAT]), session, window)


def _search(reply: Reply, session: str, window: str) -> Verdict:
    lines = _lines(reply)
    rows = list(map(_parse, lines))
    if not any(rows):
        return _no_listing(reply)
    # A line that is no row continues the window name above it, so that name is not known in full.
    panes = [row for row, below in zip(rows, [*rows[1:], True], strict=True) if row and below]
    own = _named(panes, session, window)
    if live := [pane for pane in own if not pane.dead]:
        return _alive(live)
    mentions = sum(line.endswith(f"\t{session}\t{window}") for line in lines)
    if mentions > len(own) or not rows[0] or not reply.stdout.endswith("\n"):
        return Verdict("error", "tmux's list of panes is cut short or ambiguous")
    if own:
        return Verdict("dead", "the pane has exited")
    for pane in panes:
        if pane.window == window and not pane.dead:
            return Verdict("dead", f"session {one_line(pane.session, 60)} has such a window; was it renamed?")
    # In a meta written by hand: an index, an id, quotes or a comment.
    if window.lstrip("@%").isdigit() or window.endswith(("'", '"')) or " #" in window:
        return Verdict("dead", "no window has that name; it is read only as a name, exactly as written")
    return Verdict("dead")


def _lines(reply: Reply) -> list[str]:
    """Whole lines only: a name cut short could pass for another."""
    return reply.stdout.split("\n")[:-1] if reply.status == 0 else []


def _parse(line: str) -> _Pane | None:
    match line.split("\t", 6):
        case [pane, "0" | "1" as dead, pid, _, program, session, window] if (
            pane.startswith("%") and _is_number(pane[1:]) and _is_number(pid.removeprefix("-"))
        ):
            return _Pane(dead == "1", int(pid), program, session, window)
    return None


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) <= 10


def _named(panes: list[_Pane], session: str, window: str) -> list[_Pane]:
    return [pane for pane in panes if pane.session == session and pane.window == window]


def _alive(panes: list[_Pane]) -> Verdict:
    # An agent that a script started shows as a shell too. Only the process table can tell.
    if all(is_shell(pane.command) and pane.pid > 0 for pane in panes):
        return Verdict("alive", shell_pids=tuple(pane.pid for pane in panes))
    return Verdict("alive")


def _no_listing(reply: Reply) -> Verdict:
    said = reply.stderr.strip()
    if reply.status != 1 or reply.stdout or "\n" in said:
        return unrecognised("tmux", reply)
    if said.startswith("no server running on "):
        return Verdict("dead", one_line(said), down=True, refused=True)
    if said.startswith("error connecting to ") and said.endswith(" (No such file or directory)"):
        socket = said.removeprefix("error connecting to ").rpartition(" (")[0]
        return Verdict("dead", f"no tmux socket at {one_line(socket)}", down=True)
    if said == "no current target":
        return Verdict("dead", "the tmux server has no sessions")
    down = said.startswith(("error connecting to ", "server exited")) or said.endswith("unsafe permissions")
    return unrecognised("tmux", reply)._replace(down=down)
