"""`fm-session-start`, with each backend's answer taken from the JSON file that the first argument names."""

import json
import os
import signal
import sys
from pathlib import Path

from fmstart.cli import entry
from fmstart_backends import Call, Target, Verdict, registry

_VERDICTS = {
    "alive": Verdict("alive"),
    "shell only": Verdict("alive", shell_only=True),
    "dead": Verdict("dead"),
    "error": Verdict("error", "the test made it fail"),
    "unknown": Verdict("unknown", "the test gave no verdict"),
}


class Answering:
    """Stands in for every backend, so that no test can reach the terminals of the person who runs it."""

    INSTALL = ""
    VERSION_ARGS: tuple[str, ...] = ()
    AT_ONCE = 64

    def __init__(self, path: Path) -> None:
        self._answers = json.loads(path.read_text())

    def command(self) -> str | None:
        return "sleep"

    def server(self, target: Target) -> str:
        return ""

    def probe(self, target: Target, call: Call) -> Verdict:
        answer = self._answers.get(target.id, "unknown")
        if answer == "hang":
            call(["sleep", "100000"])
        elif answer == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        return _VERDICTS[answer] if isinstance(answer, str) else Verdict(*answer)


registry.substitute(Answering(Path(sys.argv.pop(1))))
entry.session_start()
