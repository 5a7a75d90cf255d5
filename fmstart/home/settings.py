"""What the user asked for: the command line's options, the environment's settings and the home's `.env`."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from fmstart.home import files
from fmstart.home.files import whole_number
from fmstart.home.layout import Layout

PREFIX = "FM_SESSION_START_"
NETWORK_TIMEOUT = "FM_STARTUP_NETWORK_TIMEOUT"
RESUME = "FMSTART_RESUME"
"""Carries the options across a restart of our own process. It is not for users."""
ENGINE = PREFIX + "ENGINE"
CHOICES = {PREFIX + "WAKES": ("auto", "drain", "preview"), ENGINE: ("auto", "native", "script")}
"""The first of each is the default."""
LONGEST_BOUND = 2_000_000
"""Seconds. A longer wait overflows the 32-bit count of milliseconds that poll(2) takes."""
LARGEST_COUNT = 2**31 - 1
# The value is matched in a lookahead, so that a quote that is never closed hides no later assignment.
_ASSIGNMENT = r"""(?mx) ^ [ \t]*+ (?:export[ \t]++)? ([^=\n]*+) = [ \t]*+
    (?= " ((?>[^"\\]++|\\[\s\S])*+) " | ' ([^']*+) ' | ` ([^`]*+) ` | ["'`]? ((?>.*\\\n)*+.*) )"""


class Options(NamedTuple):
    reemit: bool = False
    source: str | None = None
    """None without `--source`; empty when it is given bare."""
    home: str | None = None
    read_only: bool = False
    format: str = "text"
    """`text`, `json`, or a harness's name for the text inside the JSON that it wants from a hook."""
    max_bytes: int | None = None
    timings: bool = False
    color: bool = False
    conversation: str | None = None
    """The id in a hook's payload. None if fmstart's own hook has not read that."""
    snapshot: bool = False
    probe: bool = False
    """`probe`, `harness` and `today` apply only to a snapshot."""
    harness: str = ""
    today: str = ""


class Settings(NamedTuple):
    timeout: int = 120
    endpoint_timeout: int = 10
    status_tail: int = 5
    queued_limit: int = 20
    max_bytes: int | None = None
    wakes: str = "auto"
    network_timeout: int = 120
    engine: str = "auto"
    drain_timeout: int = 1800
    ignored: tuple[str, ...] = ()
    """Each value that was not used, with what was used in its place."""


class Number(NamedTuple):
    field: str
    least: int
    most: int


NUMBERS = {
    PREFIX + "TIMEOUT": Number("timeout", 1, LONGEST_BOUND),
    PREFIX + "ENDPOINT_TIMEOUT": Number("endpoint_timeout", 1, LONGEST_BOUND),
    PREFIX + "STATUS_TAIL": Number("status_tail", 0, LARGEST_COUNT),
    PREFIX + "QUEUED_LIMIT": Number("queued_limit", 1, LARGEST_COUNT),
    PREFIX + "MAX_BYTES": Number("max_bytes", 0, LARGEST_COUNT),
    PREFIX + "DRAIN_TIMEOUT": Number("drain_timeout", 1, LONGEST_BOUND),
    NETWORK_TIMEOUT: Number("network_timeout", 1, LONGEST_BOUND),
}


def load(env: Mapping[str, str] = os.environ) -> Settings:
    defaults = Settings()
    numbers: dict[str, int] = {}
    ignored = []

    def ignore(name: str, default: object) -> None:
        ignored.append(f"{name}={env[name][:40]} (using {'the default' if default is None else default})")

    for name, number in NUMBERS.items():
        if text := env.get(name, "").strip():
            value = whole_number(text)
            if value is not None and number.least <= value <= number.most:
                numbers[number.field] = value
            else:
                ignore(name, getattr(defaults, number.field))

    def choice(name: str) -> str:
        default = CHOICES[name][0]
        if (value := env.get(name, "").strip().lower() or default) not in CHOICES[name]:
            ignore(name, value := default)
        return value

    wakes, engine = choice(PREFIX + "WAKES"), choice(ENGINE)
    return defaults._replace(wakes=wakes, engine=engine, ignored=tuple(ignored), **numbers)


def dotenv_file(layout: Layout) -> files.Content:
    # A virtual environment can have that name too.
    path = os.path.join(layout.home, ".env")
    return files.Content("absent") if os.path.isdir(path) else files.read(path, files.MIB)


def read_dotenv(layout: Layout) -> list[tuple[str, str]]:
    """The assignments, in order. A value can run over several lines, in quotes or after a backslash."""
    text = "\n".join(files.iter_lines(dotenv_file(layout).text))
    return [
        (name.strip(), double or single or ticked or bare.expandtabs(1).partition(" #")[0].strip())
        for name, double, single, ticked, bare in (re.findall(_ASSIGNMENT, text) if text else ())
    ]
