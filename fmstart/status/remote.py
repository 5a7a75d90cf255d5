"""A secondmate's home on another host. That host judges its tasks; here every type is checked."""

import json
import time
from collections.abc import Mapping, Sequence
from functools import cache, partial
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin, get_type_hints

from fmstart.digest.as_json import RENAMED, SCHEMA
from fmstart.home import files
from fmstart.home.redact import Redactor
from fmstart.model import STATES, Row, Task, Truncation, Waiting, Wake
from fmstart.process.deadline import Deadline
from fmstart.process.jobs import Job, Pool
from fmstart.status import ssh
from fmstart.status.records import Notice, Oversight, Overview, Secondmate, gaps_of, subjects_of, worst_first

T = TypeVar("T")
D = TypeVar("D")

_DEEPEST = 12
"""Levels of nesting in a reply. fmstart's own has seven."""
_LARGEST = 2**63
_hints = cache(get_type_hints)


class _ShapeError(ValueError):
    """The text is the path of the first value that is missing or has the wrong type."""


class _TooOldError(ValueError):
    """The host runs 0.1.0, which judges no task."""


class HomeRead(NamedTuple):
    """The job that reads a secondmate's home, here or on another host."""

    secondmate: Secondmate
    job: Job[Secondmate]

    def result(self) -> Secondmate:
        """Once the job's pool has settled."""
        ending = self.job.failure.describe(self.job.seconds) if self.job.failure else "gave no answer"
        return self.job.value or self.secondmate._replace(
            cause=f"the read of its home {ending}", fix="try again"
        )


def start(pool: Pool, task_id: str, owner: str, route: ssh.Route, bound: int, redactor: Redactor) -> HomeRead:
    """`owner` is the secondmate's name across homes, such as `a/b`."""
    mate = Secondmate(task_id, route.host, route.home)
    return HomeRead(mate, pool.submit(partial(_read, mate, owner, route, bound, redactor), bound))


def _read(
    mate: Secondmate,
    owner: str,
    route: ssh.Route,
    bound: int,
    redactor: Redactor,
    deadline: Deadline,
    env: Mapping[str, str],
) -> Secondmate:
    reply = ssh.ask(route, bound, deadline, env)
    if isinstance(reply, ssh.NoReply):
        return redactor.scrub(mate._replace(cause=reply.cause, fix=reply.fix))
    try:
        # The remote shell may print more as it exits.
        document, _ = json.JSONDecoder(parse_constant=_refuse).raw_decode(files.decode(reply).lstrip())
        if _too_deep(document, _DEEPEST):
            raise ValueError
        return mate._replace(overview=_overview_of(redactor.scrub(document), owner, route.host))
    except _TooOldError:
        cause = f"{route.host} runs fmstart 0.1.0, which is too old to ask"
        return mate._replace(cause=cause, fix=f"upgrade fmstart on {route.host} to 0.2.0 or later")
    except _ShapeError as error:
        cause = f"the reply from {route.host} has no valid `{error}`"
    except (ValueError, RecursionError):
        cause = f"the reply from {route.host} is not the JSON of `fmstart status`"
    return mate._replace(cause=cause, fix=f"install the same version of fmstart here and on {route.host}")


def _refuse(constant: str) -> None:
    raise ValueError(constant)


def _too_deep(value: object, room: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return not room or any(_too_deep(item, room - 1) for item in inner)


def _overview_of(reply: dict[str, Any], owner: str, host: str) -> Overview:
    """Raises _ShapeError or _TooOldError."""
    if _field(reply, "schema", int, 0) != SCHEMA:
        raise _ShapeError("schema")
    tasks = _field(reply, "tasks", list[Task], [])
    failures, cut = (
        _field(reply, "failures", dict[str, str], {}),
        _field(reply, "truncation", Truncation, None),
    )
    gaps = gaps_of(failures, cut, _field(reply, "fleet.tasks_not_read", int, 0))
    if reply.get("fleet") is None and not gaps:
        raise _ShapeError("fleet")
    if "oversight" not in reply:
        raise _TooOldError
    oversight = _field(reply, "oversight", Oversight, None)
    held, ready = (_field(reply, f"fleet.backlog.groups.{name}", list[Row], []) for name in ("held", "ready"))
    orphans = _field(reply, "fleet.orphans", list[dict[str, Any]], [])
    written = {_field(log, "id", str, ""): _field(log, "status_log.modified", float, None) for log in orphans}
    counts = {state: _field(reply, f"fleet.counts.{state}", int, 0) for state in STATES}
    return Overview(
        home=_field(reply, "home", str, ""),
        now=oversight.read_at if oversight else time.time(),
        gaps=gaps,
        counts=None if reply.get("fleet") is None else counts,
        tasks=worst_first(tasks),
        waiting=_field(reply, "waiting_on_captain", list[Waiting], []),
        subjects=subjects_of(tasks, held + ready, written),
        holds=held,
        notices=_field(reply, "findings", list[Notice], []),
        oversight=oversight,
        queued_wakes=len(_field(reply, "wakes.queued", list[Wake], [])),
        orphans=len(orphans) + _field(reply, "fleet.orphans_not_read", int, 0),
        source=reply,
        owner=owner,
        host=host,
    )


def _field(document: object, path: str, kind: type[T], default: D) -> T | D:
    """The value at a dotted path; `default` where that, or anything above it, is null or missing."""
    value = document
    for name in path.split("."):
        if not isinstance(value, dict):
            raise _ShapeError(path)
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
    raise _ShapeError(path)


def _generic(origin: Any, parts: tuple[Any, ...], value: Any, path: str) -> Any:
    if origin is Literal and value in parts:
        return value
    if origin in (Union, UnionType) and NoneType in parts:
        return None if value is None else _decode(parts[0], value, path)
    if origin in (list, Sequence) and type(value) is list:
        return [_decode(parts[0], item, path) for item in value]
    if origin is dict and type(value) is dict:
        return {key: _decode(parts[1], item, path) for key, item in value.items()}
    raise _ShapeError(path)


def _record(kind: Any, value: dict[str, Any], path: str) -> Any:
    """Fields that an earlier release lacks keep their defaults, and those of a later one are ignored."""
    fields = {}
    for name, hint in _hints(kind).items():
        key = RENAMED.get((kind, name), name)
        if key in value:
            fields[name] = _decode(hint, value[key], f"{path}.{key}")
        elif name not in kind._field_defaults:
            raise _ShapeError(f"{path}.{key}")
    return kind(**fields)
