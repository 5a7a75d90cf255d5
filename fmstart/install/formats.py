"""Changing a TOML file, or a JSON file with comments, and none of the user's comments or layout."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile, zip_longest
from typing import Any, NamedTuple

Setting = tuple[str, int | bool]
"""A dotted key and its value."""

_MARK = " # fmstart"
"""Ends each line of settings that install adds to a TOML file."""
_MARKED_VALUE = re.compile(rf"^[\w.]+ = \w+{_MARK}\r?(?:\n|\Z)", re.MULTILINE)
_MARKED_TABLE = re.compile(rf"^(\[\w+\]){_MARK}(\r?\n|\Z)(?=((?>\s|#.*\n?)*+[^\[])?)", re.MULTILINE)
"""Its last group matches if the table holds a value."""


class _Token(NamedTuple):
    before: str
    """Space and comments."""
    text: str


def load_commented_json(text: str) -> Any:
    with suppress(json.JSONDecodeError):
        return json.loads(text)
    # Blanks take the comments' place, so that an error names the right line and column.
    plain = "".join(re.sub(r"\S", " ", token.before) + token.text for token in _tokens(text))
    return json.loads(plain) if plain.strip() else {}


def with_comments_of(old: str, new: str) -> str:
    """The JSON `new`, with every comment of `old`, and in its layout up to and after what differs."""
    with suppress(json.JSONDecodeError):
        json.loads(old.strip() or "{}")
        return new
    olds, news = _tokens(old), _tokens(new)
    head = _same_start(olds[:-1], news[:-1])
    tail = _same_start(olds[head:][::-1], news[head:][::-1])
    comments = (token.before.strip() for token in olds[head:-tail])
    displaced = [_Token(f" {comment}\n", "") for comment in comments if comment]
    return "".join(map("".join, [*olds[:head], *displaced, *news[head:-tail], *olds[-tail:]]))


def _same_start(one: list[_Token], other: list[_Token]) -> int:
    pairs = zip(one, other, strict=False)
    return len(list(takewhile(lambda pair: pair[0].text == pair[1].text, pairs)))


def _tokens(text: str) -> list[_Token]:
    """The last has no text, and holds what follows the value."""
    from json5.tokenizer import tokenize

    tokens, before = [], ""
    for token in tokenize(text):
        if token.type in ("WHITESPACE", "LINE_COMMENT", "BLOCK_COMMENT"):
            before += token.value
        else:
            tokens.append(_Token(before, token.value))
            before = ""
    return [*tokens, _Token(before, "")]


def value_in(settings: dict[str, Any], key: str) -> object:
    """None when the dotted key is not set."""
    value: Any = settings
    for name in key.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def with_settings(text: str, settings: Sequence[Setting]) -> str:
    """Adds each that the TOML does not set, unless its table is in a form that no line can extend."""
    newline = _newline(text)
    for key, value in settings:
        table, _, name = key.rpartition(".")
        line = f"{name} = {json.dumps(value)}{_MARK}{newline}"
        attempts = [line + text]
        if table:
            ended = _ending_a_line(text)
            attempts = [
                re.sub(rf"(?m)^[ \t]*\[[ \t]*{table}[ \t]*\].*\n", rf"\g<0>{line}", ended, count=1),
                f"{ended}[{table}]{_MARK}{newline}{line}",
                f"{table}.{line}{text}",
            ]
        for attempt in attempts:
            with suppress(tomllib.TOMLDecodeError):
                if [value_in(tomllib.loads(each), key) for each in (text, attempt)] == [None, value]:
                    text = attempt
    return text


def without_settings(text: str) -> str:
    """A table that install opened stays if the user has put a value into it."""
    text = _MARKED_VALUE.sub("", text)
    return _MARKED_TABLE.sub(lambda table: table[1] + table[2] if table[3] else "", text)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _ending_a_line(text: str) -> str:
    return text + _newline(text) * (text[-1:] not in ("", "\n"))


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

    def written(groups: list[Any], but: list[Any]) -> list[str]:
        tables = (tomlkit.dumps({"hooks": {event: [group]}}) for group in groups if group not in but)
        return [table.replace("\n", _newline(text)) for table in tables]

    for gone, added in zip_longest(written(old, but=new), written(new, but=old), fillvalue=""):
        text = text.replace(gone, added, 1) if gone else _ending_a_line(text) + added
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
