"""`fm-sessionstart-run`, `-nudge` and `-cursor`. A session that is not eligible hears nothing."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from fmstart.cli.session_start import start
from fmstart.delivery import deliver
from fmstart.delivery.hooks import payload, routing
from fmstart.delivery.hooks.eligibility import eligible_home, is_gate_agent, why_no_home
from fmstart.delivery.output import emit
from fmstart.digest.as_json import hook_reply
from fmstart.digest.text import escape
from fmstart.home.layout import Layout, is_home
from fmstart.home.settings import Options
from fmstart.lock.harness import Caller, ancestors, identify_caller

T = TypeVar("T")

_STAND_DOWN = 3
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
  --after-checkout   serve only a resumed session that the checkout's own hook takes for the holder
  --pi-prerequisite  exit 3 where the session should have no digest
"""


def _with_help(hook: Callable[[list[str]], int]) -> Callable[[list[str]], int]:
    return lambda argv: _say(_HELP, "text") if "--help" in argv or "-h" in argv else hook(argv)


@_with_help
def run(argv: list[str]) -> int:
    caller = _caller("text")
    form = caller.harness.reply_form
    if refusal := _serve_own_home(form):
        return _say(refusal, form)
    if not (where := _read(eligible_home, form)):
        return _STAND_DOWN if "--pi-prerequisite" in argv else _say(_read(_lost_home, form), form)
    if not (source := _source_argument(argv)):
        given = payload.read()
        if given.unwanted:
            return os.EX_OK
        if "--at-prompt" in argv and (given.event or not given.source):
            from fmstart.delivery.hooks import at_prompt

            return at_prompt.relay(given, caller, lambda source: _route(where, caller, source, form))
        source, caller = given.source, caller.in_hook(given.source, given.session)
    if "--after-checkout" in argv:
        if not _read(lambda: routing.checkout_missed_resume(where, caller, source)):
            return os.EX_OK
        options = Options(
            source=source, max_bytes=caller.harness.caps.raised, conversation=caller.conversation
        )
        return start(where, options)
    return _route(where, caller, source, form)


@_with_help
def cursor(argv: list[str]) -> int:
    form = "cursor"
    if refusal := _serve_own_home(form):
        return _say(refusal, form)
    if not (where := _read(eligible_home, form)):
        return _say(_read(_lost_home, form), form)
    return _route(where, _caller(form), _source_argument(argv), form)


@_with_help
def nudge(_argv: list[str]) -> int:
    if where := _read(eligible_home):
        caller = _caller("text")
        emit(1, _read(lambda: routing.nudge(where, caller)))
    return os.EX_OK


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


def _serve_own_home(form: str) -> str:
    """Start over for the folder that the session opened in, if the hook was copied or linked there.

    Returns a line for the session when that folder is no home.
    """
    if not os.environ.get("FM_HOME") or not (project := _read(_other_project, form)):
        return ""
    if _read(lambda: is_home(project), form):
        os.execve(sys.executable, sys.orig_argv, {**os.environ, "FM_HOME": project})
    why = (
        f"SESSION START DID NOT RUN - this hook was installed for {os.environ['FM_HOME']}, and {project} "
        "is not a home. Run `fmstart install --home .` in it to make it one, or remove the hook."
    )
    return f"{escape(why)}\n"


def _other_project() -> str:
    # The agent may have changed folders by the time of a compaction.
    home, opened_in = os.environ["FM_HOME"], os.environ.get("CLAUDE_PROJECT_DIR") or "."
    with suppress(OSError):
        if not is_gate_agent("") and not (os.path.exists(home) and os.path.samefile(home, opened_in)):
            from fmstart.install import origin

            return origin.other_project(home, opened_in)
    return ""


def _caller(form: str) -> Caller:
    return _read(lambda: identify_caller(ancestors()), form)


def _route(where: Layout, caller: Caller, source: str, form: str) -> int:
    if _read(lambda: routing.needs_digest(where, caller, source), form):
        options = _read(lambda: routing.digest_options(where, caller, source), form)
        return start(where, options._replace(format=form))
    return _say(_read(lambda: routing.nudge(where, caller), form), form)


def _read(read: Callable[[], T], form: str = "text") -> T:
    return deliver.read_or_end(read, Options(format=form))


def _lost_home() -> str:
    why = why_no_home()
    return f"{escape(why)}\n" if why else ""


def _say(text: str, form: str) -> int:
    if text:
        emit(1, text if form == "text" else hook_reply(form, text))
    return os.EX_OK
