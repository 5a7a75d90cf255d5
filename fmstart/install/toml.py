"""Changing the hooks in a TOML file, and none of the user's comments or layout."""

import tomllib
from collections import Counter
from contextlib import suppress
from itertools import zip_longest
from typing import Any


def with_groups(text: str, event: str, groups: list[Any]) -> str:
    """`text` with these groups of handlers for `event`. The result is read back before it is believed."""
    from tomlkit.exceptions import TOMLKitError

    others, old = _split(text, event)
    for edit in (_as_whole_tables, _in_place):
        with suppress(tomllib.TOMLDecodeError, TOMLKitError):
            if _split(changed := edit(text, event, old, groups), event) == (others, groups):
                return changed
    raise ValueError(f"hooks.{event} is written in a form that fmstart cannot change")


def _split(text: str, event: str) -> tuple[dict[str, Any], list[Any]]:
    settings = tomllib.loads(text)
    return settings, settings.setdefault("hooks", {}).pop(event, [])


def _as_whole_tables(text: str, event: str, old: list[Any], new: list[Any]) -> str:
    """At the end of the file. tomlkit would put a table between another one and the comment above that."""
    import tomlkit

    newline = "\r\n" if "\r\n" in text else "\n"

    def written(groups: list[Any], but: list[Any]) -> list[str]:
        tables = (tomlkit.dumps({"hooks": {event: [group]}}) for group in groups if group not in but)
        return [table.replace("\n", newline) for table in tables]

    for gone, added in zip_longest(written(old, but=new), written(new, but=old), fillvalue=""):
        if not gone:
            text += newline * (text[-1:] not in ("", "\n")) + added
        else:
            text = text.replace(gone, added, 1)
    return text


def _in_place(text: str, event: str, old: list[Any], new: list[Any]) -> str:
    """For inline tables, and for a table of ours that has been edited."""
    import tomlkit

    document: Any = tomlkit.parse(text)
    if not old:
        document["hooks"][event] = new
    elif new:
        _match(document["hooks"][event], old, new)
    else:
        del document["hooks"][event]
    changed: str = tomlkit.dumps(document)
    # A table takes the comments below it along when it goes.
    return changed + "".join(f"\n{line}\n" for line in (_comments(text) - _comments(changed)).elements())


def _match(array: Any, old: list[Any], new: list[Any]) -> None:
    """Touches only the entries that differ."""
    spare = [index for index, entry in enumerate(old) if entry not in new]
    for index, entry in zip_longest(spare, [entry for entry in new if entry not in old]):
        if index is None:
            array.append(entry)
        elif entry is None:
            del array[index - len(old)]
        elif "hooks" in entry:
            _match(array[index]["hooks"], old[index]["hooks"], entry["hooks"])
        else:
            array[index].update(entry)


def _comments(text: str) -> Counter[str]:
    return Counter(line for line in text.splitlines() if line.lstrip().startswith("#"))
