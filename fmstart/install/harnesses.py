"""Each harness's settings file, and the handlers that fmstart registers in it."""

import json
from typing import Any

from fmstart import harnesses
from fmstart.fallback import NO_DIGEST
from fmstart.harnesses.record import Target
from fmstart.install import commands
from fmstart.install.commands import Commands, quote

TIMEOUT = 180
CODEX_BYTES = harnesses.named("codex").caps.raised
CODEX_BYTES_A_TOKEN = 4
# Grok loads Claude Code's and Cursor's files too, and throws away what a hook prints.
NOT_GROK = 'test -n "${GROK_HOOK_EVENT:-}${GROK_AGENT:-}" && exit 0; '

Handler = dict[str, Any]


HARNESSES = tuple(sorted(harness.hook for harness in harnesses.HARNESSES if harness.hook))
CLAUDE, CODEX, CURSOR = (
    next(t for t in HARNESSES if t.name == name) for name in ("claude", "codex", "cursor")
)
(PAGES,) = (harness.pages.target for harness in harnesses.HARNESSES if harness.pages)
RESTS = {harness.name: harness.rest for harness in harnesses.HARNESSES if harness.rest}
TARGETS = (*HARNESSES, *RESTS.values(), PAGES)


def digest_handler(target: Target, ours: Commands, home: str) -> Handler:
    name, arguments = (commands.CURSOR, " --source startup") if target == CURSOR else (commands.RUN, "")
    exports = f"FM_HOME={quote(home)}"
    if target == CODEX:
        exports += f" FM_SESSION_START_MAX_BYTES={CODEX_BYTES}"
    # Cursor discards what is not JSON.
    excuse = json.dumps({"additional_context": NO_DIGEST}) if target == CURSOR else NO_DIGEST
    command = (
        f"{ours.present(name)} && ( export {exports}; exec {ours.path(name)}{arguments} ) "
        f"|| echo {quote(excuse)}"
    )
    if target == CODEX:
        return _handler(command) | {"additionalContextLimit": CODEX_BYTES // CODEX_BYTES_A_TOKEN}
    return _handler(NOT_GROK + command, typed=target.grouped)


def page_handlers(count: int, ours: Commands, variable: str, folder: str) -> list[Handler]:
    """The digest's own hook is page 1. The hooks count the pages by finding these numbers in the file."""
    return [_page_handler(str(page), ours, variable, folder) for page in range(2, count + 2)]


def rest_handler(ours: Commands, scripts: str) -> Handler:
    handler = _page_handler("rest", ours, "FM_SCRIPT_DIR", scripts)
    return handler | {"additionalContextLimit": CODEX_BYTES // CODEX_BYTES_A_TOKEN}


def _page_handler(page: str, ours: Commands, variable: str, folder: str) -> Handler:
    start = f"{NOT_GROK}{ours.present(commands.PAGE)} || exit 0; export {variable}={quote(folder)}"
    return _handler(f"{start}; exec {ours.path(commands.PAGE)} {page}")


def _handler(command: str, typed: bool = True) -> Handler:
    return ({"type": "command"} if typed else {}) | {"command": command, "timeout": TIMEOUT}
