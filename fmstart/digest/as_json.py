"""The digest as one JSON object. docs/digest.schema.json describes it."""

import json
import os
from typing import Any

from fmstart.digest.sections import SECTIONS
from fmstart.digest.sections.fleet_state import endpoint_lines
from fmstart.model import (
    Block,
    Digest,
    Endpoint,
    Engine,
    Finding,
    Fleet,
    Lock,
    Network,
    Orphan,
    Row,
    Task,
    Truncation,
    advice,
)
from fmstart.model.lines import PackedLines

SCHEMA = 1
RENAMED: dict[tuple[type, str], str] = {
    (Task, "status"): "status_log",
    (Orphan, "status"): "status_log",
    (Truncation, "status"): "exit_status",
    (Network, "consumed"): "shown_once",
}
"""Fields whose names would mislead outside their record."""
_NO_SCRIPT = Engine("native", "no checkout's digest script was looked at")
_LEFT_OUT: set[tuple[type, str]] = {
    (Fleet, "captain_holds"),
    (Fleet, "read_at"),
    (Task, "meta_modified"),
    (Task, "result"),
    (Endpoint, "exited"),
    (Lock, "agents_hash"),
    (Lock, "engine"),
    (Lock, "confirmed"),
    (Engine, "usual"),
    (Block, "verdicts"),
    (Row, "needs_task"),
}
"""Fields that only fmstart acts on, or that another field already tells."""


def plain(value: Any) -> Any:
    if isinstance(value, Finding):
        return value.text
    if hasattr(value, "_asdict"):
        fields = (((type(value), key), item) for key, item in value._asdict().items())
        return {RENAMED.get(field, field[1]): plain(item) for field, item in fields if field not in _LEFT_OUT}
    return list(map(plain, value)) if isinstance(value, list | tuple) else value


def document(digest: Digest) -> dict[str, Any]:
    """A stage that failed, or was never reached, is null."""
    failures = digest.failures
    stages: dict[str, Any] = {
        section.key: None if stage in failures else plain(digest.records.get(stage))
        for stage, section in SECTIONS.items()
    }
    tasks = []
    if fleet := digest.fleet:
        stages["fleet"]["counts"] = fleet.counts
        tasks = stages["fleet"].pop("tasks")
        for fields, task in zip(tasks, fleet.tasks, strict=True):
            fields["concern"] = task.concern
            if task.attention:
                fields["attention"]["advice"] = advice.next_step(task)
            fields["endpoint"]["line"] = endpoint_lines(task.endpoint)[0]
    return {
        "schema": SCHEMA,
        "home": digest.home,
        "mode": digest.mode,
        "complete": not digest.truncation,
        "truncation": plain(digest.truncation),
        "failures": failures,
        "engine": plain((digest.lock and digest.lock.engine) or _NO_SCRIPT),
        "script_output": [
            {"stage": stage, **plain(block)} for stage, blocks in digest.printed.items() for block in blocks
        ],
        "waiting_on_captain": plain(digest.waiting_on_captain),
        "tasks": tasks,
        **stages,
    }


def dumps(value: object) -> str:
    """ASCII only, so that no control character or undecodable file name gets out as it is."""
    # Indenting a million short lines would take seconds and quadruple them, so packed ones go in afterwards.
    packed: list[PackedLines] = []
    mark = os.urandom(16).hex()

    def put_off(lines: PackedLines) -> str:
        packed.append(lines)
        return mark

    first, *rest = json.dumps(value, indent=2, default=put_off).split(f'"{mark}"')
    parts = [first]
    for lines, after in zip(packed, rest, strict=True):
        batches = (json.dumps(batch, separators=(",", ":"))[1:-1] for batch in lines.batches())
        parts += ["[", ",".join(batches), "]", after]
    return "".join([*parts, "\n"])
