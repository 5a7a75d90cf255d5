"""Each harness's settings file, and the handlers that fmstart registers in it."""

import json
from pathlib import Path
from typing import Any

from fmstart.harnesses import HARNESSES, Harness, named
from fmstart.harnesses.record import HOOK_TIMEOUT, HookTarget
from fmstart.home.fallback import NO_DIGEST
from fmstart.install import commands
from fmstart.install.commands import Installation, quote

_BYTES_A_TOKEN = 4
# Grok loads Claude Code's and Cursor's files too, and throws away what a hook prints. Copilot loads the first
# beside its own.
_EXIT_UNDER_GROK_OR_COPILOT = (
    'test -n "${GROK_HOOK_EVENT:-}${GROK_AGENT:-}${COPILOT_PROJECT_DIR:-}" && exit 0; '
)
_NOT_INSTALLED_HERE = (
    "SESSION START DID NOT RUN - fmstart is not installed in this folder. "
    "If it is a fleet's home, tell the user to run `fmstart install` in it."
)

Handler = dict[str, Any]

DIGEST_TARGETS = tuple(sorted({harness.hook for harness in HARNESSES if harness.hook}))
NAMES = sorted(harness.name for harness in HARNESSES)
((DEFAULT, PAGES),) = ((each, each.pages.target) for each in HARNESSES if each.pages)
"""The harness that a standalone home gets when none is named, and the file of its pages."""
RESTS = {harness.rest: harness for harness in HARNESSES if harness.rest}
"""The files for a hook that carries the rest of the digest, each with its harness."""
TARGETS = (*DIGEST_TARGETS, *RESTS, PAGES)


def digest_handler(target: HookTarget, ours: Installation, home: str) -> Handler:
    return _handler_running(digest_command(target, ours, home), target)


def digest_command(target: HookTarget, ours: Installation, home: str) -> str:
    harness = named(target.name)
    name, space, arguments = (target.entry + ' --source "$1"' * bool(target.module)).partition(" ")
    variables = {"FM_HOME": home}
    if harness.caps.raised:
        variables["FM_SESSION_START_MAX_BYTES"] = str(harness.caps.raised)
    if target.bound:
        variables["FM_SESSION_START_TIMEOUT"] = str(target.bound)
    if harness.reply and name == commands.RUN:
        # So that the reply has the right shape even where our ancestors cannot be seen.
        variables.update(harness.signs.variables)
    exports = " ".join(f"{variable}={quote(value)}" for variable, value in variables.items())
    call = f"{ours.present(name)} && ( export {exports}; exec {ours.path(name)}{space}{arguments} )"
    return _or_else_say(call, NO_DIGEST, target)


def launcher_of(target: HookTarget) -> str:
    """The file, in the home, that holds the command of a portable handler."""
    return f"state/.fmstart/fmstart-hook-{target.name}.sh"


def portable_handler(target: HookTarget, home_in_git: str | None) -> Handler:
    """A handler with no local path. `home_in_git` is the home's path from the top of its work tree."""
    pages = named(target.name).pages
    # The agent may have changed folders by the time of a compaction.
    base = f'"${{{pages.project_variable}:-.}}"' if pages else "."
    if home_in_git is not None:
        # Some harnesses also run their hooks in a subfolder.
        base = f'"$(git -C {base} rev-parse --show-toplevel 2>/dev/null)"'
    launcher = quote(str(Path("/", home_in_git or "", launcher_of(target))))
    call = f'fmstart=$(cat {base}{launcher} 2>/dev/null) && eval "$fmstart"'
    return _handler_running(_or_else_say(call, _NOT_INSTALLED_HERE, target), target)


def instruction(ours: Installation, home: str) -> str:
    """A line for the AGENTS.md of an agent that no hook can bring the digest."""
    command = f"{ours.path(commands.DIGEST)} --home {quote(home)}"
    return f"At the start of each session, before anything else, run `{command}` once and follow its output."


def page_handlers(count: int, ours: Installation, variable: str, folder: str) -> list[Handler]:
    """The digest's own hook is page 1. The hooks count the pages by finding these numbers in the file."""
    return [_page_handler(str(page), ours, variable, folder) for page in range(2, count + 2)]


def rest_handler(harness: Harness, ours: Installation, scripts: str) -> Handler:
    return _page_handler("rest", ours, "FM_SCRIPT_DIR", scripts) | _raised_cap(harness)


def _or_else_say(call: str, text: str, target: HookTarget) -> str:
    harness = named(target.name)
    reply = json.dumps(harness.wrapped(text)) if harness.reply else text
    return f"{_EXIT_UNDER_GROK_OR_COPILOT * target.loaded_by_others}{call} || echo {quote(reply)}"


def _handler_running(command: str, target: HookTarget) -> Handler:
    if target.module:
        code = (Path(__file__).with_name("modules") / part for part in ("digest.js", target.module))
        return {"command": command, "code": "\n".join(part.read_text() for part in code)}
    handler = {"command": command, "timeout": HOOK_TIMEOUT * target.ticks}
    if target.prompt_event:
        # The client shows a hook's name while it runs and after its message, or else its whole command.
        handler["name"] = "fmstart"
    return ({"type": "command"} if target.typed else {}) | handler | _raised_cap(named(target.name))


def _raised_cap(harness: Harness) -> Handler:
    return {"additionalContextLimit": harness.caps.raised // _BYTES_A_TOKEN} if harness.caps.raised else {}


def _page_handler(page: str, ours: Installation, variable: str, folder: str) -> Handler:
    start = f"{_EXIT_UNDER_GROK_OR_COPILOT}{ours.present(commands.PAGE)} || exit 0"
    command = f"{start}; export {variable}={quote(folder)}; exec {ours.path(commands.PAGE)} {page}"
    return {"type": "command", "command": command, "timeout": HOOK_TIMEOUT}
