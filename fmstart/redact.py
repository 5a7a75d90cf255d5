"""Keeping secrets out of everything that fmstart prints or stores."""

import os
import re
from typing import Any, TypeVar

from fmstart.home import files, relay
from fmstart.home.layout import Layout

T = TypeVar("T")

REDACTED = "[redacted]"
_SECRET_WORDS = {"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "KEY", "APIKEY", "PAT", "PAIRING"}
_NOT_THE_SECRET = {"FILE", "PATH", "DIR", "URL", "ID", "NAME", "PREFIXES", "LIMIT"}
_SHORTEST = 6
"""Hiding shorter values would garble ordinary words."""
_URL_SECRETS = (
    # A password, which may itself hold an @ or a slash. Digits and a slash after the colon are a port.
    r"(://)[^/\s@:'\"]{0,200}:(?!\d+/)[^\s'\"]{1,500}(?=@)",
    r"(://)(?!git@)[^/\s@'\"]{1,500}(?=@)",
    r"([?&]\w{0,20}(?i:token|password|secret)=)[^&\s'\"]+",
)
_OUR_OWN_WORDS = ("state", "mode", "stage", "via", "standing")
"""Fields that hold a word of ours, which the renderers look up."""


def _names_a_secret(name: str) -> bool:
    words = name.upper().split("_")
    secret = not _SECRET_WORDS.isdisjoint(words) or words[-1].endswith(("PASSWORD", "TOKEN", "SECRET"))
    return secret and words[-1] not in _NOT_THE_SECRET


class Redactor:
    def __init__(self, layout: Layout) -> None:
        assignments = [*os.environ.items(), *relay.read_dotenv(layout)]
        values = {value.strip() for name, value in assignments if _names_a_secret(name)}
        values.add(files.first_line(os.path.join(layout.config, "cmux-socket-password")))
        # Longest first, since one may hold another.
        self._secrets = sorted((value for value in values if len(value) >= _SHORTEST), key=len, reverse=True)

    def scrub(self, value: T) -> T:
        """A copy of a string, or of any nesting of records, lists and dicts, with the secrets hidden."""
        scrubbed: T = self._scrub(value)
        return scrubbed

    def _scrub(self, value: Any) -> Any:
        if isinstance(value, str):
            for secret in self._secrets:
                value = value.replace(secret, REDACTED)
            for pattern in _URL_SECRETS if "://" in value and ("@" in value or "=" in value) else ():
                value = re.sub(pattern, rf"\1{REDACTED}", value)
            return value
        if isinstance(value, list):
            return [self._scrub(item) for item in value]
        if isinstance(value, dict):
            return {key: self._scrub(item) for key, item in value.items()}
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            fields = zip(value._fields, value, strict=True)
            return type(value)(
                *(item if name in _OUR_OWN_WORDS else self._scrub(item) for name, item in fields)
            )
        return value
