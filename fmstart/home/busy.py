"""`state/<id>.busy-state`: the last event of a worker's turn, as firstmate's hooks record it."""

import re

from fmstart.home import files
from fmstart.home.layout import Layout
from fmstart.model import Activity

_TOKEN = r"[A-Za-z0-9._-]+"
_NUMBER = r"[0-9]+"
_FIELDS = {
    "gen": _TOKEN,
    "seq": _NUMBER,
    "state": "busy|idle",
    "source": _TOKEN,
    "event": _TOKEN,
    "ts": _NUMBER,
}
_OWN_SOURCES = ("fm-spawn", "fm-interrupt", "fm-recovery")
"""firstmate's own, which count for every harness that has a source."""


def read(layout: Layout, task: str, source: str) -> Activity:
    """`source` is the one that the task's harness writes. A record that firstmate would reject is unknown."""
    if not source:
        return Activity()
    line, newline, rest = files.read(layout.in_state(f"{task}.busy-state")).text.partition("\n")
    words = [word for word in line.split(" ") if word]
    if not newline or "\n" in rest or words[:1] != ["v1"] or not all("=" in word for word in words[1:]):
        return Activity()
    fields = dict(word.split("=", 1) for word in words[1:])
    if not (
        fields.keys() == _FIELDS.keys()
        and all(re.fullmatch(form, fields[key]) for key, form in _FIELDS.items())
        and fields["source"] in (source, *_OWN_SOURCES)
        # Another generation is an earlier worker of this task.
        and files.read(layout.in_state(f"{task}.busy-gen")).text.startswith(f"{fields['gen']}\n")
    ):
        return Activity()
    since, event = int(fields["ts"]) if len(fields["ts"]) <= 10 else None, fields["event"]
    if fields["state"] == "busy":
        return Activity("working", since, "busy record", event)
    return Activity("error" if event == "stop-failure" else "idle", since, "busy record", event)
