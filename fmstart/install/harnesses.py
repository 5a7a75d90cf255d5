"""Each harness's settings file, and the handlers that fmstart registers in it."""

import json
from pathlib import Path
from typing import Any

from fmstart import harnesses
from fmstart.harnesses.record import Target
from fmstart.home.fallback import NO_DIGEST
from fmstart.install import commands
from fmstart.install.commands import Commands, quote

TIMEOUT = 180
CODEX_BYTES = harnesses.named("codex").caps.raised
CODEX_BYTES_A_TOKEN = 4
# Grok loads Claude Code's and Cursor's files too, and throws away what a hook prints. Copilot loads the first
# beside its own.
NOT_BORROWED = 'test -n "${GROK_HOOK_EVENT:-}${GROK_AGENT:-}${COPILOT_PROJECT_DIR:-}" && exit 0; '

Handler = dict[str, Any]


HARNESSES = tuple(sorted({harness.hook for harness in harnesses.HARNESSES if harness.hook}))
CLAUDE, CODEX, CURSOR = (
    next(t for t in HARNESSES if t.name == name) for name in ("claude", "codex", "cursor")
)
USUAL = (CLAUDE, CODEX, CURSOR)
"""A checkout has these settings files too."""
NAMES = sorted(harness.name for harness in harnesses.HARNESSES)
(PAGES,) = (harness.pages.target for harness in harnesses.HARNESSES if harness.pages)
RESTS = {harness.name: harness.rest for harness in harnesses.HARNESSES if harness.rest}
TARGETS = (*HARNESSES, *RESTS.values(), PAGES)


def digest_handler(target: Target, ours: Commands, home: str) -> Handler:
    harness = harnesses.named(target.name)
    name, arguments = (commands.CURSOR, " --source startup") if target == CURSOR else (commands.RUN, "")
    variables = {"FM_HOME": home}
    if harness.caps.raised:
        variables["FM_SESSION_START_MAX_BYTES"] = str(harness.caps.raised)
    if target.bound:
        variables["FM_SESSION_START_TIMEOUT"] = str(target.bound)
    if harness.reply and name == commands.RUN:
        # So that the reply has the right shape even where our ancestors cannot be seen.
        variables.update(harness.signs.variables)
    if target.module:
        arguments = ' --source "$1"'
    exports = " ".join(f"{variable}={quote(value)}" for variable, value in variables.items())
    excuse = json.dumps(harness.wrapped(NO_DIGEST)) if harness.reply else NO_DIGEST
    command = (
        f"{ours.present(name)} && ( export {exports}; exec {ours.path(name)}{arguments} ) "
        f"|| echo {quote(excuse)}"
    )
    if target.module:
        code = (Path(__file__).with_name("modules") / part for part in ("digest.js", target.module))
        return {"command": command, "code": "\n".join(part.read_text() for part in code)}
    handler = _handler(NOT_BORROWED * (target in (CLAUDE, CURSOR)) + command, typed=target != CURSOR)
    handler["timeout"] *= target.ticks
    if harness.caps.raised:
        handler["additionalContextLimit"] = harness.caps.raised // CODEX_BYTES_A_TOKEN
    return handler


def instruction(ours: Commands, home: str) -> str:
    """For the instructions of an agent that no hook can bring the digest."""
    command = f"{ours.path(commands.DIGEST)} --home {quote(home)}"
    return f"At the start of each session, before anything else, run `{command}` once and follow its output."


def page_handlers(count: int, ours: Commands, variable: str, folder: str) -> list[Handler]:
    """The digest's own hook is page 1. The hooks count the pages by finding these numbers in the file."""
    return [_page_handler(str(page), ours, variable, folder) for page in range(2, count + 2)]


def rest_handler(ours: Commands, scripts: str) -> Handler:
    handler = _page_handler("rest", ours, "FM_SCRIPT_DIR", scripts)
    return handler | {"additionalContextLimit": CODEX_BYTES // CODEX_BYTES_A_TOKEN}


def _page_handler(page: str, ours: Commands, variable: str, folder: str) -> Handler:
    start = f"{NOT_BORROWED}{ours.present(commands.PAGE)} || exit 0; export {variable}={quote(folder)}"
    return _handler(f"{start}; exec {ours.path(commands.PAGE)} {page}")


def _handler(command: str, typed: bool = True) -> Handler:
    return ({"type": "command"} if typed else {}) | {"command": command, "timeout": TIMEOUT}
