"""Keeping secrets out of everything that fmstart prints or stores."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar

from fmstart.home import dotenv, files, store
from fmstart.home.layout import Layout
from fmstart.model import Decision, Finding
from fmstart.model.lines import TRUNCATED

T = TypeVar("T")

REDACTED = "[redacted]"
_SECRET_WORDS = {"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "KEY", "APIKEY", "PAT", "PAIRING"}
_SECRET_ENDINGS = ("PASSWORD", "PASSWD", "TOKEN", "SECRET", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY")
_LAST_WORDS = {"PASS", "SSHPASS", "DBPASS", "PW", "PASSCODE", "BEARER", "JWT", "SIG", "SIGNATURE"}
"""These name a secret only at the end of a name."""
_UNLESS_A_PATH = {"PWD", "PGPASS", "AUTH", "AUTHORIZATION", "COOKIE", "CREDENTIAL", "CREDENTIALS", "CREDS"}
_UNLESS_A_PATH |= {"KEYS", "SECRETS"}
"""So do these, but they can also name a folder or the file that holds one."""
_QUALIFIERS = r"(?:_(?:PROD|PRODUCTION|STAGING|DEV|TEST|LIVE|LOCAL|OLD|NEW|RO|RW|B64|BASE64)|[\d_])+$"
_NOT_THE_SECRET = {"FILE", "PATH", "DIR", "URL", "ID", "NAME", "PREFIXES", "LIMIT"}
_SHORTEST = 6
"""Hiding shorter values would garble ordinary words."""
_URL_SECRETS = (
    # A password, which may itself hold an @ or a slash. Digits that end the host are a port.
    r"(://)[^/?#\s@:'\"]{0,200}:(?!\d+[/?#])[^\s'\"]{1,500}(?=@)",
    r"(://)(?!git@)[^/?#\s@'\"]{1,500}(?=@)",
)
_URL_PASSWORD = r"[\w+]+://[^/:@]*:(?!\d+[/?#])(\S+)@"
_PARAMETER = r"(?<=[?&#;])([\w.\[\]-]{1,60})=([^?&#\s'\"]*[^?&#\s'\")])"
# As in a command line. `$NAME` and `<name>` only stand for a value.
_ASSIGNMENT = (
    r"""\b([A-Z][A-Z\d_]{1,60})=(?!["']?[$<\[])("[^"]{6,500}"|'[^']{6,500}'|[^\s"'`]{5,}[^\s"'`)])"""
)
_HEADER = r"(Authorization: (?:Bearer|Basic|token) )[\w.~+/=-]{6,}"
_CUT_MARKS = (TRUNCATED, "...")
_CUT_URL_SECRET = r"(://)[^/\s@:'\"]{1,200}:(?!\d*(/|$))[^\s'\"]{1,500}$"
_OUR_OWN_WORDS = ("state", "mode", "stage", "via", "standing", "trouble", "level")
"""Fields that hold a word of ours, which the renderers look up."""
_KEPT: dict[type, tuple[str, ...]] = {Decision: ("key",), Finding: ("kind", "severity")}


def _is_secret(name: str, value: str) -> bool:
    """For a variable, or a URL's parameter."""
    if not name.isupper():
        name = re.sub("(?<=[a-z])(?=[A-Z])", "_", name).upper()
    if name.startswith("GIT_CONFIG_KEY_"):
        return False
    words = re.sub(_QUALIFIERS, "", re.sub(r"\W", "_", name[-200:])).split("_")
    if "WEBHOOK" in words and value.startswith("https://"):
        return True
    is_path = value.startswith(("/", "~/")) and name != "MYSQL_PWD"
    if words[-1] in _LAST_WORDS or (words[-1] in _UNLESS_A_PATH and not is_path):
        return True
    secret = not _SECRET_WORDS.isdisjoint(words) or words[-1].endswith(_SECRET_ENDINGS)
    return secret and words[-1] not in _NOT_THE_SECRET


def _forms(value: str) -> Iterator[str]:
    """Text reaches us split into lines, so each line of a secret is one too, also where `\\n` ends it."""
    plain = value.replace("\\n", "\n")
    if "\\" in plain:
        plain = re.sub(r"""\\(["$`\\\n])""", r"\1", plain)
    for line in (value, *plain.splitlines()):
        yield line.strip()
        # A backend's message has its spaces squeezed.
        yield " ".join(line.split())


def _scrub_parameter(found: re.Match[str]) -> str:
    return f"{found[1]}={REDACTED}" if _is_secret(found[1], found[2]) else found[0]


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
        assignments = [*env.items(), *dotenv.read(layout)]
        values = {value for name, value in assignments if _is_secret(name, value)}
        urls = (value for _, value in assignments if "://" in value and "@" in value)
        values |= {found[1] for url in urls if (found := re.match(_URL_PASSWORD, url))}
        values.add(files.first_line(os.path.join(layout.config, "cmux-socket-password")))
        forms = {form for value in values for form in _forms(value) if len(form) >= _SHORTEST}
        # Longest first, since one may hold another.
        self._secrets = sorted(forms, key=len, reverse=True)

    @cached_property
    def _names(self) -> list[str]:
        """A password such as `postgres` can be part of a name that the agent needs in order to act."""
        layout = self._layout
        ids = (os.path.splitext(name)[0] for name in store.names_in(layout.state))
        names = {*ids, layout.home, layout.root, layout.scripts, layout.state, layout.data}
        kept = [name for name in names if any(secret in name for secret in self._secrets)]
        return sorted(kept, key=len, reverse=True)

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
        if secrets := [secret for secret in self._secrets if secret in text]:
            spared = "|".join([r"\[key=[\w.-]+\]", *map(re.escape, self._names)])
            pattern = "|".join([f"({spared})", *map(re.escape, secrets)])
            text = re.sub(pattern, lambda found: found[1] or REDACTED, text)
        for pattern in _URL_SECRETS if "://" in text and "@" in text else ():
            text = re.sub(pattern, rf"\1{REDACTED}", text)
        if "=" in text and ("?" in text or "://" in text):
            text = re.sub(_PARAMETER, _scrub_parameter, text)
        if "=" in text and not text.islower():
            text = re.sub(_ASSIGNMENT, _scrub_parameter, text)
        if "Authorization: " in text:
            text = re.sub(_HEADER, rf"\1{REDACTED}", text)
        for mark in _CUT_MARKS:
            *cut, rest = text.split(mark)
            text = mark.join([*map(self._scrub_end, cut), rest])
        return text

    def _scrub_end(self, text: str) -> str:
        """Readers shorten long lines, and a cut can fall inside a secret."""
        for secret in self._secrets:
            start = max(0, len(text) - len(secret)) - 1
            while (start := text.find(secret[:_SHORTEST], start + 1)) >= 0:
                if secret.startswith(text[start:]):
                    return text[:start] + REDACTED
        return re.sub(_CUT_URL_SECRET, rf"\1{REDACTED}", text) if "://" in text else text
