"""Whether the checkout accepts the installed tasks-axi. Only its own function knows what it requires."""

import os
from collections.abc import Callable
from contextlib import suppress

from fmstart.home.layout import Layout
from fmstart.home.store import NewerFormatError, Store
from fmstart.model import Finding
from fmstart.pending.script import Script
from fmstart_backends.programs import find

_LIBRARY = "fm-tasks-axi-lib.sh"
_ANSWER = "FM_TASKS_AXI_COMPATIBLE"
_RECORD = "tasks-axi.json"
_ASK = (
    '. "$0" && if fm_tasks_axi_compatible; then echo 1; else echo $((1 - $?)); fi'
    " && if declare -F fm_tasks_axi_check_reason >/dev/null; then fm_tasks_axi_check_reason; fi"
)


class Probe:
    """Asking starts Node three times, so a yes is remembered until one of the files behind it changes."""

    def __init__(self, layout: Layout, private: Store, start: Callable[[str, list[str]], Script]) -> None:
        library = layout.script(_LIBRARY)
        self._store = private
        self._identity = _identity(library)
        self._answer = self._remembered()
        self._call = None
        if os.path.exists(library) and not self._answer:
            self._call = start("tasks-axi probe", ["bash", "-c", _ASK, library])

    def variables(self, remember: bool) -> dict[str, str]:
        """For bootstrap. Without them it asks by itself, and reports what it finds."""
        answer = self._call.wait().lines if self._call else self._answer
        if answer[:1] not in (["0"], ["1"]):
            return {}
        if remember and self._call and self._identity and answer[0] == "1":
            with suppress(OSError, NewerFormatError):
                self._store.load(_RECORD, {})
                self._store.save(_RECORD, {"files": self._identity, "answer": answer})
        return dict(zip((_ANSWER, "FM_TASKS_AXI_CHECK_REASON"), answer, strict=False))

    @property
    def findings(self) -> list[Finding]:
        return self._call.wait().findings if self._call else []

    def _remembered(self) -> list[str]:
        with suppress(NewerFormatError):
            record = self._store.load(_RECORD, {"files": list, "answer": list})
            if record and self._identity and record["files"] == self._identity:
                return [str(line) for line in record["answer"]]
        return []


def _identity(library: str) -> list[str]:
    """Empty unless tasks-axi is an npm package's own file: a version manager's shim stays the same."""
    program, node = (os.path.realpath(find(name) or name) for name in ("tasks-axi", "node"))
    if "node_modules" not in program.split(os.sep):
        return []
    try:
        found = {path: os.stat(path) for path in (library, program, node)}
    except OSError:
        return []
    stamps = [f"{path} {each.st_ino} {each.st_size} {each.st_ctime_ns}" for path, each in found.items()]
    # Given an answer in this variable, the library repeats it.
    return [*stamps, *filter(None, [os.environ.get(_ANSWER)])]
