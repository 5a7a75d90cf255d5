"""JSON values back into records. They may come from another host, so every type is checked."""

from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

T = TypeVar("T")
D = TypeVar("D")

_LARGEST = 2**63
_JSON_NAMES = {("Task", "status"): "status_log", ("Truncation", "status"): "exit_status"}
_hints = cache(get_type_hints)


class ShapeError(ValueError):
    """The text is the path of the first value that is missing or has the wrong type."""


def field(document: object, path: str, kind: type[T], default: D) -> T | D:
    """The value at a dotted path; `default` where that, or anything above it, is null or missing."""
    value = document
    for name in path.split("."):
        if not isinstance(value, dict):
            raise ShapeError(path)
        if (value := value.get(name)) is None:
            return default
    found: T = _decode(kind, value, path)
    return found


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
    if origin in (list, tuple) and type(value) is list:
        return origin(_decode(parts[0], item, path) for item in value)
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
