"""A backend that answers as a test has told it to, from inside the real reads."""

import json
import os
import signal
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, get_args

from fmstart_backends import Call, Target, Verdict

Word = Literal["alive", "shell only", "dead", "error", "unknown", "hang", "crash"]
Answer = Word | Verdict

_VERDICTS = {
    "alive": Verdict("alive"),
    "shell only": Verdict("alive", shell_only=True),
    "dead": Verdict("dead"),
    "error": Verdict("error", "the test made it fail"),
    "unknown": Verdict("unknown", "the test gave no verdict"),
}


def check(answer: Answer) -> Answer:
    if not isinstance(answer, Verdict) and answer not in get_args(Word):
        raise ValueError(f"an endpoint takes a Verdict or one of {', '.join(get_args(Word))}, not {answer!r}")
    return answer


def save(path: Path, answers: Mapping[str, Answer]) -> None:
    path.write_text(json.dumps(answers))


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
