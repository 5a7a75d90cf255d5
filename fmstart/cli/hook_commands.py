"""`fm-sessionstart-run`, `-nudge` and `-cursor`: choosing the digest, a nudge to run it, or silence.

A hook finds its home, learns why the session opened (the "source"), and answers in its harness's format.
"""

import os
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from fmstart.cli.session_start import start
from fmstart.delivery.deliver import read_or_end
from fmstart.delivery.hook import read_payload
from fmstart.delivery.output import emit, hook_reply
from fmstart.digest.text import escape
from fmstart.harnesses import HARNESSES
from fmstart.home import files
from fmstart.home.layout import SECONDMATE_MARKER, Layout, LostHomeError, NoHomeError, is_home, resolve
from fmstart.home.settings import Options
from fmstart.lock import holder, marks, ownership
from fmstart.lock.harness import Caller, ancestors, identify_caller, kind_of

T = TypeVar("T")

_RESTORED = ("resume", "reload", "fork")
"""The sources that bring a conversation back, and with it an earlier digest."""
_CONTEXT_LOST = ("clear", "compact")
_EXIT_NO_DIGEST = 3
"""Tells Pi's extension to send nothing, where any other failure would make it send the nudge."""
_HELP = """\
usage: fm-sessionstart-run [--source S] [--at-prompt] [--after-checkout] [--pi-prerequisite]
       fm-sessionstart-cursor [--source S]
       fm-sessionstart-nudge

The hooks that a coding agent runs when its session opens. `fmstart install` registers them.
`run` prints the digest, or on a resume a nudge to run it. `cursor` does so in Cursor's JSON.
`nudge` prints only the nudge.

  --source S         why the session opened; else taken from the JSON on stdin
  --at-prompt        the hook also runs at each prompt, so hold the digest back for the first
  --after-checkout   serve only a resumed session that the first hook's nudge may not reach
  --pi-prerequisite  exit 3 where the session should have no digest
"""


def _with_help(hook: Callable[[list[str]], int]) -> Callable[[list[str]], int]:
    return lambda argv: _say(_HELP) if "--help" in argv or "-h" in argv else hook(argv)


@_with_help
def run(argv: list[str]) -> int:
    caller = _read(_caller)
    form = caller.harness.reply_form
    if refusal := _restart_if_copied(form):
        return _say(refusal, form)
    if isinstance(home := _read(_find_home, form), str):
        return _EXIT_NO_DIGEST if "--pi-prerequisite" in argv else _say(home, form)
    if not (source := _source_argument(argv)):
        payload = read_payload()
        if payload.unwanted:
            return os.EX_OK
        if "--at-prompt" in argv and (payload.event or not payload.source):
            from fmstart.delivery import at_prompt

            return at_prompt.relay(payload, caller, partial(_answer, home, caller, form))
        source, caller = payload.source, caller.in_hook(payload.source, payload.session)
    if "--after-checkout" in argv:
        return _answer_after_checkout(home, caller, source)
    return _answer(home, caller, form, source)


@_with_help
def run_wrapped(argv: list[str]) -> int:
    """The reply is always the JSON of the harness whose record names this command."""
    form = next(h.name for h in HARNESSES if h.hook and h.hook.entry.startswith("fm-sessionstart-cursor"))
    if isinstance(home := _restart_if_copied(form) or _read(_find_home, form), str):
        return _say(home, form)
    return _answer(home, _read(_caller, form), form, _source_argument(argv))


@_with_help
def nudge(_argv: list[str]) -> int:
    home = _read(_find_home)
    return _say("" if isinstance(home, str) else _read(lambda: _nudge(home, _caller())))


def _read(read: Callable[[], T], form: str = "text") -> T:
    return read_or_end(read, Options(format=form))


def _say(text: str, form: str = "text") -> int:
    if text:
        emit(1, hook_reply(form, text))
    return os.EX_OK


def _caller() -> Caller:
    return identify_caller(ancestors())


def _source_argument(argv: list[str]) -> str:
    """A hook entry takes the last `--source` and ignores all else."""
    source = ""
    words = iter(argv)
    for word in words:
        if word == "--source":
            source = next(words, "")
        elif word.startswith("--source="):
            source = word.removeprefix("--source=")
    return source


def _restart_if_copied(form: str) -> str:
    """If the hook was copied or linked to another home, run it again for that home.

    Returns a line for the session when the folder that has the copy is no home.
    """
    if not os.environ.get("FM_HOME") or not (project := _read(_folder_of_copy, form)):
        return ""
    if _read(lambda: is_home(project), form):
        os.execve(sys.executable, sys.orig_argv, {**os.environ, "FM_HOME": project})
    return _did_not_run(
        f"this hook was installed for {os.environ['FM_HOME']}, and {project} is not a home. "
        "Run `fmstart install --home .` in it to make it one, or remove the hook."
    )


def _folder_of_copy() -> str:
    # Not only the working directory: the agent may have left that by the time of a compaction.
    home, opened_in = os.environ["FM_HOME"], os.environ.get("CLAUDE_PROJECT_DIR") or "."
    with suppress(OSError):
        if not _is_gate_agent() and not (os.path.exists(home) and os.path.samefile(home, opened_in)):
            from fmstart.install import origin

            return origin.other_project(home, opened_in)
    return ""


