"""The shell text that calls fmstart from a hook or a script: writing it, recognising it and trying it."""

import os
import shlex
import sys
import sysconfig
from collections.abc import Mapping
from typing import NamedTuple

from fmstart.home import files
from fmstart.install.plan import InstallError
from fmstart.process import supervised
from fmstart.process.fork import describe_exit

DIGEST = "fm-session-start"
RUN = "fm-sessionstart-run"
CURSOR = "fm-sessionstart-cursor"
PAGE = "fm-sessionstart-page"
NAMES = (DIGEST, RUN, CURSOR, PAGE)
_PATIENCE = 20


class Installation(NamedTuple):
    folder: str
    interpreter: str

    def path(self, name: str) -> str:
        return quote(os.path.join(self.folder, name))

    def present(self, name: str) -> str:
        """A shell test. Removing a Python leaves its commands behind, and an empty command would succeed."""
        return f"[ -x {quote(self.interpreter)} ] && [ -x {self.path(name)} ] && [ -s {self.path(name)} ]"


class HookCall(NamedTuple):
    """What a command that fmstart wrote depends on."""

    program: str
    needs: list[str]
    variables: dict[str, str]

    @property
    def installation(self) -> Installation:
        return Installation(os.path.dirname(self.program), self.needs[0])

    @property
    def missing(self) -> str:
        return next((path for path in self.needs if not os.access(path, os.X_OK)), "")


def locate() -> Installation:
    """The commands of the fmstart that is running."""
    folders = [
        sysconfig.get_path("scripts"),
        sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user")),
    ]
    if os.path.basename(sys.argv[0]) == "fmstart":
        folders.insert(0, os.path.dirname(os.path.realpath(sys.argv[0])))
    for folder in folders:
        if all(os.access(os.path.join(folder, name), os.X_OK) for name in NAMES):
            return Installation(folder, sys.executable)
    raise InstallError(f"{folders[0]} lacks one of {', '.join(NAMES)}. Reinstall the fmstart package.")


def quote(path: str) -> str:
    # A hook's command is one line, and JSON cannot hold bytes that are not UTF-8.
    if any(char < " " or "\ud800" <= char <= "\udfff" for char in path):
        raise InstallError(f"the path {path!r} has a control character or is not UTF-8. Rename it.")
    return shlex.quote(path)


def parse(command: object) -> HookCall | None:
    """None unless `command` has the shape that fmstart writes: tests, exports, then `exec` of ours."""
    if not isinstance(command, str):
        return None
    lexer = shlex.shlex(command, posix=True, punctuation_chars=";")
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return None

    def after(keyword: str) -> list[str]:
        return [words[index + 1] for index, word in enumerate(words[:-1]) if word == keyword]

    needs, exports = after("-x"), after("export")
    if (
        len(needs) != 2
        or not exports
        or after("exec") != needs[1:]
        or os.path.basename(needs[1]) not in NAMES
    ):
        return None
    return HookCall(needs[1], needs, {word.partition("=")[0]: word.partition("=")[2] for word in exports})


class CallTester:
    """Starts each installation of fmstart once, since its files can all be there and still not work."""

    def __init__(self, env: Mapping[str, str]) -> None:
        # With a checkout's scripts in reach, a broken fmstart would answer through the shell code.
        self._env = {name: value for name, value in env.items() if name != "FM_SCRIPT_DIR"}
        self._faults: dict[str, str] = {}

    def fault(self, call: HookCall) -> str:
        """Why the call would fail; empty when it works."""
        if call.missing:
            return f"{call.missing} no longer exists"
        if not os.path.getsize(call.program):
            return f"{call.program} is empty"
        program = os.path.join(os.path.dirname(call.program), DIGEST)
        if program not in self._faults:
            self._faults[program] = self._start(program)
        return self._faults[program]

    def _start(self, program: str) -> str:
        outcome = supervised.run_command([program, "--version"], self._env, _PATIENCE)
        if outcome.ok:
            return ""
        if outcome.failure:
            return f"{program} {outcome.failure.describe(_PATIENCE)}"
        last_words = files.decode(outcome.stderr).strip().rpartition("\n")[2]
        return f"{program} does not start ({last_words or describe_exit(outcome.status)})"
