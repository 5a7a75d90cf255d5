"""Reading a CLI's JSON without trusting its shape."""

import json


def parse(text: str) -> object:
    """The document, or None when there is none."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def at(value: object, *keys: str) -> object:
    """The value below those keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_at(value: object, *keys: str) -> str:
    """The string below those keys, or an empty one."""
    text = at(value, *keys)
    return text if isinstance(text, str) else ""


def records(value: object, **fields: type) -> list[dict[str, object]] | None:
    """A list of objects that all have those fields, or None.

    One bad entry spoils the list: that entry may be the task's.
    """
    if isinstance(value, list) and all(
        # Exact types, because True would pass for the number 1.
        isinstance(entry, dict) and all(type(entry.get(key)) is kind for key, kind in fields.items())
        for entry in value
    ):
        return value
    return None
