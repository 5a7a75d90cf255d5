"""A remote host's JSON as records. Its tasks were judged there; here every type is checked."""

import time
from collections.abc import Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from fmstart.digest.as_json import SCHEMA
from fmstart.model import STATES, Row, Task, Truncation, Waiting, Wake
from fmstart.status.records import Notice, Oversight, Overview, gaps_of, requests_of, worst_first

T = TypeVar("T")
D = TypeVar("D")

_LARGEST = 2**63
_JSON_NAMES = {("Task", "status"): "status_log", ("Truncation", "status"): "exit_status"}
_hints = cache(get_type_hints)


class ShapeError(ValueError):
    """The text is the path of the first value that is missing or has the wrong type."""


class TooOldError(ValueError):
    """The host runs 0.1.0, which judges no task."""


def overview_of(reply: dict[str, Any], owner: str, host: str) -> Overview:
    """Raises ShapeError or TooOldError."""
    if field(reply, "schema", int, 0) != SCHEMA:
        raise ShapeError("schema")
    tasks = field(reply, "tasks", list[Task], [])
    failures, cut = field(reply, "failures", dict[str, str], {}), field(reply, "truncation", Truncation, None)
    gaps = gaps_of(failures, cut, field(reply, "fleet.tasks_not_read", int, 0))
    if reply.get("fleet") is None and not gaps:
        raise ShapeError("fleet")
    if "oversight" not in reply:
        raise TooOldError
    oversight = field(reply, "oversight", Oversight, None)
    held, ready = (field(reply, f"fleet.backlog.groups.{name}", list[Row], []) for name in ("held", "ready"))
    orphans = field(reply, "fleet.orphans", list[dict[str, Any]], [])
    written = {field(log, "id", str, ""): field(log, "status_log.modified", float, None) for log in orphans}
    counts = {state: field(reply, f"fleet.counts.{state}", int, 0) for state in STATES}
    return Overview(
        home=field(reply, "home", str, ""),
        now=oversight.read_at if oversight else time.time(),
        gaps=gaps,
        counts=None if reply.get("fleet") is None else counts,
        tasks=worst_first(tasks),
        requests=requests_of(
            field(reply, "waiting_on_captain", list[Waiting], []), tasks, held + ready, written
        ),
        holds=held,
        notices=field(reply, "findings", list[Notice], []),
        oversight=oversight,
        queued_wakes=len(field(reply, "wakes.queued", list[Wake], [])),
        orphans=len(orphans) + field(reply, "fleet.orphans_not_read", int, 0),
        source=reply,
        owner=owner,
        host=host,
    )


def field(document: object, path: str, kind: type[T], default: D) -> T | D:
    """The value at a dotted path; `default` where that, or anything above it, is null or missing."""
    value = document
    for name in path.split("."):
        if not isinstance(value, dict):
            raise ShapeError(path)
        if (value := value.get(name)) is None:
            return default
    decoded: T = _decode(kind, value, path)
    return decoded


def _decode(kind: Any, value: Any, path: str) -> Any:
    if kind is Any:
        return value
    if kind in (int, float):
        # The comparison also keeps out NaN, and integers that no float can hold.
        if type(value) in (int, kind) and abs(value) < _LARGEST:
            return value
    elif kind in (str, bool):
        if type(value) is kind:
            return value
    elif hasattr(kind, "_fields"):
        if type(value) is dict:
            return _record(kind, value, path)
    else:
        return _generic(get_origin(kind), get_args(kind), value, path)
    raise ShapeError(path)


def _generic(origin: Any, parts: tuple[Any, ...], value: Any, path: str) -> Any:
    if origin is Literal and value in parts:
        return value
    if origin in (Union, UnionType) and NoneType in parts:
        return None if value is None else _decode(parts[0], value, path)
    if origin in (list, Sequence) and type(value) is list:
        return [_decode(parts[0], item, path) for item in value]
    if origin is dict and type(value) is dict:
        return {key: _decode(parts[1], item, path) for key, item in value.items()}
    raise ShapeError(path)


def _record(kind: Any, value: dict[str, Any], path: str) -> Any:
    """Fields that an earlier release lacks keep their defaults, and those of a later one are ignored."""
    fields = {}
    for name, hint in _hints(kind).items():
        key = _JSON_NAMES.get((kind.__name__, name), name)
        if key in value:
            fields[name] = _decode(hint, value[key], f"{path}.{key}")
        elif name not in kind._field_defaults:
            raise ShapeError(f"{path}.{key}")
    return kind(**fields)
