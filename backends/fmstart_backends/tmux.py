"""tmux. Names are compared here, because `-t` also accepts prefixes, globs and indexes."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fmstart_backends import Call, Reply, Screen, Target, Verdict, is_shell
from fmstart_backends.programs import find, one_line, unrecognised

INSTALL = "brew install tmux, or apt install tmux"
VERSION_ARGS: tuple[str, ...] = ("-V",)
# A client costs the server three descriptors and a pane one. A server that runs out hangs for good.
AT_ONCE = 2
LISTING_WORDS = ("list-panes", "-a")
LISTING_NEED = "suffices"

# The window name is last because it can hold tabs. A path can too, so its odd characters become `?`.
FORMAT = (
    "#{pane_id}\t#{pane_dead}\t#{pane_pid}\t#{s/[^ -~]/?/:pane_current_path}\t#{pane_current_command}\t"
    "#{session_name}\t#{window_name}"
)
# Without -u, a C locale turns every tab into an underscore.
_LIST_PANES = ("tmux", "-u", "list-panes")
_LIST_ALL = (*_LIST_PANES, "-a", "-F", FORMAT)
# tmux refuses a command line of over 1,000 words.
_PANES_A_CALL = 70
# Ends each capture. Random, so that no pane can show it.
END = f"end-{os.urandom(8).hex()} "
_PATTERN = frozenset("*?[")
_PLAIN = frozenset("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-")


class _Pane(NamedTuple):
    id: str
    dead: bool
    pid: int
    folder: str
    command: str
    session: str
    window: str


def command() -> str | None:
    return find("tmux")


def server(target: Target) -> str:
    return ""


def socket(target: Target) -> str:
    folder = os.path.realpath(os.environ.get("TMUX_TMPDIR") or "/tmp")
    return os.environ.get("TMUX", "").partition(",")[0] or f"{folder}/tmux-{os.getuid()}/default"


def listing(target: Target, call: Call) -> Reply | None:
    reply = call(_LIST_ALL)
    if _no_listing(reply).refused:
        # A busy server can refuse one client.
        reply = call(_LIST_ALL)
    verdict = _no_listing(reply)
    return reply if _is_whole(reply) or verdict.down or verdict.state == "dead" else None


def probe(target: Target, call: Call, listing: Reply | None = None) -> Verdict:
    session, _, window = target.window.partition(":")
    if not (session and window):
        return Verdict("unknown", "the window is not <session>:<window>")
    is_name = _is_name(session, window, target.id)

    if not listing and (one_window := _list_window(target)):
        reply = call(one_window)
        if live := _live(_named(reply, session, window)):
            return _alive(live)
        # Two windows of one name also give "can't find".
        if not _has_rows(reply) and not reply.stderr.startswith("can't find "):
            return _no_listing(reply)

    reply = listing or call(_LIST_ALL)
    verdict = _search(reply, session, window) if _has_rows(reply) else _no_listing(reply)
    if verdict.state != "dead":
        return verdict
    stem, _, pane = window.rpartition(".")
    # `a.1` is a window's name, or pane 1 of window `a`. Only the task's own name is surely a window's.
    names_a_pane = window != f"fm-{target.id}" and _is_number(pane.removeprefix("%"))
    if is_name and not (names_a_pane and _live(_named(reply, session, stem))):
        return verdict
    if own := _live(_named(reply, session.removeprefix("="), f"fm-{target.id}")):
        return _alive(own)._replace(why=f"found by its name, fm-{target.id}")
    why = "the address is not a tmux <session>:<window name>; correct the meta's window or backend"
    return Verdict("unknown", why)


def screen(target: Target, call: Call) -> Screen | None:
    return dict(screens([target], call, call(_list_window(target) or _LIST_ALL))).get(target.id)


def screens(targets: Sequence[Target], call: Call, listing: Reply) -> Iterator[tuple[str, Screen]]:
    """Many panes a call, by task id. A client for each would cost more than all the rest of the reads."""
    panes = [(target.id, pane) for target in targets if (pane := _agents_pane(listing, target))]
    for first in range(0, len(panes), _PANES_A_CALL):
        batch, argv = panes[first : first + _PANES_A_CALL], ["tmux", "-u"]
        for _, pane in batch:
            argv += ["capture-pane", "-p", "-J", "-t", pane, ";"]
            argv += ["display-message", "-p", "-t", pane, f"{END}#{{window_activity}} #{{pane_width}}", ";"]
        # A pane that has just closed ends the output early.
        text, *parts = call(argv).stdout.split(END)
        for (task, _), part in zip(batch, parts, strict=False):
            facts, _, following = part.partition("\n")
            changed, _, columns = facts.partition(" ")
            yield (
                task,
                Screen(text, *(int(fact) if _is_number(fact) else None for fact in (changed, columns))),
            )
            text = following


def _agents_pane(listing: Reply, target: Target) -> str:
    """Of a split window's panes, the first that shows something other than a shell."""
    session, _, window = target.window.partition(":")
    panes = _live(_named(listing, session, window))
    panes = panes or _live(_named(listing, session.removeprefix("="), f"fm-{target.id}"))
    return min(panes, key=lambda pane: is_shell(pane.command)).id if panes else ""


