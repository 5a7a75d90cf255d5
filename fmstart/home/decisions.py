"""Folding a status log into its open decisions and the lines that nobody has been shown."""

import os
import re
from collections import deque
from collections.abc import Iterator, Mapping
from typing import BinaryIO, NamedTuple

from fmstart.home import files
from fmstart.model import Decision
from fmstart.model.lines import cap, verb_of

FOLD_LIMIT = 64 * files.MIB
UNREAD_KEPT = 20
_MOST_KEYS = 10_000
_CHUNK = 256 * files.KIB
_LONGEST_LINE = 64 * files.KIB
_OPENING = ("needs-decision", "blocked")
_ENDING = ("done", "failed")
_KEY = re.compile(r"\[key=([^\]]{0,1000})\]")
_SLUG = re.compile(r"[A-Za-z0-9._-]+")


class Rules(NamedTuple):
    resolve: str = "resolved"
    held: str = "captain-held"
    reserved: tuple[str, ...] = ("pending-reply-",)

    @classmethod
    def of(cls, env: Mapping[str, str]) -> "Rules":
        usual = cls()
        return cls(
            env.get("FM_CLASSIFY_RESOLVE_VERB", "").lower() or usual.resolve,
            env.get("FM_CLASSIFY_CAPTAIN_HELD_VERB", "").lower() or usual.held,
            tuple(env.get("FM_CLASSIFY_RESERVED_KEY_PREFIXES", "").split()) or usual.reserved,
        )


class Fold:
    """One log's state after the lines fed so far."""

    def __init__(self, task: str, rules: Rules, ending_closes: bool) -> None:
        self._task = task
        self._rules = rules
        self._ending_closes = ending_closes
        self.open: dict[str, Decision] = {}
        self.resolved: set[str] = set()
        self.unread: deque[str] = deque(maxlen=UNREAD_KEPT)
        self.unread_count = 0
        self.unread_outcome = False
        """An event that the captain should hear of lies past the cursor."""
        self.all_shown = True
        """No line at all lies past the cursor."""
        self.problem = ""
        """Why the log was not folded. Nothing else is then set."""

    def feed(self, line: str, unread: bool) -> None:
        verb = verb_of(line)
        self.unread_outcome |= unread and verb in (*_OPENING, *_ENDING)
        if verb == "note":
            self._show(line, unread)
        elif verb in _ENDING:
            if self._ending_closes and ":" in _without_stamps(line):
                self.open.clear()
        elif keyed := self._key_and_note(line):
            key, note = keyed
            if verb in _OPENING:
                self.open.pop(key, None)
                self.open[key] = Decision(self._task, key, verb, cap(note))
                self.resolved.discard(key)
            elif verb in (self._rules.resolve, self._rules.held):
                self.open.pop(key, None)
                if verb == self._rules.resolve:
                    self.resolved.add(key)
                if key.startswith(self._rules.reserved):
                    self._show(line, unread)

    def _show(self, line: str, unread: bool) -> None:
        if unread:
            self.unread.append(line)
            self.unread_count += 1

    def _key_and_note(self, line: str) -> tuple[str, str] | None:
        head, colon, note = _without_stamps(line).partition(":")
        note = note.lstrip() if colon else head
        if found := _KEY.search(head):
            key = found[1]
        elif not colon:
            return None
        elif found := _KEY.match(note):
            key, note = found[1], note[found.end() :].lstrip()
        else:
            key = "default"
        for prefix in self._rules.reserved:
            if key.startswith(prefix) and not (note.startswith(prefix) and ":" in note):
                return None
        return (key, note) if _SLUG.fullmatch(key) else None


def _without_stamps(line: str) -> str:
    """Drop each `[at=...]` that has no colon before it. A stamp may itself hold colons."""
    while (
        (start := line.find("[at=")) >= 0 and ":" not in line[:start] and (end := line.find("]", start)) > 0
    ):
        line = line[:start].removesuffix(" ") + line[end + 1 :]
    return line


def fold(path: str, task: str, rules: Rules, ending_closes: bool, cursor: tuple[str, int] = ("", 0)) -> Fold:
    """`cursor` is the drain's record for this log: the file that it read, and how far."""
    result = Fold(task, rules, ending_closes)
    try:
        with files.open_regular(path) as file:
            found = os.fstat(file.fileno())
            if os.path.islink(path):
                raise OSError("a symbolic link")
            if found.st_size > FOLD_LIMIT:
                raise OSError(f"larger than {files.size_name(FOLD_LIMIT)}")
            same_file = f":{found.st_dev}:{found.st_ino}:" in f":{cursor[0]}:"
            shown = cursor[1] if same_file and cursor[1] <= found.st_size else 0
            result.all_shown = shown == found.st_size
            for end, line in _event_lines(file, found.st_size, rules):
                result.feed(line, unread=end > shown)
                if len(result.open) > _MOST_KEYS:
                    raise OSError(f"more than {_MOST_KEYS} are open")
                if len(result.resolved) > _MOST_KEYS:
                    result.resolved.pop()
    except FileNotFoundError:
        pass
    except OSError as error:
        result = Fold(task, rules, ending_closes)
        result.problem = files.cause_of(error)
    return result


def _event_lines(file: BinaryIO, size: int, rules: Rules) -> Iterator[tuple[int, str]]:
    """The lines that could matter, with the offsets of their ends. Most of a log is skipped undecoded."""
    verbs = "|".join(map(re.escape, ("note", *_OPENING, *_ENDING, rules.resolve, rules.held)))
    # A BOM can stand on any line of a log that Windows tools have appended to.
    pattern = re.compile(rb"\n(?:\xef\xbb\xbf)?([ \t]*(?i:" + os.fsencode(verbs) + rb")[^\n]*)")
    line_end = b"\n" if b"\n" in file.read(_LONGEST_LINE) else b"\r"
    carried = b"\n"
    position = file.seek(0)
    while carried:
        chunk = file.read(min(_CHUNK, size - position)).replace(line_end, b"\n")
        position += len(chunk)
        data = carried + chunk
        whole = data.rfind(b"\n") if chunk else len(data)
        for found in pattern.finditer(data, 0, whole):
            yield position - len(data) + found.end(), files.decode(found[1][:_LONGEST_LINE]).rstrip("\r")
        carried = data[whole : whole + _LONGEST_LINE]
