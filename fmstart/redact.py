"""Keeping secrets out of everything that fmstart prints or stores."""

import os
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypeVar

from fmstart import store
from fmstart.home import files, relay
from fmstart.home.layout import Layout
from fmstart.model import Decision, Finding
from fmstart.model.lines import TRUNCATED

T = TypeVar("T")

REDACTED = "[redacted]"
_SECRET_WORDS = {"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "KEY", "APIKEY", "PAT", "PAIRING"}
_NOT_THE_SECRET = {"FILE", "PATH", "DIR", "URL", "ID", "NAME", "PREFIXES", "LIMIT"}
_SHORTEST = 6
"""Hiding shorter values would garble ordinary words."""
_URL_SECRETS = (
    # A password, which may itself hold an @ or a slash. Digits that end the host are a port.
    r"(://)[^/?#\s@:'\"]{0,200}:(?!\d+[/?#])[^\s'\"]{1,500}(?=@)",
    r"(://)(?!git@)[^/?#\s@'\"]{1,500}(?=@)",
    r"([?&]\w{0,20}(?i:token|password|secret)=)[^&\s'\"]+",
)
_CUT_MARKS = (TRUNCATED, "...")
_CUT_URL_SECRET = r"(://)[^/\s@:'\"]{1,200}:(?!\d*(/|$))[^\s'\"]{1,500}$"
_OUR_OWN_WORDS = ("state", "mode", "stage", "via", "standing")
"""Fields that hold a word of ours, which the renderers look up."""
_KEPT: dict[type, tuple[str, ...]] = {Decision: ("key",), Finding: ("kind", "severity")}


def _names_a_secret(name: str) -> bool:
    words = name.upper().split("_")
    secret = not _SECRET_WORDS.isdisjoint(words) or words[-1].endswith(("PASSWORD", "TOKEN", "SECRET"))
    return secret and words[-1] not in _NOT_THE_SECRET


def scrub_echo(text: str, url: str) -> str:
    """git and curl echo parts of a URL, cut in ways that depend on the characters in its password."""
    credentials = url.partition("://")[2].rpartition("@")[0]
    parts = {*re.split("[:@/]", credentials), *re.findall(r"[?&][^=&]*=([^&]+)", url)} - {"git"}
    for part in sorted(filter(None, parts), key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(part)}(?!\w)", REDACTED, text)
    return text


class Redactor:
    def __init__(self, layout: Layout, env: Mapping[str, str] = os.environ) -> None:
        self._layout = layout
        assignments = [*env.items(), *relay.read_dotenv(layout)]
        values = {value.strip() for name, value in assignments if _names_a_secret(name)}
        values.add(files.first_line(os.path.join(layout.config, "cmux-socket-password")))
        # Longest first, since one may hold another.
        self._secrets = sorted((value for value in values if len(value) >= _SHORTEST), key=len, reverse=True)

    @cached_property
    def _names_or_secrets(self) -> re.Pattern[str]:
        """A password such as `postgres` can be part of a name that the agent needs in order to act."""
        layout = self._layout
        ids = (os.path.splitext(name)[0] for name in store.names_in(layout.state))
        names = {*ids, layout.home, layout.root, layout.scripts, layout.state, layout.data}
        kept = [name for name in names if any(secret in name for secret in self._secrets)]
        spared = [r"\[key=[\w.-]+\]", *map(re.escape, sorted(kept, key=len, reverse=True))]
        return re.compile("|".join([f"({'|'.join(spared)})", *map(re.escape, self._secrets)]))

    def scrub(self, value: T) -> T:
        """A copy of a string, or of any nesting of records, lists and dicts, with the secrets hidden."""
        scrubbed: T = self._scrub(value)
        return scrubbed

    def _scrub(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._scrub_text(value)
        if isinstance(value, list):
            return [self._scrub(item) for item in value]
        if isinstance(value, dict):
            return {key: self._scrub(item) for key, item in value.items()}
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            kept = _KEPT.get(type(value), _OUR_OWN_WORDS)
            fields = zip(value._fields, value, strict=True)
            return type(value)(*(item if name in kept else self._scrub(item) for name, item in fields))
        return value

    def _scrub_text(self, text: str) -> str:
        if any(secret in text for secret in self._secrets):
            text = self._names_or_secrets.sub(lambda found: found[1] or REDACTED, text)
        for pattern in _URL_SECRETS if "://" in text and ("@" in text or "=" in text) else ():
            text = re.sub(pattern, rf"\1{REDACTED}", text)
        for mark in _CUT_MARKS:
            *cut, rest = text.split(mark)
            text = mark.join([*map(self._scrub_end, cut), rest])
        return text

    def _scrub_end(self, text: str) -> str:
        """Readers shorten long lines, and a cut can fall inside a secret."""
        for secret in self._secrets:
            start = text.rfind(secret[:_SHORTEST])
            if start >= 0 and secret.startswith(text[start:]):
                return text[:start] + REDACTED
        return re.sub(_CUT_URL_SECRET, rf"\1{REDACTED}", text) if "://" in text else text
