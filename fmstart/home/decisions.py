"""Folding a status log into its open decisions and the lines that nobody has been shown."""

import os
import re
from collections import deque
from collections.abc import Iterator, Mapping
from typing import BinaryIO, NamedTuple

from fmstart.home import files
from fmstart.home.wakes import Cursor
from fmstart.model import Decision
from fmstart.model.lines import TRUNCATED, cap, verb_of

FOLD_LIMIT = 64 * files.MIB
_CHUNK = 256 * files.KIB
_LONGEST_LINE = 64 * files.KIB
_OPENING = ("needs-decision", "blocked")
_ENDING = ("done", "failed")
_KEY = re.compile(r"\[key=([^\]]{0,1000})\]")
_SLUG = re.compile(r"[A-Za-z0-9._-]+")
_DECORATION = r"(?>\x1b\[[\d;]{0,20}m|\[[^]\n]{0,80}\]|[^A-Za-z\n]|[TZ](?![a-z])){0,60}+"
"""What people and models put before a verb: a bullet, a time, a tag, a colour code."""
_ASKS = r"(?i:needs?[-_ ]?(?:a )?decision|blocked)(?![A-Za-z])"


class Unparsed(NamedTuple):
    """A line that reads as a question, but opens no decision."""

    line: str
    fault: str


class Kept(NamedTuple):
    """How much of a log's latest unread notes a fold keeps, and how many keys."""

    lines: int
    characters: int
    keys: int = 10_000


LATEST, ALL = Kept(20, _LONGEST_LINE), Kept(10_000, 4 * files.MIB)
LITTLE = Kept(20, files.KIB, 50)
_KEY_WEIGHT = 200


class Rules(NamedTuple):
    """The verbs and the key prefixes of status lines that a home may rename."""

    resolve: str = "resolved"
    held: str = "captain-held"
    reserved: tuple[str, ...] = ("pending-reply-",)
    paused: str = "paused"

    @classmethod
    def of(cls, env: Mapping[str, str]) -> "Rules":
        usual = cls()
        return cls(
            env.get("FM_CLASSIFY_RESOLVE_VERB", "").lower() or usual.resolve,
            env.get("FM_CLASSIFY_CAPTAIN_HELD_VERB", "").lower() or usual.held,
            tuple(env.get("FM_CLASSIFY_RESERVED_KEY_PREFIXES", "").split()) or usual.reserved,
            env.get("FM_CLASSIFY_PAUSED_VERB", "").lower() or usual.paused,
        )


class Fold:
    """One log's state after the lines fed so far."""

    def __init__(self, task: str, rules: Rules, ending_closes: bool, kept: Kept = LATEST) -> None:
        self._task = task
        self._rules = rules
        self._ending_closes = ending_closes
        self.open: dict[str, Decision] = {}
        self.unparsed: dict[str, Unparsed] = {}
        """The unparsed questions that are still unanswered, by the letters and digits of their keys."""
        self.resolved: set[str] = set()
        self.unread: deque[str] = deque()
        self._kept = kept
        self._unread_size = 0
        self.unread_count = 0
        self.problem = ""
        """Why the log, or a part of it, was not folded."""

    @property
    def weight(self) -> int:
        """Roughly the fold's bytes in memory."""
        keys = len(self.open) + len(self.unparsed) + len(self.resolved) // 4
        return self._unread_size + _KEY_WEIGHT * keys

    def feed(self, line: str, unread: bool) -> None:
        verb = verb_of(line)
        if verb == "note":
            self._keep_unread(line, unread)
            return
        head, colon, note = _without_stamps(line).partition(":")
        if verb in _ENDING:
            if self._ending_closes and colon:
                self.open.clear()
                self.unparsed.clear()
            return
        key, note = _key_and_note(head, colon, note)
        fault = self._fault(key, note)
        closes = verb in (self._rules.resolve, self._rules.held)
        if self.unparsed and key is not None and (closes or (verb in _OPENING and not fault)):
            self.unparsed.pop(_loose_key(key), None)
        if key and not fault and verb in _OPENING:
            self.open.pop(key, None)
            self.open[key] = Decision(self._task, key, verb, cap(note))
            self.resolved.discard(key)
        elif key and not fault and closes:
            self.open.pop(key, None)
            if verb == self._rules.resolve:
                self.resolved.add(key)
            if key.startswith(self._rules.reserved):
                self._keep_unread(line, unread)
        elif asks := re.match(f"{_DECORATION}({_ASKS})", line):
            if verb not in _OPENING and key is not None:
                meant = "blocked" if asks[1].lower() == "blocked" else "needs-decision"
                fault = f'it must start with "{meant}:" or "{meant} [key=<key>]:"'
            named = _KEY.search(line)
            self.unparsed[_loose_key(named[1] if named else "default")] = Unparsed(cap(line), fault)

    def _keep_unread(self, line: str, unread: bool) -> None:
        if unread:
            self.unread.append(line)
            self.unread_count += 1
            self._unread_size += len(line)
            while len(self.unread) > (self._kept.lines if self._unread_size <= self._kept.characters else 1):
                self._unread_size -= len(self.unread.popleft())

    def _fault(self, key: str | None, note: str) -> str:
        """Why firstmate passes over a line with this key and note; empty when it does not."""
        if key is None:
            return "it has no colon after its verb"
        if not _SLUG.fullmatch(key):
            return 'its key must be made of ASCII letters, digits, ".", "_" and "-"'
        for prefix in self._rules.reserved:
            if key.startswith(prefix) and not (note.startswith(prefix) and ":" in note):
                return f'keys that start with "{prefix}" are reserved'
        return ""


