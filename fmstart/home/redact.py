"""Keeping secrets out of everything that fmstart prints or stores. Records are scrubbed on their way out."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from fmstart.home import files, store
from fmstart.home.layout import Layout
from fmstart.home.secret_forms import CUT_MARKS, Span, is_ordinary, is_random, spans_by_form
from fmstart.home.secret_places import is_secret_value, kind_of, spans_by_place, url_credentials
from fmstart.home.settings import read_dotenv
from fmstart.model import Digest, Wake
from fmstart.model.lines import PackedLines

T = TypeVar("T")

REDACTED = "[redacted]"
_START = 6
"""A known secret is searched for by this many of its first characters, since its end may be cut off."""
_NAME_FIELDS = frozenset(("id", "task", "subject", "owner", "project", "repo"))
"""Records are joined and filtered by these fields, also after they have been scrubbed."""
_NOT_A_NAME = r"[^\w., -]|[A-Za-z\d]{20}"


def scrub_echo(text: str, url: str) -> str:
    """git and curl echo parts of a URL, cut in ways that depend on the characters in its password."""
    credentials = url.partition("://")[2].rpartition("@")[0]
    parts = {*re.split("[:@/]", credentials), *re.findall(r"[?&][^=&]*=([^&]+)", url)} - {"git"}
    for part in sorted(filter(None, parts), key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(part)}(?!\w)", REDACTED, text)
    return text


def _secrets_in(name: str, value: str) -> Iterator[str]:
    """What one variable holds that is secret, and could not be an ordinary word."""
    if kind := kind_of(name):
        yield from (form for form in _spellings(value) if is_secret_value(kind, form) and form[:5] != "-----")
    if "://" in value and "@" in value:
        for start, end in url_credentials(value):
            password = value[start:end]
            # A password that is also the user's or the database's name is an ordinary name.
            if is_random(password) or value.count(password) == 1:
                decoded = re.sub(r"%([2-7][\dA-Fa-f])", lambda escape: chr(int(escape[1], 16)), password)
                yield from (form for form in (password, decoded) if not is_ordinary(form))


def _spellings(value: str) -> Iterator[str]:
    """Text reaches us split into lines, so each line of a secret is one too, also where `\\n` ends it."""
    plain = value.replace("\\n", "\n")
    if "\\" in plain:
        plain = re.sub(r"""\\(?:(["$`\\])|\n)""", r"\1", plain)
    for line in {*value.splitlines(), *plain.splitlines()}:
        yield line.strip()
        # A backend's message has its spaces squeezed.
        yield " ".join(line.split())


class Redactor:
    def __init__(self, layout: Layout, env: Mapping[str, str] = os.environ) -> None:
        cmux = "CMUX_SOCKET_PASSWORD", files.first_line(os.path.join(layout.config, "cmux-socket-password"))
        variables = [*env.items(), *read_dotenv(layout), cmux]
        self._known = {secret for name, value in variables for secret in _secrets_in(name, value)}
        if spelled := [secret for secret in self._known if not is_random(secret)]:
            # The agent acts by task ids, projects and paths, so a value that is part of one of those stays.
            paths = layout.home, layout.root, layout.scripts, layout.state, layout.data
            names = "\n".join([*store.names_in(layout.state), *store.names_in(layout.projects), *paths])
            self._known -= {secret for secret in spelled if secret in names}

    def scrub(self, value: T) -> T:
        """A copy of a string, or of any nesting of records, lists and dicts, with the secrets hidden."""
        scrubbed: T = self._scrub(value)
        return scrubbed

    def _scrub(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._scrub_text(value)
        if isinstance(value, list):
            return self._scrub_list(value)
        if type(value) is PackedLines:
            return PackedLines(self._scrub_text(value.text))
        if isinstance(value, dict):
            return {key: self._scrub_field(key, item) for key, item in value.items()}
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            # The agent closes a decision by its key. A wake's key is any text, such as a URL.
            kept = "" if isinstance(value, Wake) else "key"
            fields = zip(value._fields, value, strict=True)
            return type(value)(
                *(item if name == kept else self._scrub_as(name, item) for name, item in fields)
            )
        if isinstance(value, tuple):
            return tuple(self._scrub_list(list(value)))
        if isinstance(value, Digest):
            vars(scrubbed := Digest(value.home, value.reemit)).update(self._scrub(vars(value)))
            return scrubbed
        return value

    def _scrub_list(self, items: list[Any]) -> list[Any]:
        """Lines are scrubbed as one text: a private key spans several, and one pass is faster than many."""
        if items and all(type(item) is str for item in items):
            text = "\n".join(items)
            if (scrubbed := self._scrub_text(text)) is text:
                return list(items)
            if text.count("\n") == len(items) - 1:
                return scrubbed.split("\n")
        return [self._scrub(item) for item in items]

    def _scrub_field(self, key: object, value: Any) -> Any:
        """A meta's `api_token` is as secret in a dict as on its line."""
        if isinstance(value, str) and isinstance(key, str) and kind_of(key) in ("password", "token"):
            return self._scrub_text(f"{key}={value}").partition("=")[2]
        return self._scrub_as(key, value)

    def _scrub_as(self, field: object, value: Any) -> Any:
        """A plain name stays in a field for names, even if some variable has the same value."""
        is_name = field in _NAME_FIELDS and isinstance(value, str) and not re.search(_NOT_A_NAME, value)
        return value if is_name else self._scrub(value)

    def _scrub_text(self, text: str) -> str:
        if len(text) < _START:
            return text
        parts: list[str] = []
        done = 0
        for start, end in sorted([*spans_by_form(text), *spans_by_place(text), *self._known_spans(text)]):
            if start > done or not parts:
                parts += [text[done:start], REDACTED]
            done = max(done, end)
        return "".join([*parts, text[done:]]) if parts else text

    def _known_spans(self, text: str) -> Iterator[Span]:
        for secret in self._known:
            start = text.find(secret[:_START])
            while start >= 0:
                shown = os.path.commonprefix([secret, text[start : start + len(secret)]])  # noqa: RUF071
                end = start + len(shown)
                is_cut = text.startswith(CUT_MARKS, end) and not is_ordinary(shown)
                if hidden := (shown == secret or is_cut) and not text.endswith("[key=", 0, start):
                    yield start, end
                start = text.find(secret[:_START], end if hidden else start + 1)
