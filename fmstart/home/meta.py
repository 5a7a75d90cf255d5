"""The list of a home's tasks, and their `key=value` records: `state/<id>.meta` and `<id>.busy-state`."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from fmstart.home import files
from fmstart.home.layout import NETWORK_STATUS, SECONDMATE_MARKER, Layout
from fmstart.model import Activity

TASK_LIMIT = 2000
META_LIMIT = 64 * files.KIB
_MOST_LINES = 200
_TOKEN = r"[A-Za-z0-9._-]+"
_NUMBER = r"[0-9]+"
_BUSY_FIELDS = {
    "gen": _TOKEN,
    "seq": _NUMBER,
    "state": "busy|idle",
    "source": _TOKEN,
    "event": _TOKEN,
    "ts": _NUMBER,
}
_OWN_SOURCES = ("fm-spawn", "fm-interrupt", "fm-recovery")
"""The sources that are firstmate itself. They count for every harness that has a source of its own."""


class Meta(NamedTuple):
    values: dict[str, str]
    lines: list[str]
    """The lines that hold anything: `key=value`, or the line as it stands with a note."""


class TaskIds(NamedTuple):
    """Ids in order. Past the limit they are only counted."""

    tasks: list[str]
    orphans: list[str]
    tasks_past_limit: int
    orphans_past_limit: int


def parse(text: str) -> Meta:
    values = {}
    lines = []
    for line in filter(str.strip, files.split_lines(text)):
        key, equals, value = (part.strip() for part in line.partition("="))
        if equals and key.isascii() and key.replace("-", "_").replace(".", "_").isidentifier():
            values[key.lower()] = value
            lines.append(f"{key}={value}")
        else:
            lines.append(f"{line}  (not key=value; ignored)")
    if len(values) > _MOST_LINES:
        # With only some of its keys, a task could be sought in the wrong place.
        return Meta({}, [f"not read: it has more than {_MOST_LINES} keys"])
    if (extra := len(lines) - _MOST_LINES) > 0:
        # Both ends stay, since the last value of a key is the one that counts.
        lines[_MOST_LINES // 2 : -_MOST_LINES // 2] = [f"({extra} more line(s) not shown)"]
    return Meta(values, lines)


def network_status(layout: Layout) -> dict[str, str]:
    """The record of a checkout's network worker, which has a meta's form."""
    return parse(files.read(layout.in_state(NETWORK_STATUS)).text).values


def is_outgoing(layout: Layout, log: str) -> bool:
    """A remote secondmate writes this log for its parent, so its questions are for the parent."""
    if log != "parent-replies" or not os.path.exists(os.path.join(layout.home, SECONDMATE_MARKER)):
        return False
    parent = files.read(os.path.join(layout.home, ".fm-secondmate-parent"))
    return parse(parent.text).values.get("route") == "remote"


def list_ids(state: str) -> TaskIds:
    """Raises OSError when the directory cannot be read, which must not pass for an empty fleet."""
    try:
        names = [name for name in os.listdir(state) if not name.startswith(".")]
    except FileNotFoundError:
        names = []
    tasks, logs = ({n.removesuffix(end) for n in names if n.endswith(end)} for end in (".meta", ".status"))
    orphans = logs - tasks
    return TaskIds(
        sorted(tasks)[:TASK_LIMIT],
        sorted(orphans)[:TASK_LIMIT],
        max(0, len(tasks) - TASK_LIMIT),
        max(0, len(orphans) - TASK_LIMIT),
    )


def read_each(state: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each task and its meta's values, one at a time: all together can fill hundreds of megabytes.

    Yields nothing if the directory cannot be read, which the digest reports.
    """
    try:
        tasks = list_ids(state).tasks
    except (OSError, ValueError):
        return
    for task in tasks:
        yield task, parse(files.read(f"{state}/{task}.meta", META_LIMIT).text).values


def read_busy(layout: Layout, task: str, source: str) -> Activity:
    """`source` is the one that the task's harness writes. A record that firstmate would reject is unknown."""
    if not source:
        return Activity()
    line, newline, rest = files.read(layout.in_state(f"{task}.busy-state")).text.partition("\n")
    words = [word for word in line.removesuffix("\r").split(" ") if word]
    if not newline or "\n" in rest or words[:1] != ["v1"] or not all("=" in word for word in words[1:]):
        return Activity()
    fields = dict(word.split("=", 1) for word in words[1:])
    gen = fields.get("gen")
    if not (
        fields.keys() == _BUSY_FIELDS.keys()
        and all(re.fullmatch(form, fields[key]) for key, form in _BUSY_FIELDS.items())
        and fields["source"] in (source, *_OWN_SOURCES)
        # Another generation is an earlier worker of this task.
        and files.read(layout.in_state(f"{task}.busy-gen")).text.startswith((f"{gen}\n", f"{gen}\r\n"))
    ):
        return Activity()
    since, event = int(fields["ts"]) if len(fields["ts"]) <= 10 else None, fields["event"]
    if fields["state"] == "busy":
        return Activity("working", since, "busy record", event)
    return Activity("error" if event == "stop-failure" else "idle", since, "busy record", event)