def _key_and_note(head: str, colon: str, note: str) -> tuple[str | None, str]:
    note = note.lstrip() if colon else head
    if tag := _KEY.search(head):
        return tag[1], note
    if not colon:
        return None, note
    if tag := _KEY.match(note):
        return tag[1], note[tag.end() :].lstrip()
    return "default", note


def _loose_key(key: str) -> str:
    """So that `cache-size` answers `cache size`."""
    return "".join(filter(str.isalnum, key[:100])).lower()


def _without_stamps(line: str) -> str:
    """Drop each `[at=...]` that has no colon before it. A stamp may itself hold colons."""
    if "[at=" not in line:
        return line
    return re.sub(r"(?s) ?\[at=[^]]{0,100}\]|(:.*)", r"\1", line)


def fold(
    path: str, task: str, rules: Rules, ending_closes: bool, cursor: Cursor | None = None, kept: Kept = LATEST
) -> Fold:
    """Replay a log. Notes past `cursor` are unread. With `ending_closes`, `done:` closes every decision."""
    result = Fold(task, rules, ending_closes, kept)
    try:
        with files.open_regular(path) as file:
            stat = os.fstat(file.fileno())
            if os.path.islink(path):
                raise OSError("a symbolic link")
            if stat.st_size > FOLD_LIMIT:
                raise OSError(f"larger than {files.size_name(FOLD_LIMIT)}")
            shown = cursor.within(stat).shown if cursor else 0
            for end, line in _event_lines(file, stat.st_size, rules):
                if line is None:
                    result.problem = files.NOT_UTF_8
                    continue
                result.feed(line, unread=end > shown)
                if len(result.open) + len(result.unparsed) > kept.keys:
                    raise OSError(f"more than {kept.keys} are open")
                if len(result.resolved) > kept.keys:
                    result.resolved.pop()
    except FileNotFoundError:
        pass
    except OSError as error:
        result = Fold(task, rules, ending_closes)
        result.problem = files.cause_of(error)
    return result


def _event_lines(file: BinaryIO, size: int, rules: Rules) -> Iterator[tuple[int, str | None]]:
    """The lines that could matter, with the offsets of their ends. Most of a log is skipped undecoded.

    None stands for a stretch that is not UTF-8.
    """
    verbs = "|".join(map(re.escape, ("note", *_ENDING, rules.resolve, rules.held)))
    # A BOM can stand on any line of a log that Windows tools have appended to.
    event = rf"\n(?:\xef\xbb\xbf)?((?:[ \t]*+(?i:{verbs})|{_DECORATION}{_ASKS})[^\n]*)"
    pattern = re.compile(os.fsencode(event))
    line_end = b"\n" if b"\n" in file.read(_LONGEST_LINE) else b"\r"
    carried = b"\n"
    position = file.seek(0)
    while carried:
        chunk = file.read(min(_CHUNK, size - position)).replace(line_end, b"\n")
        position += len(chunk)
        if files.is_wide(chunk):
            yield position, None
        data = carried + chunk
        whole = data.rfind(b"\n") if chunk else len(data)
        for match in pattern.finditer(data, 0, whole):
            yield position - len(data) + match.end(), files.decode(_both_ends(match[1])).rstrip("\r")
        carried = _both_ends(data[whole:])


def _both_ends(line: bytes) -> bytes:
    """A line that is too long loses its middle, since its last words can hold a link."""
    if len(line) <= _LONGEST_LINE:
        return line
    last_words = line[-files.KIB :].partition(b" ")[2]
    return line[: _LONGEST_LINE - 2 * files.KIB] + f"{TRUNCATED} ".encode() + last_words