def _list_window(target: Target) -> list[str]:
    """Asking for one window is cheaper. Empty where a dot or a semicolon would change the question."""
    session, _, window = target.window.partition(":")
    if _is_name(session, window, target.id) and _PLAIN.issuperset(session + window):
        return [*_LIST_PANES, "-t", f"={session}:={window}", "-F", FORMAT]
    return []


def _is_name(session: str, window: str, task: str) -> bool:
    """Whether the address is a plain name. An index, id or pattern proves nothing by not being listed."""
    if session.startswith(("=", "$", "'", '"')) or not _PATTERN.isdisjoint(session):
        return False
    if window == f"fm-{task}":
        return True
    looks_like_uuid = [len(part) for part in window.split("-")] == [8, 4, 4, 4, 12]
    return not (
        window.partition(".")[0].isdigit()
        or window.startswith(tuple("=@%+-!^$~{."))
        or window.endswith(("'", '"', "."))
        or not _PATTERN.isdisjoint(window)
        or ":" in window
        or " #" in window
        or looks_like_uuid
        or (session, window) == ("remote", task)
    )


def _search(reply: Reply, session: str, window: str) -> Verdict:
    own = _named(reply, session, window)
    if live := _live(own):
        return _alive(live)
    if reply.stdout.count(f"\t{session}\t{window}\n") > len(own) or not _is_whole(reply):
        return Verdict("error", "tmux's list of panes is cut short or ambiguous")
    if own:
        return Verdict("dead", "the pane has exited", exited=True)
    if elsewhere := _live(_with_window(reply, window)):
        return Verdict(
            "dead", f"session {one_line(elsewhere[0].session, 60)} has such a window; was it renamed?"
        )
    return Verdict("dead")


def _is_whole(reply: Reply) -> bool:
    first = reply.stdout[: reply.stdout.find("\n")]
    return reply.status == 0 and reply.stdout.endswith("\n") and bool(_parse(first))


def _with_window(reply: Reply, window: str) -> list[_Pane]:
    """Parses only the rows that end in that name: every task of a large fleet searches the same list."""
    text, ending = reply.stdout if reply.status == 0 else "", f"\t{window}\n"
    panes, end = [], 0
    while (start := text.find(ending, end)) >= 0:
        end = start + len(ending)
        pane = _parse(text[text.rfind("\n", 0, start) + 1 : end - 1])
        below = text.find("\n", end)
        # A line that is no row continues the window name above it, so that name is not known in full.
        if pane and pane.window == window and (below < 0 or _parse(text[end:below])):
            panes.append(pane)
    return panes


def _named(reply: Reply, session: str, window: str) -> list[_Pane]:
    return [pane for pane in _with_window(reply, window) if pane.session == session]


def _live(panes: list[_Pane]) -> list[_Pane]:
    return [pane for pane in panes if not pane.dead]


def _has_rows(reply: Reply) -> bool:
    return _is_whole(reply) or (reply.status == 0 and any(map(_parse, reply.stdout.split("\n")[:-1])))


def _parse(line: str) -> _Pane | None:
    match line.split("\t", 6):
        case [pane, "0" | "1" as dead, pid, folder, program, session, window] if (
            pane.startswith("%") and _is_number(pane[1:]) and _is_number(pid.removeprefix("-"))
        ):
            return _Pane(pane, dead == "1", int(pid), folder, program, session, window)
    return None


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) <= 10


def _alive(panes: list[_Pane]) -> Verdict:
    pids = tuple(pane.pid for pane in panes if pane.pid > 0)
    # An agent that a script started shows as a shell too. Only the process table can tell.
    shows_shells = all(is_shell(pane.command) and pane.pid > 0 for pane in panes)
    folder = panes[0].folder if len(panes) == 1 else ""
    return Verdict("alive", shell_pids=pids if shows_shells else (), pids=pids, folder=folder)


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
