"""Starting the fmstart that a hook calls, since its files can all be there and still not work."""

import os
from collections.abc import Mapping

from fmstart.home import files
from fmstart.install import commands
from fmstart.process import once
from fmstart.process.fork import describe_exit

_PATIENCE = 20


class Trial:
    """Each installation is started once, however many hooks call it."""

    def __init__(self, env: Mapping[str, str]) -> None:
        # With a checkout's scripts in reach, a broken fmstart would answer through the shell code.
        self._env = {name: value for name, value in env.items() if name != "FM_SCRIPT_DIR"}
        self._faults: dict[str, str] = {}

    def fault(self, call: commands.Call) -> str:
        """Why the call would fail; empty when it works."""
        if call.missing:
            return f"{call.missing} no longer exists"
        if not os.path.getsize(call.program):
            return f"{call.program} is empty"
        program = os.path.join(os.path.dirname(call.program), commands.DIGEST)
        if program not in self._faults:
            self._faults[program] = self._start(program)
        return self._faults[program]

    def _start(self, program: str) -> str:
        outcome = once.run([program, "--version"], self._env, _PATIENCE)
        if outcome.ok:
            return ""
        if outcome.failure:
            return f"{program} {outcome.failure.describe(_PATIENCE)}"
        last_words = files.decode(outcome.stderr).strip().rpartition("\n")[2]
        return f"{program} does not start ({last_words or describe_exit(outcome.status)})"