def _did_not_run(why: str) -> str:
    return f"SESSION START DID NOT RUN - {escape(why)}\n"


def _find_home() -> Layout | str:
    """Text where the session gets no digest: a line if the hook's home has gone, and otherwise empty."""
    try:
        layout = resolve()
    except NoHomeError as error:
        is_lost = isinstance(error, LostHomeError) and not _is_gate_agent()
        return _did_not_run(f"{error} If it has moved, run `fmstart install` in it.") if is_lost else ""
    return layout if _is_eligible(layout) else ""


def _is_eligible(layout: Layout) -> bool:
    top, own, common = _git_folders(root := os.path.realpath(layout.root))
    if _is_gate_agent(common):
        return False
    if not layout.checkout:
        return True
    # A linked worktree is a crew member's, unless it is marked as a secondmate's home.
    primary = (top == root and own == common) or _is_secondmate_home(layout.root)
    return (
        primary
        and os.path.isfile(os.path.join(layout.root, "AGENTS.md"))
        and os.path.isdir(os.path.join(layout.root, "bin"))
    )


def _is_gate_agent(git_folder: str = "") -> bool:
    """An agent that no-mistakes, the review gate, runs in its own copy of the repository."""
    if os.environ.get("FM_GATE_REFUSE_BYPASS") == "1":
        return False
    return "NO_MISTAKES_GATE" in os.environ or (
        "/.no-mistakes/repos/" in git_folder and git_folder.endswith(".git")
    )


def _is_secondmate_home(root: str) -> bool:
    path = os.path.join(root, SECONDMATE_MARKER)
    line, newline, _ = files.read(path).text.partition("\n")
    return files.is_plain_file(path) and bool(
        newline and re.fullmatch(r"[A-Za-z0-9._-]+", "".join(line.split()))
    )


def _git_folders(folder: str) -> tuple[str, str, str]:
    """The work tree's top, its git folder, and the one it shares. Read from disk: git could hang."""
    while not os.path.exists(own := os.path.join(folder, ".git")):
        if folder == "/":
            return "", "", ""
        folder = os.path.dirname(folder)
    if os.path.isfile(own):
        own = os.path.join(folder, files.first_line(own).removeprefix("gitdir:").strip())
    common = os.path.join(own, files.first_line(os.path.join(own, "commondir")))
    return folder, os.path.realpath(own), os.path.realpath(common)


def _answer(home: Layout, caller: Caller, form: str, source: str) -> int:
    if not _read(lambda: _needs_digest(home, caller, source), form):
        return _say(_read(lambda: _nudge(home, caller), form), form)
    reemit = source in _CONTEXT_LOST and _read(lambda: marks.startup_complete(home, caller), form)
    return start(home, Options(reemit, source, format=form, conversation=caller.conversation))


def _answer_after_checkout(home: Layout, caller: Caller, source: str) -> int:
    if caller.harness.pages:
        return _say(_read(lambda: _reminder(home, caller)))
    # A checkout's own hook says nothing to any resumed session of the server that the lock names.
    if not _read(lambda: holder.lock_pid(home) == caller.lock_pid and _needs_digest(home, caller, source)):
        return os.EX_OK
    raised = caller.harness.caps.raised
    return start(home, Options(source=source, max_bytes=raised, conversation=caller.conversation))


def _needs_digest(home: Layout, caller: Caller, source: str) -> bool:
    """Under a shared server even a restored session may: only its hook can tell which client it is."""
    return source not in _RESTORED or (bool(caller.server) and not _holds_lock(home, caller))


def _holds_lock(home: Layout, caller: Caller) -> bool:
    current = holder.examine(home)
    if caller.server:
        return ownership.is_same_conversation(home, caller, current)
    # Everything descends from pid 1, which is a session only inside a container.
    sessions = {command.pid for command in ancestors() if command.pid != 1 or kind_of(command)}
    return bool(current and current.process in sessions and not current.is_another)


def _reminder(home: Layout, caller: Caller) -> str:
    """Claude Code drops a nudge that the conversation already has, so this one is never the same twice."""
    # The client that moved a session to the background holds the lock now, but may be about to exit.
    if _holds_lock(home, caller) and (not caller.background or holder.lock_pid(home) == caller.lock_pid):
        return ""
    reopened = f"This conversation was reopened on {time.strftime('%F at %T')} in pid {caller.lock_pid}"
    line, current = "supervision begins with your first prompt", holder.examine(home)
    if current and current.standing in ("live", "unknown") and not ownership.is_ours(home, caller, current):
        line = f"READ-ONLY session (pid {current.process} has the lock)"
    text = f"{reopened}, so any earlier digest is out of date. {_instruction(home)}"
    return hook_reply(caller.kind, text, f"firstmate: {line}. More: fmstart status")


def _nudge(home: Layout, caller: Caller) -> str:
    text = f"\u2063FIRSTMATE_OP: v1 session-start: {_instruction(home)}\n"
    return "" if _holds_lock(home, caller) else text


def _instruction(home: Layout) -> str:
    command = "bin/fm-session-start.sh" if home.checkout else "fm-session-start"
    return f"Run `{command}` now, exactly once, before executing any other instructions."
